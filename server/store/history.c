/*
 * A commit reads back the jobs that it ended, whose pages it has just written, and adds them up in
 * memory. So it changes one row of `history` for each kind and device, however many jobs it has.
 */
#include "store/history.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "store/internal.h"
#include "store/jobs.h"

#define SECOND_US INT64_C(1000000)
#define MINUTE_US (60 * SECOND_US)
#define HOUR_US (60 * MINUTE_US)
#define KEPT_MINUTES_US (48 * HOUR_US)

#define SUMS                                                                              \
    "sum(succeeded), sum(failed), sum(cancelled), sum(queue_ms), max(longest_queue_ms), " \
    "sum(device_ms)"
#define OR_ADD                                                                              \
    " ON CONFLICT DO UPDATE SET succeeded = succeeded + excluded.succeeded,"                \
    " failed = failed + excluded.failed, cancelled = cancelled + excluded.cancelled,"       \
    " queue_ms = queue_ms + excluded.queue_ms, device_ms = device_ms + excluded.device_ms," \
    " longest_queue_ms = max(longest_queue_ms, excluded.longest_queue_ms)"
#define IN_PERIOD " FROM history WHERE seconds IN (60, 3600) AND start >= ?1 AND start < ?2"

enum {
    OPEN_ROWS = 16
};

/* A row of `history` that is yet to be written. */
struct history_row {
    int64_t start;
    char *kind, *device;
    struct history_sums sums;
};

struct history_rows {
    size_t count;
    struct history_row rows[OPEN_ROWS];
};

static void add_sums(struct history_sums *sums, struct history_sums more)
{
    sums->succeeded += more.succeeded;
    sums->failed += more.failed;
    sums->cancelled += more.cancelled;
    sums->queue_ms += more.queue_ms;
    sums->longest_queue_ms = MAX(sums->longest_queue_ms, more.longest_queue_ms);
    sums->device_ms += more.device_ms;
}

static void write_rows(struct db *db, struct history_rows *open)
{
    for (struct history_row *row = open->rows; row < open->rows + open->count; row++) {
        const struct history_sums *sums = &row->sums;
        db_run(db, "INSERT INTO history VALUES (60, ?, ?, ?, ?, ?, ?, ?, ?, ?)" OR_ADD,
               db_int(row->start), db_text(row->kind), db_text(row->device),
               db_int(sums->succeeded), db_int(sums->failed), db_int(sums->cancelled),
               db_real(sums->queue_ms), db_real(sums->longest_queue_ms), db_real(sums->device_ms));
        free(row->kind);
        free(row->device);
    }
    open->count = 0;
}

/* For a job's row as add_jobs selects it. NULL if memory has run out. */
static struct history_sums *sums_for(struct db *db, struct history_rows *open, sqlite3_stmt *job)
{
    const char *kind = db_text_at(job, 0), *device = db_text_at(job, 1);
    int64_t start = db_int_at(job, 2) / MINUTE_US * MINUTE_US;
    if (!kind || !device)
        return NULL;
    for (struct history_row *row = open->rows; row < open->rows + open->count; row++) {
        if (row->start == start && strcmp(row->kind, kind) == 0 && strcmp(row->device, device) == 0)
            return &row->sums;
    }
    if (open->count == OPEN_ROWS)
        write_rows(db, open);
    struct history_row *row = &open->rows[open->count++];
    *row = (struct history_row){.start = start, .kind = strdup(kind), .device = strdup(device)};
    return row->kind && row->device ? &row->sums : NULL;
}

