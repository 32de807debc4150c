/*
 * Numbers go straight to the image. A text's code is known only once every word has been seen, so
 * its rows wait in a spool under provisional numbers, and are recoded when the writer finishes.
 */
#include "column/column_writer.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/conveyor.h"
#include "column/image_writer.h"
#include "column/spool.h"
#include "column/validity_writer.h"
#include "column/word_set.h"

#define SURVEY_APART_BYTES (4 * MIB)

enum {
    SURVEY_STRIDE = 256, /* a fixed trip count, which the compiler vectorises at -O2 */
    WAITING_ROWS = 256,
    FOUND_WORDS = 4096, /* at a time, so that new ones do not wait long for the lock */
    RECODED_ROWS = 1 << 18,
    SPELL_APART_WORDS = 1 << 16,
    RECODERS = 3, /* enough to keep one writer busy */
};

struct column_writer {
    struct column_info info;
    uint64_t elements;
    union scalar last;
    struct image_writer image;
    struct validity_writer validity;

    struct word_set words;          /* of appended words */
    pthread_rwlock_t words_lock;    /* between adding many of them, and finding them */
    atomic_bool words_recur;        /* most of the last were known */
    uint64_t charged;               /* for those, to the folder's text_held */
    const struct dictionary *given; /* with appended codes */
    uint32_t *codes;                /* by provisional number: first whether used, then the code */
    struct spool rows;

    /* Rows that came one at a time, to be passed on together. */
    size_t waiting_count;
    union {
        union scalar numbers[WAITING_ROWS];
        uint32_t words[WAITING_ROWS];
    } waiting;
};

/* Each notes elements 1 to `count`, the one before them having been seen. x != x finds NaN. */
#define DEFINE_SURVEY(type, member)                                                         \
    typedef type unaligned_##type __attribute__((aligned(1), may_alias));                   \
    static inline __attribute__((always_inline)) void survey_stride_##type(                 \
        struct column_info *info, const unaligned_##type *x, size_t count)                  \
    {                                                                                       \
        type min = (type)info->min.member, max = (type)info->max.member;                    \
        unsigned missing = 0, descents = 0;                                                 \
        for (size_t i = 1; i <= count; i++) {                                               \
            min = x[i] < min ? x[i] : min;                                                  \
            max = x[i] > max ? x[i] : max;                                                  \
            missing += x[i] != x[i];                                                        \
        }                                                                                   \
        if (info->sorted) {                                                                 \
            for (size_t i = 1; i <= count; i++)                                             \
                descents |= !(x[i - 1] <= x[i]) & (x[i] == x[i]);                           \
        }                                                                                   \
        info->min.member = min;                                                             \
        info->max.member = max;                                                             \
        info->missing += missing;                                                           \
        info->sorted &= !descents;                                                          \
    }                                                                                       \
    static void survey_##type(struct column_info *info, const void *elements, size_t count) \
    {                                                                                       \
        const unaligned_##type *x = elements;                                               \
        for (; count >= SURVEY_STRIDE; count -= SURVEY_STRIDE, x += SURVEY_STRIDE)          \
            survey_stride_##type(info, x, SURVEY_STRIDE);                                   \
        survey_stride_##type(info, x, count);                                               \
    }

// NOLINTBEGIN(bugprone-signed-char-misuse, cert-str34-c): int8 is a number here
DEFINE_SURVEY(int8_t, i)
// NOLINTEND(bugprone-signed-char-misuse, cert-str34-c)
DEFINE_SURVEY(int16_t, i)
DEFINE_SURVEY(int32_t, i)
DEFINE_SURVEY(int64_t, i)
DEFINE_SURVEY(uint8_t, u)
DEFINE_SURVEY(uint16_t, u)
DEFINE_SURVEY(uint32_t, u)
DEFINE_SURVEY(uint64_t, u)
DEFINE_SURVEY(float, f)
DEFINE_SURVEY(double, f)

