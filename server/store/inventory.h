/* What is stored: finding uploads, and who takes the disk. */
#pragma once

#include "store/store.h"

enum {
    INVENTORY_LARGEST = 10
};

struct upload_filter {
    const char *search; /* part of a name, present or former; NULL for any */
    bool only_replaced; /* those whose name a later PUT took, and that share no rows with it */
};

struct disk_user {
    int64_t id;
    uint64_t bytes;
    char *name; /* an upload's, present or former, or a job's label; may be NULL */
    char *kind; /* of a job */
    bool is_replaced;
};

struct disk_users {
    uint64_t count, bytes;
    struct disk_user largest[INVENTORY_LARGEST]; /* an id of 0 ends them early */
};

/* The parts add up to the folder's data. A job counts only with the arrays that are files. */
struct disk_use {
    struct disk_users uploads, jobs;
    uint64_t replaced_count, replaced_bytes; /* among the uploads */
    uint64_t record_bytes;
};

/* The id of the newest match below `before`, or 0. Those attached to a job never match. */
int64_t inventory_previous(struct db *db, const struct upload_filter *filter, int64_t before);

/* Reads a row for each file and each upload, and none for a small job. Needs inventory_free. */
void inventory_measure(struct db *db, struct disk_use *use);
void inventory_free(struct disk_use *use);
/* What its disk has left for the folder. */
bool inventory_free_bytes(struct store *store, uint64_t *bytes, struct error *error);
