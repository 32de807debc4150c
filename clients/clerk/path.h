/* The path and query of a request, with the user's text escaped. */
#pragma once

#include "base/bytes.h"

/* "/arrays/REF", or "/jobs/ID". */
struct bytes path_of(const char *collection, const char *item);
/* Appends name=value after ? or &, as the path needs. */
void path_add_query(struct bytes *path, const char *name, const char *value);
