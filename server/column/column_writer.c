/*
 * Numbers go straight to the image. A text's code is known only once every word has been seen, so
 * its rows wait in a spool under provisional numbers, and are recoded when the writer finishes.
 */
#include "column/column_writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "column/writer_state.h"

enum {
    FOUND_WORDS = 4096 /* at a time, so that new ones do not wait long for the lock */
};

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
    return column_put_elements(writer, &writer->waiting, count, error);
}

bool column_writer_append(struct column_writer *writer, const void *elements, size_t count,
                          struct error *error)
{
    return pass_on_waiting(writer, error) && column_put_elements(writer, elements, count, error);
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

bool column_writer_append_missing(struct column_writer *writer, uint64_t rows, struct error *error)
{
    enum dtype dtype = writer->info.dtype;
    if (dtype != DTYPE_TEXT && !dtype_is_float(dtype))
        return pass_on_waiting(writer, error) && column_put_missing(writer, rows, error);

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
        ok = column_put_text(writer, error);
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
