/* Takes in the body of a POST: one job or a list, all or none. */
#pragma once

#include "codecs/json.h"
#include "queue/queue.h"
#include "store/settings.h"

struct submission {
    /* Called once, on any thread, when the jobs are on disk or refused. Must not block. */
    void (*done)(struct submission *submission);
    struct write write; /* its `ok` and `error` are the outcome */
    bool is_list;
    bool is_repeat;             /* the idempotency key had made these jobs before */
    struct idempotency receipt; /* first_job and job_count, with or without a key */
    uint64_t arrays;            /* that the checked jobs read */

    /* Not for callers. */
    struct queue *queue;
    struct candidate *candidates;
    struct bytes *body;
    struct json_items items;
    size_t count, checked;
};

/*
 * Checks the jobs on the calling thread, then hands them to the writer. It may empty `body`. `key`
 * may be NULL. False means that it has had the thread for long enough: let others have a turn, and
 * call submission_resume until that is true.
 */
bool submission_start(struct submission *submission, struct queue *queue, struct bytes *body,
                      const char *key);
bool submission_resume(struct submission *submission);
/* In place of resuming: ends it with this error, and nothing stored. */
void submission_abandon(struct submission *submission, const struct error *error);
