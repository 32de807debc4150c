#include "ingest/csv/block.h"

#include <inttypes.h>
#include <stdio.h>

void block_drop_writer(struct block_part *part)
{
    column_writer_abort(part->writer);
    part->writer = NULL;
}

static void start_tallies(struct csv_block *block)
{
    for (size_t i = 0; i < layout_columns(block->stretch.layout); i++)
        tally_start(&block->parts[i].tally, block->decimal);
}

/* The cell as a number would be read from it. `trimmed` is room for that. */
static inline const struct cell *bare_cell(const struct csv_walk *walk, struct cell *trimmed)
{
    if (!walk->cell.quoted)
        return &walk->cell;
    *trimmed = cell_trim(walk->cell);
    return trimmed;
}

/* True, with the cell's value, if it is a number that fits the column's guess. */
static inline bool tally_cell(const struct csv_column *column, struct block_part *part,
                              const struct csv_walk *walk, union scalar *value)
{
    struct cell trimmed;
    part->has_content |= walk->cell.length > 0;
    if (column->typed && column->guess.dtype == DTYPE_TEXT)
        return false;
    return tally_add(&part->tally, bare_cell(walk, &trimmed), walk->line, column->guess, value);
}

static bool convert_cell(const struct csv_column *column, const struct csv_walk *walk,
                         union scalar *value)
{
    struct cell trimmed;
    return cell_convert(bare_cell(walk, &trimmed), column->guess.mark, column->guess.dtype, value);
}

static inline bool write_word(struct block_part *part, const struct csv_walk *walk)
{
    return column_writer_append_word(part->writer, walk->cell.text, walk->cell.length, walk->error);
}

static inline bool tally_and_write_cell(struct csv_block *block, const struct csv_walk *walk)
{
    const struct csv_column *column = &block->columns[walk->column];
    struct block_part *part = &block->parts[walk->column];
    union scalar value;
    bool fits = tally_cell(column, part, walk, &value);
    if (!part->writer)
        return true;
    if (column->guess.dtype == DTYPE_TEXT)
        return write_word(part, walk);
    if (column->typed)
        fits = convert_cell(column, walk, &value);
    if (fits)
        return column_writer_append_number(part->writer, value, walk->error);
    block_drop_writer(part);
    return true;
}

static bool refuse_cell(const struct csv_column *column, const struct csv_walk *walk)
{
    struct cell cell = cell_trim(walk->cell);
    char field[sizeof walk->error->field] = "dtype";
    if (layout_columns(walk->stretch.layout) > 1)
        snprintf(field, sizeof field, COLUMN_DTYPE_PREFIX "%s", column->name);
    return error_at(walk->error, ERROR_BAD_FILE, field,
                    "column \"%.100s\" has \"%.*s\" on line %" PRIu64 ", which %s cannot hold; "
                    "mend the cell, or add ?%.100s=%s",
                    column->name, (int)MIN(cell.length, 40), cell.text, walk->line,
                    dtype_name(column->guess.dtype), field,
                    cell_is_missing(&cell) || cell_is_number(&cell) ? "float64" : "text");
}

static bool write_cell(struct csv_block *block, const struct csv_walk *walk)
{
    const struct csv_column *column = &block->columns[walk->column];
    struct block_part *part = &block->parts[walk->column];
    if (!part->writer)
        return true;
    if (column->guess.dtype == DTYPE_TEXT)
        return write_word(part, walk);
    union scalar value;
    if (!convert_cell(column, walk, &value))
        return refuse_cell(column, walk);
    return column_writer_append_number(part->writer, value, walk->error);
}

bool block_tally(struct csv_block *block, struct error *error)
{
    struct csv_walk walk;
    union scalar unused;
    start_tallies(block);
    walk_open(&walk, &block->stretch, error);
    while (walk_next(&walk))
        tally_cell(&block->columns[walk.column], &block->parts[walk.column], &walk, &unused);
    block->notes = walk.notes;
    return walk_close(&walk);
}

bool block_tally_and_write(struct csv_block *block, struct error *error)
{
    struct csv_walk walk;
    bool ok = true;
    start_tallies(block);
    walk_open(&walk, &block->stretch, error);
    while (ok && walk_next(&walk))
        ok = tally_and_write_cell(block, &walk);
    block->notes = walk.notes;
    return walk_close(&walk) && ok;
}

bool block_write(struct csv_block *block, struct error *error)
{
    struct csv_walk walk;
    bool ok = true;
    walk_open(&walk, &block->stretch, error);
    while (ok && walk_next(&walk))
        ok = write_cell(block, &walk);
    return walk_close(&walk) && ok;
}
