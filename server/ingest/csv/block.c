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
    if (column->guess.dtype == DTYPE_TIMESTAMP)
        tally_add_moment(&part->tally, bare_cell(walk, &trimmed));
    if (column->typed && !dtype_is_number(column->guess.dtype))
        return false;
    return tally_add(&part->tally, bare_cell(walk, &trimmed), walk->line, column->guess, value);
}

static enum conversion_outcome convert_cell(const struct csv_column *column,
                                            const struct csv_walk *walk, union scalar *value)
{
    struct cell trimmed;
    return conversion_apply(column, bare_cell(walk, &trimmed), value);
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
    if (column->typed) {
        enum conversion_outcome outcome = convert_cell(column, walk, &value);
        if (outcome == CONVERTED_TO_MISSING)
            return column_writer_append_missing(part->writer, 1, walk->error);
        fits = outcome == CONVERTED;
    }
    if (fits)
        return column_writer_append_number(part->writer, value, walk->error);
    block_drop_writer(part);
    return true;
}

static bool refuse_cell(const struct csv_column *column, const struct csv_walk *walk)
{
    struct cell cell = cell_trim(walk->cell);
    const struct csv_layout *layout = walk->stretch.layout;
    struct example misfit = {0};
    example_note(&misfit, &cell, walk->line);
    return conversion_refuse(column, &misfit, layout_columns(layout) == 1,
                             walk->line == layout->start.line && !layout->one_line, walk->error);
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
    enum conversion_outcome outcome = convert_cell(column, walk, &value);
    if (outcome == CONVERTED_TO_MISSING)
        return column_writer_append_missing(part->writer, 1, walk->error);
    if (outcome == NOT_CONVERTED)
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
