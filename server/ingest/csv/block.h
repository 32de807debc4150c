/*
 * A block is a stretch of a table's rows, with what has been made of them. There are three ways to
 * read one. Each only looks at the text and the columns, changes nothing but the block, and warns
 * of nothing: so a block needs no other, and what a user is told follows from its tallies and
 * notes.
 */
#pragma once

#include "column/column_writer.h"
#include "ingest/csv/conversion.h"
#include "ingest/csv/walk.h"

/* One column of one block. */
struct block_part {
    struct tally tally;
    bool has_content;
    struct column_writer *writer; /* NULL if the part is not being written */
};

struct csv_block {
    struct text_stretch stretch;
    const struct csv_column *columns;
    char decimal; /* the mark that the user named, or NUL */

    struct block_part *parts;
    struct walk_notes notes;
};

/* Tallies every cell afresh. */
bool block_tally(struct csv_block *block, struct error *error);
/* Does that, and writes each part until a cell does not fit its guess; its writer is then dropped.
 */
bool block_tally_and_write(struct csv_block *block, struct error *error);
/* Writes the parts that have a writer. A cell that does not fit is an error. */
bool block_write(struct csv_block *block, struct error *error);

void block_drop_writer(struct block_part *part);
