#pragma once

#include "column/column.h"

/* Writes all the rows of an open column as one image, as column_writer_finish leaves it. */
bool column_copy(const struct column *column, struct column_folder *folder, struct column *copy,
                 struct error *error);
