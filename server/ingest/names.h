/* The names of a table's columns, and the types that the user gives them. */
#pragma once

#include "ingest/import.h"

/* Names the nameless by their position from 1, and numbers repeats: a, a_2. */
bool names_complete(struct import *import);

struct given_dtype {
    bool given;
    bool by_column; /* with dtype.COLUMN rather than dtype */
    enum dtype dtype;
};

/* The type that the options give to each column. */
bool names_find_dtypes(struct import *import, struct given_dtype *dtypes);
/* Makes text of the columns that have held hex so far, since a code may look like a number. */
void names_expect_codes(const struct import *import, struct given_dtype *dtypes);
