/*
 * No one write, and no one job, may hold up the rest. A transaction that fails is tried again:
 *
 *   - If the database refused a statement, without the write that made it, which gets the error;
 *     or, if the statement started or ended a job, with that job failed.
 *   - Otherwise the disk is taken to be full, so with the reserve given up and without new work.
 *   - If even that fails, without the hooks, whose finished jobs may be what does not fit. Those
 *     wait, and users can still cancel and delete to make room for them.
 */
#include "store/writer.h"

#include <math.h>
#include <semaphore.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "store/history.h"
#include "store/internal.h"

enum {
    RETRY_MS = 500
};

enum transaction_scope {
    SCOPE_ALL,
    SCOPE_OLD_WORK,
    SCOPE_OLD_WRITES
};

struct writer {
    struct store *store;
    struct writer_hooks hooks;
    pthread_t thread;
    double next_turn; /* when the hooks want a transaction */
    bool has_written; /* in the last one */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t posted;
    struct write *first, **last;
    bool woken, stopping;
    struct error failure;
};

static bool apply_undoably(struct write *write, struct db *db)
{
    size_t changes = db->changes.length, doomed = db->doomed_files.length;
    db_run(db, "SAVEPOINT write");
    bool ok = write->apply(write, db);
    if (!ok) {
        db_run(db, "ROLLBACK TO write");
        bytes_resize(&db->changes, changes);
        bytes_resize(&db->doomed_files, doomed);
    }
    db_run(db, "RELEASE write");
    return ok;
}

static void apply_one(struct writer *writer, struct write *write, enum transaction_scope scope)
{
    struct db *db = writer->store->writer;
    write->ok = false;
    if (write->was_refused || !db_ok(db))
        return;
    if (write->is_new_work &&
        (scope != SCOPE_ALL || !store_check_room(writer->store, &write->error)))
        return;
    write->ok = write->is_certain ? write->apply(write, db) : apply_undoably(write, db);
    if (write->is_certain && !write->ok)
        store_fail(db, &write->error);
    if (db_has_refused(db)) {
        write->was_refused = true;
        write->error = db->error;
    }
}

static void discard_doomed_files(struct store *store)
{
    const struct bytes *doomed = &store->writer->doomed_files;
    for (size_t i = 0; i < doomed->length / sizeof(uint64_t); i++)
        column_remove_file(&store->columns, ((const uint64_t *)doomed->data)[i]);
}

static const struct job_change *changes_of(const struct db *db)
{
    return (const struct job_change *)db->changes.data;
}

static size_t change_count(const struct db *db)
{
    return db->changes.length / sizeof(struct job_change);
}

static bool try_once(struct writer *writer, struct write *writes, enum transaction_scope scope,
                     struct error *error)
{
    struct db *db = writer->store->writer;
    db_run(db, "BEGIN IMMEDIATE");
    for (struct write *write = writes; write; write = write->next)
        apply_one(writer, write, scope);
    jobs_fail_refused(db); /* only now, as the writes may be what makes them */
    if (scope != SCOPE_OLD_WRITES)
        writer->hooks.before_commit(writer->hooks.context, db);
    columns_collect(db);
    history_add_endings(db);
    bool has_backlog = endings_first(db);
    if (bytes_check(&db->changes, &db->error) && bytes_check(&db->doomed_files, &db->error))
        db_run(db, "COMMIT");

    bool ok = db_check(db, error);
    db_clear(db);
    writer->has_written = db_has_written(db);
    if (ok)
        discard_doomed_files(writer->store);
    else
        bytes_free(&db->changes);
    bytes_free(&db->doomed_files);
    writer->next_turn =
        writer->hooks.after_commit(writer->hooks.context, ok, changes_of(db), change_count(db));
    if (has_backlog)
        writer->next_turn = 0;
    for (struct write *write = writes; write && !ok; write = write->next) {
        write->ok = false;
        if (!write->was_refused)
            write->error = *error;
    }
    return ok;
}

/* A number that grows with each write or job that is blamed. */
static size_t measure_blame(const struct db *db, const struct write *writes)
{
    size_t blame = db->refused_jobs.length;
    for (const struct write *write = writes; write; write = write->next)
        blame += write->was_refused;
    return blame;
}

static bool transact(struct writer *writer, struct write *writes, enum transaction_scope scope,
                     struct error *error)
{
    const struct db *db = writer->store->writer;
    for (;;) {
        size_t blame = measure_blame(db, writes);
        if (try_once(writer, writes, scope, error))
            return true;
        if (measure_blame(db, writes) == blame)
            return false;
        log_error("%s", error->message);
    }
}

