#include "ingest/csv/block.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEW_COLUMNS = 32
};

_Static_assert((int)PLAIN_SLACK >= (int)SHORT_NUMBER_REACH, "a plain cell is scanned in place");

bool block_begin(struct csv_block *block, struct error *error)
{
    if (!block->parts)
        block->parts = calloc(block->count, sizeof *block->parts);
    if (!block->parts)
        return error_memory(error);
    for (size_t i = 0; i < block->count; i++) {
        struct block_part *part = &block->parts[i];
        memcpy(&part->tally, &block->columns[i].tally, sizeof part->tally);
        part->misfit.line = 0;
        part->writes = block->columns[i].writer != NULL;
        part->rows = 0;
        part->words.is_sparse = block->count <= FEW_COLUMNS;
    }
    return true;
}

void block_free(struct csv_block *block)
{
    for (size_t i = 0; block->parts && i < block->count; i++) {
        bytes_free(&block->parts[i].elements);
        bytes_free(&block->parts[i].present);
        word_set_free(&block->parts[i].words);
    }
    free(block->parts);
}

/* One part, while cells are added to it. */
struct filling {
    const struct csv_column *column;
    struct block_part *part;
    bool tallies;
    struct error *error;
};

static struct filling fill(struct csv_block *block, size_t column, struct error *error)
{
    return (struct filling){.column = &block->columns[column],
                            .part = &block->parts[column],
                            .tallies = block->tallies,
                            .error = error};
}

static inline bool make_room(const struct filling *filling, size_t more)
{
    struct block_part *part = filling->part;
    size_t size = filling->column->guess.dtype == DTYPE_TEXT ? sizeof(uint32_t) : sizeof(uint64_t);
    size_t rows = part->rows + more;
    if (!part->writes)
        return true;
    if (rows * size >= part->elements.capacity) {
        part->elements.length = part->rows * size;
        if (!bytes_reserve(&part->elements, more * size))
            return error_memory(filling->error);
    }
    if (!filling->column->marks_missing)
        return true;
    part->present.length = part->rows;
    char *present = bytes_reserve(&part->present, more);
    if (!present)
        return error_memory(filling->error);
    memset(present, true, more);
    return true;
}

static inline union scalar *values_of(const struct block_part *part)
{
    return (union scalar *)part->elements.data;
}

static inline uint32_t *numbers_of(const struct block_part *part)
{
    return (uint32_t *)part->elements.data;
}

/* True, with the cell's value, if it is a number that fits a type that was guessed. */
static inline bool tally_cell(const struct csv_column *column, struct tally *tally,
                              const struct cell *bare, uint64_t line, union scalar *value)
{
    if (dtype_is_time(column->guess.dtype))
        tally_add_moment(tally, bare, line, column->guess.dtype);
    if (column->typed && !dtype_is_number(column->guess.dtype))
        return false;
    return tally_add(tally, bare, line, column->guess, value) && !column->typed;
}

/* Takes any cell. There is room for it. */
static bool add_cell(const struct filling *filling, const struct cell *cell, uint64_t line)
{
    const struct csv_column *column = filling->column;
    struct block_part *part = filling->part;
    struct cell bare = *cell;
    if (cell->quoted && cell->length > 0 &&
        (cell->text[0] == ' ' || cell->text[cell->length - 1] == ' '))
        bare = cell_trim(bare);
    union scalar value = {0};
    enum conversion_outcome outcome = NOT_CONVERTED;
    if (filling->tallies) {
        part->tally.has_content |= cell->length > 0;
        if (tally_cell(column, &part->tally, &bare, line, &value))
            outcome = CONVERTED;
    }
    if (!part->writes)
        return true;
    if (column->guess.dtype == DTYPE_TEXT)
        return word_set_add(&part->words, cell->text, cell->length, &numbers_of(part)[part->rows++],
                            filling->error);
    if (column->typed || !filling->tallies)
        outcome = conversion_apply(column, &bare, &value);
    if (outcome == CONVERTED_TO_MISSING)
        part->present.data[part->rows] = false;
    values_of(part)[part->rows++] = value;
    if (outcome == NOT_CONVERTED) {
        example_note(&part->misfit, &bare, line);
        part->writes = false;
    }
    return true;
}

static bool add_plain_words(const struct filling *filling, const struct plain_rows *rows,
                            const struct plain_span *span)
{
    struct block_part *part = filling->part;
    uint32_t *numbers = numbers_of(part) + part->rows;
    part->rows += rows->count;
    for (size_t row = 0; row < rows->count; row++, span += rows->width) {
        struct cell cell = plain_cell(rows, *span);
        if (!word_set_add(&part->words, cell.text, cell.length, &numbers[row], filling->error))
            return false;
    }
    return true;
}

