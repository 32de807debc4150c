/* Which lines of delimited text are comments. */
#pragma once

#include "codecs/delimited.h"
#include "ingest/options.h"

/* Asks about the line at the reader, in a table of so many columns; 0 if that is not yet known. */
bool comment_is_next(const struct delimited *reader, enum choice comments, size_t columns);