static void survey(struct column_writer *writer, const void *elements, size_t count)
{
    static void (*const surveys[DTYPE_COUNT])(struct column_info *, const void *, size_t) = {
        [DTYPE_INT8] = survey_int8_t,     [DTYPE_INT16] = survey_int16_t,
        [DTYPE_INT32] = survey_int32_t,   [DTYPE_INT64] = survey_int64_t,
        [DTYPE_UINT8] = survey_uint8_t,   [DTYPE_UINT16] = survey_uint16_t,
        [DTYPE_UINT32] = survey_uint32_t, [DTYPE_UINT64] = survey_uint64_t,
        [DTYPE_FLOAT32] = survey_float,   [DTYPE_FLOAT64] = survey_double,
        [DTYPE_TEXT] = survey_uint32_t,   [DTYPE_BOOL] = survey_uint8_t,
        [DTYPE_DATE] = survey_int32_t,    [DTYPE_TIMESTAMP] = survey_int64_t,
    };
    enum dtype dtype = writer->info.dtype;
    writer->info.sorted &= !column_has_validity(&writer->info);
    uint64_t seam[2];
    dtype_store(dtype, seam, 0, writer->last);
    dtype_store(dtype, seam, 1, dtype_load(dtype, elements, 0));
    surveys[dtype](&writer->info, seam, 1);
    surveys[dtype](&writer->info, elements, count - 1);
    writer->last = dtype_load(dtype, elements, count - 1);
    writer->elements += count;
}

struct column_writer *column_writer_open_as(struct column_folder *folder,
                                            const struct column_info *type, struct error *error)
{
    struct column_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        (void)error_memory(error);
        return NULL;
    }
    *writer = (struct column_writer){
        .info = column_type_of(type),
        .last = dtype_lowest(type->dtype),
        .words_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
        .image.folder = folder,
        .validity.words.folder = folder,
        .rows.folder = folder,
    };
    writer->info.sorted = type->width == 0;
    writer->info.min = dtype_highest(type->dtype);
    writer->info.max = dtype_lowest(type->dtype);
    return writer;
}

struct column_writer *column_writer_open(struct column_folder *folder, enum dtype dtype,
                                         uint32_t width, struct error *error)
{
    return column_writer_open_as(folder, &(struct column_info){.dtype = dtype, .width = width},
                                 error);
}

void column_writer_skip_sync(struct column_writer *writer)
{
    writer->image.skips_sync = true;
}

struct appending {
    struct column_writer *writer;
    const void *elements;
    size_t count;
};

/* A file takes one write at a time, so all that a second thread can take over is the survey. */
static bool write_or_survey(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    const struct appending *appending = context;
    struct column_writer *writer = appending->writer;
    if (index == 0)
        return image_writer_append(&writer->image, appending->elements,
                                   appending->count * dtype_size(writer->info.dtype), error);
    survey(writer, appending->elements, appending->count);
    return true;
}

static bool write_elements(struct column_writer *writer, const void *elements, size_t count,
                           struct error *error)
{
    struct appending appending = {.writer = writer, .elements = elements, .count = count};
    bool is_large = count * dtype_size(writer->info.dtype) >= SURVEY_APART_BYTES;
    return count == 0 || parallel_for_if(is_large, 2, write_or_survey, &appending, error);
}

static bool pass_on_waiting(struct column_writer *writer, struct error *error)
{
    enum dtype dtype = writer->info.dtype;
    size_t count = writer->waiting_count;
    writer->waiting_count = 0;
    if (dtype == DTYPE_TEXT)
        return spool_append(&writer->rows, writer->waiting.words, count * sizeof(uint32_t), error);
    if (dtype_size(dtype) < sizeof(union scalar)) {
        for (size_t i = 0; i < count; i++)
            dtype_store(dtype, &writer->waiting, i, writer->waiting.numbers[i]);
    }
    return write_elements(writer, &writer->waiting, count, error);
}