static void note_health(struct writer *writer, const struct error *failure)
{
    pthread_mutex_lock(&writer->lock);
    if (failure && !writer->failure.code)
        log_error("%s", failure->message);
    writer->failure.code = ERROR_NONE;
    if (failure)
        writer->failure = *failure;
    pthread_mutex_unlock(&writer->lock);
}

/* A commit with nothing to write succeeds on any disk. */
static bool shows_health(struct writer *writer)
{
    struct error ignored;
    return writer->has_written || writer_check(writer, &ignored) ||
           store_check_room(writer->store, &ignored);
}

static void commit(struct writer *writer, struct write *writes)
{
    struct db *db = writer->store->writer;
    struct error error;
    bool ok = transact(writer, writes, SCOPE_ALL, &error);
    if (!ok) {
        log_warning("a commit failed, and is tried again without new work: %s", error.message);
        store_release_reserve(writer->store);
        ok = transact(writer, writes, SCOPE_OLD_WORK, &error);
    }
    if (!ok || shows_health(writer))
        note_health(writer, ok ? NULL : &error);
    else
        writer->next_turn = MIN(writer->next_turn, clock_ms() + RETRY_MS);
    if (!ok && writes)
        transact(writer, writes, SCOPE_OLD_WRITES, &error);
    if (!ok)
        writer->next_turn = clock_ms() + RETRY_MS;
    bytes_free(&db->refused_jobs);
    for (struct write *write = writes, *next; write; write = next) {
        next = write->next;
        write->done(write);
    }
    writer->hooks.announce(writer->hooks.context, changes_of(db), change_count(db));
    bytes_free(&db->changes);
}

static void *serve(void *argument)
{
    struct writer *writer = argument;
    pthread_mutex_lock(&writer->lock);
    while (writer->first || !writer->stopping) {
        if (!writer->first && !writer->woken && clock_ms() < writer->next_turn) {
            thread_wait_until(&writer->posted, &writer->lock, writer->next_turn);
            continue;
        }
        struct write *writes = writer->first;
        writer->first = NULL;
        writer->last = &writer->first;
        writer->woken = false;
        pthread_mutex_unlock(&writer->lock);
        commit(writer, writes);
        pthread_mutex_lock(&writer->lock);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

struct writer *writer_start(struct store *store, const struct writer_hooks *hooks,
                            struct error *error)
{
    struct writer *writer = malloc(sizeof *writer);
    if (!writer) {
        error_memory(error);
        return NULL;
    }
    *writer = (struct writer){
        .store = store,
        .hooks = *hooks,
        .next_turn = INFINITY,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .posted = PTHREAD_COND_INITIALIZER,
        .last = &writer->first,
    };
    if (thread_start(&writer->thread, "writer", serve, writer, error))
        return writer;
    free(writer);
    return NULL;
}

void writer_stop(struct writer *writer)
{
    if (!writer)
        return;
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    pthread_cond_signal(&writer->posted);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    jobs_requeue_running(writer->store->writer); /* if this fails, the next start does it */
    free(writer);
}

void writer_post(struct writer *writer, struct write *write)
{
    write->next = NULL;
    pthread_mutex_lock(&writer->lock);
    *writer->last = write;
    writer->last = &write->next;
    pthread_cond_signal(&writer->posted);
    pthread_mutex_unlock(&writer->lock);
}

struct awaited {
    struct write write;
    writer_change *change;
    void *context;
    sem_t completed;
};

static bool apply_awaited(struct write *write, struct db *db)
{
    struct awaited *awaited = CONTAINER_OF(write, struct awaited, write);
    return awaited->change(db, awaited->context, &write->error);
}

static void complete_awaited(struct write *write)
{
    sem_post(&CONTAINER_OF(write, struct awaited, write)->completed);
}

bool writer_run(struct writer *writer, writer_change *change, void *context, bool is_new_work,
                struct error *error)
{
    struct awaited awaited = {
        .write = {.apply = apply_awaited, .done = complete_awaited, .is_new_work = is_new_work},
        .change = change,
        .context = context,
    };
    sem_init(&awaited.completed, 0, 0);
    writer_post(writer, &awaited.write);
    while (sem_wait(&awaited.completed) != 0)
        continue;
    sem_destroy(&awaited.completed);
    if (!awaited.write.ok)
        *error = awaited.write.error;
    return awaited.write.ok;
}

void writer_wake(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->woken = true;
    pthread_cond_signal(&writer->posted);
    pthread_mutex_unlock(&writer->lock);
}

bool writer_check(struct writer *writer, struct error *error)
{
    pthread_mutex_lock(&writer->lock);
    bool ok = !writer->failure.code;
    if (!ok)
        *error = writer->failure;
    pthread_mutex_unlock(&writer->lock);
    return ok;
}
