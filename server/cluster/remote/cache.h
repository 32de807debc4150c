/*
 * A worker's copies of the front's array files, shared by its devices. Those in use stay; of the
 * rest, the least recently used go when the bound is passed. It starts empty and syncs nothing.
 */
#pragma once

#include <pthread.h>

#include "cluster/remote/front_client.h"

struct cache {
    struct column_folder folder;
    uint64_t bound;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t fetched;
    struct cached_file *files; /* least recently used first */
    uint64_t bytes;
};

/* Locks a folder inside `data_path`. Needs cache_close even after a failure. */
bool cache_open(struct cache *cache, const char *data_path, uint64_t bound, struct error *error);
void cache_close(struct cache *cache);

/* Keeps a large column here until cache_let_go, fetching and verifying it unless `was_here`. */
bool cache_hold(struct cache *cache, const struct named_column *column, struct front_client *client,
                bool *was_here, struct error *error);
/* A file that is `suspect` is fetched anew next time. */
void cache_let_go(struct cache *cache, uint64_t file, bool suspect);

/* Keeps an output that the front has accepted, for the jobs that follow from it. */
void cache_adopt(struct cache *cache, const struct column_info *info);
/* Removes the files in a range of numbers that it does not know. */
void cache_sweep(struct cache *cache, uint64_t first, uint64_t count);