/* Takes the cells from `row` on that are short numbers and tell nothing new, and counts them. */
static size_t add_familiar_numbers(const struct filling *filling, const struct plain_rows *rows,
                                   const struct plain_span *span, size_t count)
{
    struct block_part *part = filling->part;
    struct guess guess = filling->column->guess;
    struct familiar familiar =
        tally_find_familiar(filling->tallies ? &part->tally : NULL, guess.mark);
    bool as_double = guess.dtype == DTYPE_FLOAT64;
    if (!familiar.integers || (part->writes && !as_double && guess.dtype != DTYPE_INT64))
        return 0;
    familiar.fractions &= as_double || !part->writes;

    union scalar *values = part->writes ? values_of(part) + part->rows : NULL;
    char point = guess.mark == MARK_COMMA ? ',' : '.';
    size_t taken = 0;
    for (size_t width = rows->width; taken < count; taken++, span += width) {
        struct cell cell = plain_cell(rows, *span);
        struct short_number number;
        if (!short_number_scan(cell.text, cell.length, point, &number) ||
            !tally_is_familiar(&familiar, &cell, number))
            break;
        if (values && as_double)
            values[taken].f = short_number_as_double(number);
        else if (values)
            values[taken].i = short_number_as_integer(number);
    }
    part->rows += values ? taken : 0;
    part->tally.counts.numbers += taken;
    return taken;
}

static bool learns_nothing(const struct filling *filling)
{
    const struct tally *tally = &filling->part->tally;
    const struct csv_column *column = filling->column;
    if (!filling->tallies)
        return true;
    if (column->typed)
        return column->guess.dtype == DTYPE_TEXT && tally->has_content;
    return tally->is_plainly_text && tally->has_content;
}

static bool add_plain_column(const struct filling *filling, const struct plain_rows *rows,
                             size_t column)
{
    const struct plain_span *spans = &rows->cells[column];
    if (!make_room(filling, rows->count))
        return false;
    if (learns_nothing(filling) && !filling->part->writes)
        return true;
    if (learns_nothing(filling) && filling->column->guess.dtype == DTYPE_TEXT)
        return add_plain_words(filling, rows, spans);
    for (size_t row = 0; row < rows->count; row++) {
        const struct plain_span *span = &spans[row * rows->width];
        if (span->end - span->start <= SHORT_NUMBER_BYTES)
            row += add_familiar_numbers(filling, rows, span, rows->count - row);
        if (row == rows->count)
            break;
        struct cell cell = plain_cell(rows, spans[row * rows->width]);
        if (!add_cell(filling, &cell, rows->first_line + row))
            return false;
    }
    return true;
}

static bool add_plain_rows(struct csv_block *block, const struct plain_rows *rows,
                           struct error *error)
{
    for (size_t i = 0; i < block->count; i++) {
        struct filling filling = fill(block, i, error);
        if (!add_plain_column(&filling, rows, i))
            return false;
    }
    return true;
}

bool block_read(struct csv_block *block, struct csv_walk *walk, size_t cells, bool *ended)
{
    struct plain_rows rows;
    for (size_t i = 0; i < block->count; i++)
        word_set_clear(&block->parts[i].words);
    *ended = false;
    for (size_t done = 0; done < cells && !*ended;) {
        if (walk_is_between_rows(walk) && walk_next_plain_rows(walk, &rows)) {
            if (!add_plain_rows(block, &rows, walk->error))
                return false;
            done += rows.count * rows.width;
        } else if (walk_next(walk)) {
            struct filling filling = fill(block, walk->column, walk->error);
            if (!make_room(&filling, 1) || !add_cell(&filling, &walk->cell, walk->line))
                return false;
            done++;
        } else {
            *ended = true;
        }
    }
    return !walk->failed;
}

bool block_write(struct csv_block *block, size_t index, struct error *error)
{
    const struct csv_column *column = &block->columns[index];
    struct block_part *part = &block->parts[index];
    enum dtype dtype = column->guess.dtype;
    if (!part->writes || part->rows == 0)
        return true;
    if (dtype == DTYPE_TEXT) {
        struct dictionary words = word_set_words(&part->words);
        return column_writer_append_words(column->writer, &words, numbers_of(part), part->rows,
                                          error);
    }
    if (dtype_size(dtype) < sizeof(union scalar)) {
        for (size_t i = 0; i < part->rows; i++)
            dtype_store(dtype, part->elements.data, i, values_of(part)[i]);
    }
    return column_writer_append_rows(column->writer, NULL, part->elements.data,
                                     (const uint8_t *)part->present.data, part->rows, error);
}