static void add_jobs(struct db *db, struct history_rows *open, int64_t first, int64_t last)
{
    sqlite3_stmt *job = db_query(
        db,
        "SELECT kind, coalesce(device_name, ''), finished_at, status,"
        " (coalesce(started_at, finished_at) - created_at) / 1e3,"
        " compute_ms * iif(runs_ms IS NULL, 1, json_extract(runs_ms, '$.count')) / batch_size"
        " FROM jobs WHERE id BETWEEN ? AND ? AND finished_at IS NOT NULL",
        db_int(first), db_int(last));
    while (db_next(db, job)) {
        struct history_sums *sums = sums_for(db, open, job);
        if (!sums) {
            error_memory(&db->error);
            break;
        }
        enum job_status status = job_status_parse(db_text_at(job, 3));
        add_sums(sums, (struct history_sums){.succeeded = status == JOB_SUCCEEDED,
                                             .failed = status == JOB_FAILED,
                                             .cancelled = status == JOB_CANCELLED,
                                             .queue_ms = db_real_at(job, 4),
                                             .longest_queue_ms = db_real_at(job, 4),
                                             .device_ms = db_real_at(job, 5)});
    }
    db_done(job);
}

static void merge_old_minutes(struct db *db)
{
    int64_t end = (clock_wall_us() - KEPT_MINUTES_US) / HOUR_US * HOUR_US;
    if (!db_integer(db, "SELECT 1 FROM history WHERE seconds = 60 AND start < ?", db_int(end)))
        return;
    db_run(db,
           "INSERT INTO history SELECT 3600, start / ?2 * ?2, kind, device_name, " SUMS
           " FROM history WHERE seconds = 60 AND start < ?1 GROUP BY 2, 3, 4" OR_ADD,
           db_int(end), db_int(HOUR_US));
    db_run(db, "DELETE FROM history WHERE seconds = 60 AND start < ?", db_int(end));
}

void history_add_endings(struct db *db)
{
    const struct job_change *changes = (const struct job_change *)db->changes.data;
    struct history_rows open = {0};
    int64_t first = 0, last = -1; /* a run of ids, as a batch has */
    for (size_t i = 0; i < db->changes.length / sizeof *changes; i++) {
        if (!job_status_has_ended(changes[i].to) || changes[i].to == JOB_ABSENT)
            continue;
        if (changes[i].id != last + 1) {
            if (first)
                add_jobs(db, &open, first, last);
            first = changes[i].id;
        }
        last = changes[i].id;
    }
    if (first) {
        add_jobs(db, &open, first, last);
        merge_old_minutes(db);
    }
    write_rows(db, &open);
}

/* SUMS come first in the row. */
static struct history_sums read_sums(sqlite3_stmt *row)
{
    return (struct history_sums){
        .succeeded = db_int_at(row, 0),
        .failed = db_int_at(row, 1),
        .cancelled = db_int_at(row, 2),
        .queue_ms = db_real_at(row, 3),
        .longest_queue_ms = db_real_at(row, 4),
        .device_ms = db_real_at(row, 5),
    };
}

static int64_t end_of(const struct history_period *period)
{
    return period->start + period->step_us * (int64_t)period->count;
}

void history_by_step(struct db *db, const struct history_period *period, struct history_sums *steps)
{
    /* Grouped as the rows are stored, so that nothing is sorted. */
    sqlite3_stmt *row = db_query(db, "SELECT " SUMS ", start" IN_PERIOD " GROUP BY seconds, start",
                                 db_int(period->start), db_int(end_of(period)));
    while (db_next(db, row))
        add_sums(&steps[(db_int_at(row, 6) - period->start) / period->step_us], read_sums(row));
}

void history_by_kind(struct db *db, const struct history_period *period, history_visitor *visit,
                     void *context)
{
    sqlite3_stmt *row = db_query(db,
                                 "SELECT " SUMS ", kind, nullif(device_name, '')" IN_PERIOD
                                 " GROUP BY kind, device_name ORDER BY sum(device_ms) DESC, kind",
                                 db_int(period->start), db_int(end_of(period)));
    while (db_next(db, row)) {
        struct history_sums sums = read_sums(row);
        const char *kind = db_text_at(row, 6), *device = db_text_at(row, 7);
        if (sqlite3_errcode(db->handle) == SQLITE_NOMEM)
            error_memory(&db->error);
        else
            visit(context, kind, device, &sums);
    }
}
