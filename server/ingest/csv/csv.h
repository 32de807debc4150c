/*
 * The reader of delimited text. It settles the layout, and then the types.
 *
 * The layout (layout.c) is guessed from a sample of the first rows (sample.c): which delimiter
 * splits them (delimiter.c), which are comments or titles (comment.c, title.c), and whether one is
 * a header (header_guess.c, first_row.c). The header names the columns (header.c).
 *
 * The types depend on every cell (cell.c), so csv.c bets on those of the first rows and reads a
 * column again if it loses. Each such pass (pass.c) cuts the text into blocks (cut.c) and reads
 * them on several threads (block.c), through a walk over their cells (walk.c), into a tally
 * (tally.c, spelling.c) and the elements (conversion.c) of each column.
 */
#pragma once

#include "ingest/import.h"

bool csv_read(struct import *import);
