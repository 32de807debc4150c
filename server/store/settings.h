/* Small facts that outlast a restart: whether the queue is paused, and idempotency keys. */
#pragma once

#include "store/store.h"

struct idempotency {
    const char *key;
    uint64_t body_hash[2];
    int64_t first_job; /* 0 if the key is new */
    size_t job_count;
};

bool settings_paused(struct db *db);
void settings_set_paused(struct db *db, bool paused);

/* Fills in the jobs that the key made, if any. Refuses a key that came with another body. */
bool settings_recall_key(struct db *db, struct idempotency *request, struct error *error);
void settings_remember_key(struct db *db, const struct idempotency *request);
