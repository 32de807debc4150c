/* The names of a table's columns, and the types that the user gives them. */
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
/* Names the nameless by their position from 1, and numbers repeats: a, a_2. */
bool header_complete_names(struct import *import);

struct given_dtype {
    bool given;
    bool by_column; /* with dtype.COLUMN rather than dtype */
    enum dtype dtype;
};

/* The type that the options give to each column. */
bool header_find_dtypes(struct import *import, struct given_dtype *dtypes);
