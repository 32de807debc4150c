/*
 * Uploads that were made for one job, and have been handed to it so that it can be run again. They
 * go with the job, or sooner, as their room is needed.
 */
#pragma once

#include "store/store.h"

struct attachment {
    int64_t array_id, job_id;
    const char *file; /* what its sender called it; may be NULL */
    bool is_kept;
};

/* Deletes the oldest, until those that are kept take no more than their share of the disk. */
void attachments_trim(struct db *db, uint64_t free_bytes);
/* Also trims them. */
bool attachments_add(struct db *db, const struct attachment *attachment, uint64_t free_bytes,
                     struct error *error);
/* Fills in all but `array_id`; the caller frees `file`. False if the upload was never attached. */
bool attachments_find(struct db *db, struct attachment *attachment);
