#include "store/ready.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/task_job.h"
#include "store/internal.h"

#define SELECT_READY(condition)                                                     \
    "SELECT id, priority, company, split_ms, timeout_s, attempts, device FROM jobs" \
    " INDEXED BY jobs_ready WHERE status = 'queued' AND waiting_for = 0 " condition \
    " ORDER BY device, company, priority DESC, id"

bool ready_advance(struct db *db, struct ready_line line, struct ready_job *job)
{
    sqlite3_stmt *row = line.rows;
    if (!db_next(db, row))
        return false;
    const char *device = db_text_at(row, 6);
    struct ready_job found = {.id = db_int_at(row, 0),
                              .priority = db_int_at(row, 1),
                              .company = db_int_at(row, 2),
                              .split_ms = db_real_at(row, 3),
                              .timeout_s = db_real_at(row, 4),
                              .attempts = db_int_at(row, 5)};
    snprintf(found.device, sizeof found.device, "%s", device ? device : "");
    *job = found; /* only now, since the query's argument may be job->device */
    return true;
}

void ready_close(struct ready_line line)
{
    db_done(line.rows);
}

/* With > on a pair of values, SQLite would step through all of the last line. */
bool ready_next_line(struct db *db, const struct ready_job *after, struct ready_job *job)
{
    struct ready_line lines = {db_query(db, SELECT_READY("AND (device, company) >= (?, ?)"),
                                        db_text(after ? after->device : ""),
                                        db_int(after ? after->company + 1 : 0))};
    bool found = ready_advance(db, lines, job);
    ready_close(lines);
    return found;
}

struct ready_line ready_open(struct db *db, const struct ready_job *member)
{
    return (struct ready_line){db_query(db, SELECT_READY("AND device = ? AND company = ?"),
                                        db_text(member->device), db_int(member->company))};
}

enum job_company ready_company(const struct job *job)
{
    if (job_may_join_batch(job))
        return job->is_slow ? COMPANY_SLOW_BATCH : COMPANY_BATCH;
    return job_is_short(job) ? COMPANY_SHORT : COMPANY_LONG;
}

void ready_forget_attempt(struct db *db, int64_t id)
{
    db_run(db, "UPDATE jobs SET attempts = attempts - 1 WHERE id = ? AND status = 'running'",
           db_int(id));
}

uint64_t ready_bytes_among(struct db *db, int64_t id, const uint64_t *files, size_t count)
{
    uint64_t bytes = 0;
    sqlite3_stmt *rows =
        db_query(db,
                 "SELECT file, bytes FROM job_inputs JOIN columns ON id = column_id"
                 " WHERE job_inputs.job_id = ?1 AND file != 0"
                 " UNION ALL SELECT segment.file, segment.bytes FROM job_inputs"
                 " CROSS JOIN columns AS prefix ON prefix.id = column_id"
                 " CROSS JOIN columns AS segment ON segment.series = prefix.series"
                 " WHERE job_inputs.job_id = ?1 AND segment.first_row < prefix.rows",
                 db_int(id));
    while (db_next(db, rows)) {
        size_t at = 0;
        while (at < count && files[at] != (uint64_t)db_int_at(rows, 0))
            at++;
        bytes += at < count ? db_int_at(rows, 1) : 0;
    }
    return bytes;
}

/* Most small jobs have none, and asking costs far less than reading or deleting them. */
bool ready_any_inputs(struct db *db, int64_t first, int64_t last)
{
    return db_integer(db, "SELECT 1 FROM job_inputs WHERE job_id BETWEEN ? AND ?", db_int(first),
                      db_int(last));
}

static struct span copy_span(struct db *db, sqlite3_stmt *row, int index)
{
    const void *data = sqlite3_column_blob(row, index);
    size_t length = sqlite3_column_bytes(row, index);
    char *copy = length ? malloc(length) : NULL;
    if (length && !(data && copy)) {
        free(copy);
        error_memory(&db->error);
        return (struct span){0};
    }
    return (struct span){copy ? memcpy(copy, data, length) : NULL, length};
}

/* Takes the row's image, and over `name`. */
static void load_column(struct db *db, sqlite3_stmt *row, char *name, struct task_job *job)
{
    struct named_column *grown = reallocarray(job->inputs, job->input_count + 1, sizeof *grown);
    if (grown)
        job->inputs = grown;
    if (!grown || !name) {
        free(name);
        error_memory(&db->error);
        return;
    }
    grown[job->input_count++] = (struct named_column){
        .info = columns_read_info(db, row),
        .name = name,
        .image = copy_span(db, row, COLUMN_INFO_FIELD_COUNT),
    };
}

static void load_segments(struct db *db, sqlite3_stmt *row, struct task_job *job)
{
    struct column_info info = columns_read_info(db, row);
    if (!info.series)
        return;
    sqlite3_stmt *segments = columns_query_segments(db, &info, 0);
    while (db_next(db, segments))
        load_column(db, segments, strdup(SEGMENT_NAME), job);
}

/* A plan needs only the inputs' descriptions. */
static void load_job(struct db *db, int64_t id, bool with_contents, struct task_job *job)
{
    *job = (struct task_job){id};
    sqlite3_stmt *row = db_query(db, "SELECT request FROM jobs WHERE id = ?", db_int(id));
    if (db_next(db, row))
        job->request = copy_span(db, row, 0);
    db_done(row);
    if (!ready_any_inputs(db, id, id))
        return;
    row = db_query(db,
                   "SELECT " COLUMN_INFO_FIELDS ", iif(?, image, NULL), field FROM job_inputs"
                   " JOIN columns ON id = column_id WHERE job_inputs.job_id = ?"
                   " AND field NOT GLOB '" HELD_SEGMENT_MARK "*'"
                   " ORDER BY column_id", /* which is a table's order */
                   db_int(with_contents), db_int(id));
    while (db_next(db, row)) {
        load_column(db, row, db_copy_at(db, row, COLUMN_INFO_FIELD_COUNT + 1), job);
        if (with_contents)
            load_segments(db, row, job);
    }
}

void ready_load(struct db *db, int64_t id, struct task_job *job)
{
    load_job(db, id, true, job);
}

void ready_unload(struct task_job *job)
{
    for (uint32_t i = 0; i < job->input_count; i++) {
        free((char *)job->inputs[i].name);
        free((char *)job->inputs[i].image.data);
    }
    free(job->inputs);
    free((char *)job->request.data);
}

void ready_plan(struct db *db, int64_t id)
{
    if (db_integer(db, "SELECT waiting_for FROM jobs WHERE id = ?", db_int(id)) > 0)
        return;
    struct task_job task_job;
    struct parsed_job parsed = {0};
    struct error ignored;
    load_job(db, id, false, &task_job);
    if (db_ok(db) && task_job_parse(&parsed, &task_job, NULL, &ignored))
        db_run(db, "UPDATE jobs SET company = ?, split_ms = ? WHERE id = ?",
               db_int(ready_company(&parsed.job)), db_real(job_split_ms(&parsed.job)), db_int(id));
    task_job_free(&parsed);
    ready_unload(&task_job);
}