bool column_writer_append(struct column_writer *writer, const void *elements, size_t count,
                          struct error *error)
{
    return pass_on_waiting(writer, error) && write_elements(writer, elements, count, error);
}

bool column_writer_append_number(struct column_writer *writer, union scalar value,
                                 struct error *error)
{
    writer->waiting.numbers[writer->waiting_count] = value;
    return ++writer->waiting_count < WAITING_ROWS || pass_on_waiting(writer, error);
}

/* A dictionary is sorted in memory, so this is what keeps a huge one from ending the process. */
static bool charge_for_words(struct column_writer *writer, struct error *error)
{
    struct column_folder *folder = writer->image.folder;
    uint64_t growth = word_set_bytes(&writer->words) - writer->charged;
    if (!folder || !folder->max_text || growth == 0)
        return true;
    writer->charged += growth;
    if (atomic_fetch_add(&folder->text_held, growth) + growth <= folder->max_text)
        return true;
    return error_set(error, ERROR_TOO_LARGE,
                     "the distinct texts of all uploads under way may take %" PRIu64
                     " bytes of memory (--max-text); upload fewer rows or columns at a time",
                     folder->max_text);
}

bool column_writer_append_word(struct column_writer *writer, const char *word, size_t length,
                               struct error *error)
{
    uint32_t *number = &writer->waiting.words[writer->waiting_count];
    if (!word_set_add(&writer->words, word, length, number, error))
        return false;
    if (++writer->waiting_count < WAITING_ROWS)
        return true;
    if (!charge_for_words(writer, error))
        return false;
    return pass_on_waiting(writer, error);
}

bool column_writer_find_words(struct column_writer *writer, const struct dictionary *words,
                              uint32_t *found)
{
    if (!writer->words_recur)
        return false;
    for (uint32_t first = 0; first < words->count; first += FOUND_WORDS) {
        struct dictionary some = {.count = MIN(words->count - first, FOUND_WORDS),
                                  .starts = words->starts + first,
                                  .text = words->text};
        pthread_rwlock_rdlock(&writer->words_lock);
        word_set_find_all(&writer->words, &some, found + first);
        pthread_rwlock_unlock(&writer->words_lock);
    }
    return true;
}

static bool add_unfound(struct word_set *set, const struct dictionary *words, uint32_t *found,
                        struct error *error)
{
    for (uint32_t i = 0; i < words->count; i++) {
        if (found[i] != NO_WORD)
            continue;
        size_t length;
        const char *word = dictionary_word(words, i, &length);
        if (!word_set_add(set, word, length, &found[i], error))
            return false;
    }
    return true;
}

typedef bool word_adder(struct word_set *set, const struct dictionary *words, uint32_t *ours,
                        struct error *error);

static bool append_numbered(struct column_writer *writer, word_adder *add,
                            const struct dictionary *words, uint32_t *ours, uint32_t *numbers,
                            size_t count, struct error *error)
{
    if (!pass_on_waiting(writer, error))
        return false;
    uint32_t known = writer->words.count;
    pthread_rwlock_wrlock(&writer->words_lock);
    bool ok = add(&writer->words, words, ours, error);
    pthread_rwlock_unlock(&writer->words_lock);
    if (!ok || !charge_for_words(writer, error))
        return false;
    writer->words_recur = writer->words.count - known < words->count / 4;
    for (size_t i = 0; i < count; i++)
        numbers[i] = numbers[i] == NO_WORD ? NO_WORD : ours[numbers[i]];
    return spool_append(&writer->rows, numbers, count * sizeof *numbers, error);
}

bool column_writer_append_found(struct column_writer *writer, const struct dictionary *words,
                                uint32_t *found, uint32_t *numbers, size_t count,
                                struct error *error)
{
    return append_numbered(writer, add_unfound, words, found, numbers, count, error);
}

