/* Small facts that outlast a restart: whether the queue is paused, and idempotency keys. */
#pragma once

#include "store/store.h"

struct idempotency {
    const char *key;
    uint64_t body_hash[2];
    int64_t first_job; /* 0 if the key is new */
    size_t job_count;
    int64_t array_id; /* what an append made, in place of jobs; 0 if the key is new */
};

bool settings_paused(struct db *db);
void settings_set_paused(struct db *db, bool paused);

bool settings_check_key(const char *key, struct error *error);
/* Fills in what the key made, if anything. Refuses a key that came with another body. */
bool settings_recall_key(struct db *db, struct idempotency *request, struct error *error);
void settings_remember_key(struct db *db, const struct idempotency *request);
