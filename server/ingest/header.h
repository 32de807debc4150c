/* The names of a table's columns, and the types that the user gives them. */
#pragma once

#include "ingest/upload.h"

/*
 * Reads the row at the reader into the upload's names. One that is left empty stays NULL, and
 * surplus cells must be empty.
 */
bool header_read(struct upload *upload, struct delimited *reader);
/* Names the nameless by their position from 1, and numbers repeats: a, a_2. */
bool header_complete_names(struct upload *upload);
/* Gives each column's type by the dtype options, or DTYPE_COUNT where it is to be guessed. */
bool header_find_dtypes(struct upload *upload, enum dtype *dtypes);
