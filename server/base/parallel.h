/* Spreads a loop over the machine's cores. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum {
    PARALLEL_MAX_THREADS = 12
};

/* `thread` is below parallel_threads(), and no two calls share one at the same time. */
typedef bool parallel_step(void *context, size_t index, unsigned thread, struct error *error);

unsigned parallel_threads(void);
/* Calls `step` for each index below `count`, in any order, and stops at the first failure. */
bool parallel_for(size_t count, parallel_step *step, void *context, struct error *error);
/* The same if `is_large`. Otherwise no thread is worth starting, and the steps go in order. */
bool parallel_for_if(bool is_large, size_t count, parallel_step *step, void *context,
                     struct error *error);
