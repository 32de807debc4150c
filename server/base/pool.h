/* A fixed number of threads that take chores in turn. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Lives inside whatever the chore is about, so posting one cannot fail. */
struct chore {
    void (*run)(struct chore *chore);
    struct chore *next;
};

struct pool;

struct pool *pool_start(size_t threads, struct error *error);
void pool_post(struct pool *pool, struct chore *chore);
/* Wakes no thread, so pool_post must follow at once. */
void pool_post_quietly(struct pool *pool, struct chore *chore);
/* Finishes the chores that were posted, then frees the pool, which may be NULL. */
void pool_stop(struct pool *pool);
