/* The row of delimited text that names the columns. */
#pragma once

#include "ingest/csv/layout.h"

/*
 * Reads the header, if there is one, into the import's names, and gives where the data starts. A
 * name that is left empty stays NULL, and surplus cells must be empty.
 */
bool header_read(struct import *import, const struct csv_layout *layout,
                 struct text_position *data);
/* True if the line, which ends at a line end or a NUL, spells the header again. */
bool header_is_repeated(const struct csv_layout *layout, const char *line);
