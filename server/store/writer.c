#include "store/writer.h"

#include <math.h>
#include <semaphore.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "store/internal.h"

enum {
    RETRY_MS = 500
};

struct writer {
    struct store *store;
    struct writer_hooks hooks;
    pthread_t thread;
    double next_turn; /* when the hooks want a transaction */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t posted;
    struct write *first, **last;
    bool woken, stopping;
    struct error failure;
};

static void apply_one(struct writer *writer, struct write *write, bool admits_new_work)
{
    struct db *db = writer->store->writer;
    size_t changes = db->changes.length, doomed = db->doomed_files.length;
    if (write->is_new_work &&
        !(admits_new_work && store_check_room(writer->store, &write->error))) {
        write->ok = false;
        return;
    }
    if (write->is_certain) {
        write->ok = write->apply(write, db);
        if (!write->ok)
            store_fail(db, &write->error);
        return;
    }
    db_run(db, "SAVEPOINT write");
    write->ok = write->apply(write, db);
    if (!write->ok) {
        db_run(db, "ROLLBACK TO write");
        bytes_resize(&db->changes, changes);
        bytes_resize(&db->doomed_files, doomed);
    }
    db_run(db, "RELEASE write");
}

static void discard_doomed_files(struct store *store)
{
    const struct bytes *doomed = &store->writer->doomed_files;
    for (size_t i = 0; i < doomed->length / sizeof(uint64_t); i++)
        store_discard_file(store, ((const uint64_t *)doomed->data)[i]);
}

static const struct job_change *changes_of(const struct db *db)
{
    return (const struct job_change *)db->changes.data;
}

static size_t change_count(const struct db *db)
{
    return db->changes.length / sizeof(struct job_change);
}

static bool transact(struct writer *writer, struct write *writes, bool admits_new_work,
                     struct error *error)
{
    struct db *db = writer->store->writer;
    db_run(db, "BEGIN IMMEDIATE");
    for (struct write *write = writes; write; write = write->next)
        apply_one(writer, write, admits_new_work);
    writer->hooks.before_commit(writer->hooks.context, db);
    columns_collect(db);
    if (bytes_check(&db->changes, &db->error) && bytes_check(&db->doomed_files, &db->error))
        db_run(db, "COMMIT");

    bool ok = db_check(db, error);
    db_clear(db);
    if (ok)
        discard_doomed_files(writer->store);
    else
        bytes_free(&db->changes);
    bytes_free(&db->doomed_files);
    writer->next_turn =
        writer->hooks.after_commit(writer->hooks.context, ok, changes_of(db), change_count(db));
    for (struct write *write = writes; write && !ok; write = write->next) {
        write->ok = false;
        write->error = *error;
    }
    return ok;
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

static void commit(struct writer *writer, struct write *writes)
{
    struct db *db = writer->store->writer;
    struct error error;
    bool ok = transact(writer, writes, true, &error);
    if (!ok) {
        log_warning("a commit failed, and is tried again without new work: %s", error.message);
        store_release_reserve(writer->store);
        ok = transact(writer, writes, false, &error);
    }
    note_health(writer, ok ? NULL : &error);
    if (!ok)
        writer->next_turn = clock_ms() + RETRY_MS;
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
    struct awaited awaited = {{apply_awaited, complete_awaited, is_new_work}, change, context};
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
