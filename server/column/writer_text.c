/* Finishes a column of text: orders its words, recodes its rows, and stores the dictionary. */
#include <stdlib.h>

#include "base/conveyor.h"
#include "column/writer_state.h"

enum {
    RECODED_ROWS = 1 << 18,
    SPELL_APART_WORDS = 1 << 16,
    RECODERS = 3, /* enough to keep one writer busy */
};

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
        if (!column_put_elements(recoding->writer, piece->codes + first, at - first, error))
            return false;
        for (first = at; at < piece->count && piece->codes[at] == NO_WORD;)
            at++;
        if (at > first && !column_put_missing(recoding->writer, at - first, error))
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

bool column_put_text(struct column_writer *writer, struct error *error)
{
    struct vocabulary vocabulary = {.writer = writer};
    bool ok =
        assign_codes(&vocabulary, error) && parallel_for_if(writer->info.words >= SPELL_APART_WORDS,
                                                            2, write_or_spell, &vocabulary, error);
    free(vocabulary.order);
    return ok;
}
