/*
 * One pass over a table's rows, which tallies its cells, or writes its columns, or both.
 *
 * The text is cut into blocks (cut.c), which are read ahead on several threads, each as if nothing
 * had been learned since it was cut. A block is accepted only if that makes no difference: it ends
 * with a whole row, and adds nothing to the tallies but counts. Any other is read again in order.
 * So all that a user is told comes from reading in order, and is the same for any number of
 * threads.
 */
#pragma once

#include "ingest/csv/conversion.h"
#include "ingest/csv/walk.h"

struct csv_pass {
    struct import *import;
    const struct csv_layout *layout;
    struct csv_column *columns; /* one whose cell does not fit loses its writer */
    bool tallies;               /* if not, the first such cell ends the pass */

    struct text_position position; /* between rows; it moves on */
    struct walk_notes notes;
};

/* Reads the rows that start within so many bytes, on this thread. */
bool pass_read_some(struct csv_pass *pass, uint64_t bytes);
/* Reads all the rest, and so completes the import's text. */
bool pass_read_all(struct csv_pass *pass);