bool column_writer_append_words(struct column_writer *writer, const struct dictionary *words,
                                uint32_t *numbers, size_t count, struct error *error)
{
    uint32_t *ours = malloc((words->count + 1UL) * sizeof *ours);
    if (!ours)
        return error_memory(error);
    bool ok = append_numbered(writer, word_set_add_all, words, ours, numbers, count, error);
    free(ours);
    return ok;
}

bool column_writer_append_codes(struct column_writer *writer, const struct dictionary *dictionary,
                                const uint32_t *codes, size_t count, struct error *error)
{
    if (!pass_on_waiting(writer, error))
        return false;
    writer->given = dictionary;
    if (!writer->codes && !(writer->codes = calloc(dictionary->count + 1UL, sizeof(uint32_t))))
        return error_memory(error);
    for (size_t i = 0; i < count; i++) {
        if (codes[i] >= dictionary->count)
            return error_set(error, ERROR_INTERNAL, "a text's code lies outside its dictionary");
        writer->codes[codes[i]] = true;
    }
    return spool_append(&writer->rows, codes, count * sizeof *codes, error);
}

/* Puts zeros in the image, which the survey does not see. */
static bool write_missing(struct column_writer *writer, uint64_t rows, struct error *error)
{
    static const char zeros[4 * KIB];
    uint64_t width = MAX(writer->info.width, 1), bytes = rows * column_row_bytes(&writer->info);
    bool ok = validity_writer_skip(&writer->validity, writer->elements / width, rows, error);
    writer->elements += rows * width;
    writer->info.missing += rows * width;
    for (uint64_t done = 0; ok && done < bytes; done += sizeof zeros)
        ok = image_writer_append(&writer->image, zeros, MIN(bytes - done, sizeof zeros), error);
    return ok;
}

bool column_writer_append_missing(struct column_writer *writer, uint64_t rows, struct error *error)
{
    enum dtype dtype = writer->info.dtype;
    if (dtype != DTYPE_TEXT && !dtype_is_float(dtype))
        return pass_on_waiting(writer, error) && write_missing(writer, rows, error);

    for (uint64_t i = 0; i < rows * MAX(writer->info.width, 1); i++) {
        if (dtype == DTYPE_TEXT)
            writer->waiting.words[writer->waiting_count] = NO_WORD;
        else
            writer->waiting.numbers[writer->waiting_count].f = NAN;
        if (++writer->waiting_count == WAITING_ROWS && !pass_on_waiting(writer, error))
            return false;
    }
    return true;
}

bool column_writer_append_rows(struct column_writer *writer, const struct dictionary *dictionary,
                               const void *elements, const uint8_t *present, size_t rows,
                               struct error *error)
{
    for (size_t first = 0, end; first < rows; first = end) {
        bool has_values = !present || present[first];
        for (end = present ? first : rows; end < rows && (present[end] != 0) == has_values;)
            end++;
        const void *run = (const char *)elements + first * column_row_bytes(&writer->info);
        size_t count = (end - first) * MAX(writer->info.width, 1);
        bool ok;
        if (!has_values)
            ok = column_writer_append_missing(writer, end - first, error);
        else if (dictionary)
            ok = column_writer_append_codes(writer, dictionary, run, count, error);
        else
            ok = column_writer_append(writer, run, count, error);
        if (!ok)
            return false;
    }
    return true;
}

/* The words in use: `order` lists their provisional numbers, by code. */
struct vocabulary {
    struct column_writer *writer;
    struct dictionary words;
    uint32_t *order;
};

static bool assign_codes(struct vocabulary *vocabulary, struct error *error)
{
    struct column_writer *writer = vocabulary->writer;
    vocabulary->words = writer->given ? *writer->given : word_set_words(&writer->words);
    uint32_t count = vocabulary->words.count;
    vocabulary->order = calloc(count + 1UL, sizeof(uint32_t));
    if (!writer->codes)
        writer->codes = calloc(count + 1UL, sizeof(uint32_t));
    if (!vocabulary->order || !writer->codes)
        return error_memory(error);
    if (writer->given) {
        for (uint32_t number = 0; number < count; number++) {
            if (writer->codes[number])
                vocabulary->order[writer->info.words++] = number;
        }
    } else if (word_set_sort(&writer->words, vocabulary->order, error)) {
        writer->info.words = count;
    } else {
        return false;
    }
    for (uint32_t code = 0; code < writer->info.words; code++)
        writer->codes[vocabulary->order[code]] = code;
    return true;
}

