/*
 * The latest changes of jobs, numbered in the order of their commits. Writing overwrites the
 * oldest, so a slow reader costs nothing and delays nobody. The caller does the locking.
 */
#pragma once

#include "store/jobs.h"

enum {
    JOURNAL_ENTRIES = 1 << 17 /* two seconds of 20,000 jobs a second, at three changes a job */
};

struct journal_entry {
    int64_t job_id;
    const struct kind *kind;
    enum job_status status;
};

/* A position is the number of the last entry that its reader has seen. */
struct journal {
    uint64_t oldest, latest; /* the positions that can be read on from */
    struct journal_entry entries[JOURNAL_ENTRIES];
};

void journal_init(struct journal *journal);
void journal_append(struct journal *journal, const struct job_change *changes, size_t count);
/* Whether every entry after the position is still there. */
bool journal_holds(const struct journal *journal, uint64_t position);
/* Copies entries that follow a position that it holds, and returns how many. */
size_t journal_read(const struct journal *journal, uint64_t position, struct journal_entry *entries,
                    size_t capacity);
