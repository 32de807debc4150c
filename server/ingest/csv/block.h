/*
 * A block is what has been made of a stretch of a table's rows: a tally and the elements of each
 * column. Reading one changes nothing but the block and warns of nothing, so several can be read at
 * once.
 */
#pragma once

#include "column/word_set.h"
#include "ingest/csv/conversion.h"
#include "ingest/csv/walk.h"

/* One column of one block. */
struct block_part {
    struct tally tally;
    struct example misfit; /* the first cell that the column's type cannot hold */
    bool writes;           /* false if the column has no writer, and after a misfit */

    size_t rows;
    struct bytes elements; /* of union scalar, or for text the uint32_t numbers of `words` */
    struct bytes present;  /* a byte for each row, if the column marks missing ones */
    struct word_set words;
};

/* Start from {.columns, .count, .tallies}. */
struct csv_block {
    const struct csv_column *columns;
    size_t count;
    bool tallies;
    struct block_part *parts;
};

/* Empties the block. Its tallies start as the columns' stand. */
bool block_begin(struct csv_block *block, struct error *error);
/* Reads about so many cells, or all that are left, which sets `ended`. The walk holds any error. */
bool block_read(struct csv_block *block, struct csv_walk *walk, size_t cells, bool *ended);
/* Hands one part's elements to its column's writer, if it has one. */
bool block_write(struct csv_block *block, size_t column, struct error *error);
void block_free(struct csv_block *block);