/* Pieces of the rows are read and recoded on any thread, and written in order. */
struct recoding {
    struct column_writer *writer;
    struct recoded_piece {
        uint64_t first;
        size_t count;
        uint32_t *codes; /* NO_WORD where one is missing */
        bool has_missing;
        struct error error;
    } pieces[CONVEYOR_MAX_SLOTS];
};

static void recode_piece(void *context, size_t slot)
{
    struct recoding *recoding = context;
    struct recoded_piece *piece = &recoding->pieces[slot];
    const uint32_t *by_number = recoding->writer->codes;
    uint32_t *codes = piece->codes;
    if (!spool_read(&recoding->writer->rows, piece->first * sizeof *codes,
                    piece->count * sizeof *codes, codes, &piece->error))
        return;
    piece->has_missing = false;
    for (size_t i = 0; i < piece->count; i++) {
        if (codes[i] == NO_WORD)
            piece->has_missing = true;
        else
            codes[i] = by_number[codes[i]];
    }
}

static bool write_piece(void *context, size_t slot, size_t lane, struct error *error)
{
    (void)lane;
    struct recoding *recoding = context;
    const struct recoded_piece *piece = &recoding->pieces[slot];
    if (piece->error.code) {
        *error = piece->error;
        return false;
    }
    for (size_t at = 0; at < piece->count;) {
        size_t first = at;
        for (at = piece->has_missing ? at : piece->count;
             at < piece->count && piece->codes[at] != NO_WORD;)
            at++;
        if (!write_elements(recoding->writer, piece->codes + first, at - first, error))
            return false;
        for (first = at; at < piece->count && piece->codes[at] == NO_WORD;)
            at++;
        if (at > first && !write_missing(recoding->writer, at - first, error))
            return false;
    }
    return true;
}

static bool load_piece(struct recoded_piece *piece, uint64_t first, uint64_t rows,
                       struct error *error)
{
    piece->first = first;
    piece->count = MIN(rows - first, RECODED_ROWS);
    if (!piece->codes)
        piece->codes = aligned_alloc(COPY_ALIGNMENT,
                                     round_up(piece->count * sizeof(uint32_t), COPY_ALIGNMENT));
    return piece->codes || error_memory(error);
}

static bool recode_rows(struct recoding *recoding, struct conveyor *conveyor, struct error *error)
{
    uint64_t rows = spool_size(&recoding->writer->rows) / sizeof(uint32_t);
    for (uint64_t next = 0;;) {
        size_t slot;
        enum conveyor_turn turn = conveyor_wait(conveyor, next < rows, &slot, error);
        if (turn == CONVEYOR_JUDGE) {
            conveyor_accept(conveyor);
        } else if (turn == CONVEYOR_LOAD) {
            if (!load_piece(&recoding->pieces[slot], next, rows, error))
                return false;
            next += RECODED_ROWS;
            conveyor_load(conveyor);
        } else {
            return turn == CONVEYOR_EMPTY;
        }
    }
}

static bool write_codes(struct column_writer *writer, struct error *error)
{
    struct recoding *recoding = calloc(1, sizeof *recoding);
    if (!recoding)
        return error_memory(error);
    recoding->writer = writer;
    bool is_long = spool_size(&writer->rows) > RECODED_ROWS * sizeof(uint32_t);
    struct conveyor_plan plan = {.context = recoding,
                                 .lanes = 1,
                                 .most_helpers = is_long ? RECODERS : 0,
                                 .prepare = recode_piece,
                                 .consume = write_piece};
    struct conveyor *conveyor = conveyor_open(&plan, error);
    bool ok = conveyor && recode_rows(recoding, conveyor, error);
    conveyor_close(conveyor);
    for (size_t i = 0; i < CONVEYOR_MAX_SLOTS; i++)
        free(recoding->pieces[i].codes);
    free(recoding);
    return ok && image_writer_pad(&writer->image, error);
}

