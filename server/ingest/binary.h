/* The readers of .npy files and of bare little-endian numbers. */
#pragma once

#include "ingest/import.h"

bool binary_is_npy(const char *head, size_t length);
bool binary_read_npy(struct import *import);
bool binary_read_raw(struct import *import);
/* Makes a column of the .npy file in `source`. `dtype` may be NULL. */
bool binary_read_column(struct import *import, struct import_source *source,
                        const enum dtype *dtype, struct column *column);
