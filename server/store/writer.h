/* The one thread that changes the database. Whatever waits when it looks goes in one commit. */
#pragma once

#include "store/jobs.h"
#include "store/store.h"

struct write {
    /*
     * Changes the database and nothing else, since it may be undone and tried again. False undoes
     * this write alone. It need not check the database's own errors.
     */
    bool (*apply)(struct write *write, struct db *db);
    /* Called once, on the writer's thread, after the commit or the failure. Must not block. */
    void (*done)(struct write *write);
    bool is_new_work; /* refused while the disk is full */
    bool is_certain;  /* `apply` will be true, which saves copying the pages that it touches */
    bool ok;
    struct error error;

    /* Not for callers. */
    bool was_refused; /* by the database, so it is left out of further tries */
    struct write *next;
};

/* How the scheduler takes part in every transaction. */
struct writer_hooks {
    void *context;
    void (*before_commit)(void *context, struct db *db);
    /*
     * Follows every transaction, also one that had no room for before_commit. Returns when, by
     * clock_ms, it wants the next, or INFINITY.
     */
    double (*after_commit)(void *context, bool committed, const struct job_change *changes,
                           size_t count);
    /* Comes after the writes' `done`, so that those can start listening and miss nothing. */
    void (*announce)(void *context, const struct job_change *changes, size_t count);
};

struct writer;

struct writer *writer_start(struct store *store, const struct writer_hooks *hooks,
                            struct error *error);
/* Completes the writes that were posted, queues running jobs again, and frees the writer. */
void writer_stop(struct writer *writer);

void writer_post(struct writer *writer, struct write *write);
/* Makes one change, under the rules of write.apply, and waits for its commit. */
typedef bool writer_change(struct db *db, void *context, struct error *error);
bool writer_run(struct writer *writer, writer_change *change, void *context, bool is_new_work,
                struct error *error);
/* Asks for a transaction, for the hooks' sake. */
void writer_wake(struct writer *writer);
/* False, with the cause, if the last commit failed. Does not block. */
bool writer_check(struct writer *writer, struct error *error);