static bool write_starts(const struct vocabulary *vocabulary, struct error *error)
{
    struct column_writer *writer = vocabulary->writer;
    uint64_t starts[WAITING_ROWS] = {0}, total = 0;
    size_t count = 1, length;
    for (uint32_t code = 0; code < writer->info.words; code++) {
        if (count == COUNT_OF(starts)) {
            if (!image_writer_append(&writer->image, starts, sizeof starts, error))
                return false;
            count = 0;
        }
        dictionary_word(&vocabulary->words, vocabulary->order[code], &length);
        starts[count++] = total += length;
    }
    writer->info.word_bytes = total;
    return image_writer_append(&writer->image, starts, count * sizeof *starts, error);
}

/* Words that are neighbours already, as most of a given dictionary's are, go out together. */
static bool write_words(const struct vocabulary *vocabulary, struct error *error)
{
    struct column_writer *writer = vocabulary->writer;
    const uint64_t *starts = vocabulary->words.starts;
    const uint32_t *next = vocabulary->order, *end = next + writer->info.words;
    while (next < end) {
        uint32_t first = *next++, after = first + 1;
        for (; next < end && *next == after; next++)
            after++;
        if (!image_writer_append(&writer->image, vocabulary->words.text + starts[first],
                                 starts[after] - starts[first], error))
            return false;
    }
    return true;
}

static bool write_or_spell(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    const struct vocabulary *vocabulary = context;
    struct column_writer *writer = vocabulary->writer;
    if (index == 0)
        return write_codes(writer, error) && write_starts(vocabulary, error) &&
               write_words(vocabulary, error);
    writer->info.spelling = dictionary_spelling(
        &vocabulary->words, writer->given ? vocabulary->order : NULL, writer->info.words);
    return true;
}

static bool write_text(struct column_writer *writer, struct error *error)
{
    struct vocabulary vocabulary = {.writer = writer};
    bool ok =
        assign_codes(&vocabulary, error) && parallel_for_if(writer->info.words >= SPELL_APART_WORDS,
                                                            2, write_or_spell, &vocabulary, error);
    free(vocabulary.order);
    return ok;
}

static bool describe(const struct column_writer *writer, struct column_info *info,
                     struct error *error)
{
    *info = writer->info;
    info->rows = writer->elements / MAX(info->width, 1);
    if (info->missing == writer->elements)
        info->min = info->max = (union scalar){0};
    return column_elements(info) == writer->elements ||
           error_set(error, ERROR_INTERNAL, "a 2-D array ends in the middle of a row");
}

bool column_writer_finish(struct column_writer *writer, struct column *column, struct error *error)
{
    *column = (struct column){0};
    bool ok = pass_on_waiting(writer, error);
    if (ok && writer->info.dtype == DTYPE_TEXT)
        ok = write_text(writer, error);
    if (ok)
        ok = describe(writer, &column->info, error);
    if (ok && column_has_validity(&column->info))
        ok = validity_writer_finish(&writer->validity, column->info.rows, &writer->image, error);
    if (ok)
        ok = image_writer_finish(&writer->image, column, error);
    column_writer_abort(writer);
    return ok;
}

void column_writer_abort(struct column_writer *writer)
{
    if (!writer)
        return;
    if (writer->charged)
        writer->image.folder->text_held -= writer->charged;
    image_writer_free(&writer->image);
    word_set_free(&writer->words);
    spool_clear(&writer->rows);
    spool_clear(&writer->validity.words);
    free(writer->codes);
    free(writer);
}
