#include "store/jobs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "codecs/json.h"
#include "store/arrays.h"
#include "store/internal.h"
#include "store/listed.h"
#include "store/ready.h"
#include "store/transitions.h"

/* What one transaction spends on dependents, at most. */
enum {
    SETTLED_INPUTS = 1000,
    SETTLING_MS = 50
};

enum {
    JOBS_AT_ONCE = 64 /* whose transitions are on the stack */
};

enum job_status jobs_status(struct db *db, int64_t id)
{
    sqlite3_stmt *row = db_query(db, "SELECT status FROM jobs WHERE id = ?", db_int(id));
    enum job_status status = db_next(db, row) ? job_status_parse(db_text_at(row, 0)) : JOB_ABSENT;
    db_done(row);
    return status;
}

/* False if that is not legal, or there is no such job. */
static bool change_state(struct db *db, int64_t id, enum job_status to, sqlite3_stmt *statement)
{
    struct transition transition = {.change = {.id = id, .to = to}};
    transitions_make(db, statement, &transition, 1);
    return transition.is_made;
}

int64_t jobs_insert(struct db *db, const struct new_job *job)
{
    db_run(
        db,
        "INSERT INTO jobs (kind, label, priority, device, waiting_for, company, split_ms,"
        " timeout_s, created_at, request, status) VALUES (?, ?, ?, ?, 0, ?, ?, ?, ?, ?, 'queued')",
        db_text(job->kind->name), db_text(job->label), db_int(job->priority), db_text(job->device),
        db_int(job->company), db_real(job->split_ms), db_real(job->timeout_s),
        db_int(clock_wall_us()), db_text(job->request));
    struct job_change change = {.id = sqlite3_last_insert_rowid(db->handle),
                                .kind = job->kind,
                                .from = JOB_ABSENT,
                                .to = JOB_QUEUED};
    bytes_append(&db->changes, &change, sizeof change);
    return change.id;
}

void jobs_set_request(struct db *db, int64_t id, const char *request)
{
    db_run(db, "UPDATE jobs SET request = ? WHERE id = ?", db_text(request), db_int(id));
}

struct refused_job {
    int64_t id;
    struct error cause;
};

/* For a transaction that was sound until it came to this job. None is blamed twice. */
static void blame_if_refused(struct db *db, int64_t id)
{
    if (!db_has_refused(db))
        return;
    const struct refused_job *jobs = (const struct refused_job *)db->refused_jobs.data;
    for (size_t i = 0; i < db->refused_jobs.length / sizeof *jobs; i++) {
        if (jobs[i].id == id)
            return;
    }
    bytes_append(&db->refused_jobs, &(struct refused_job){.id = id, .cause = db->error},
                 sizeof *jobs);
}

void jobs_start(struct db *db, const struct task *task, const struct device_info *device)
{
    for (size_t first = 0; first < task->job_count && db_ok(db); first += JOBS_AT_ONCE) {
        struct transition starts[JOBS_AT_ONCE];
        size_t count = MIN(task->job_count - first, JOBS_AT_ONCE);
        for (size_t i = 0; i < count; i++)
            starts[i] =
                (struct transition){.change = {.id = task->jobs[first + i].id, .to = JOB_RUNNING}};
        sqlite3_stmt *update = db_query(
            db,
            UPDATE_JOBS("attempts = attempts + 1, started_at = max(?, created_at),"
                        " device_name = ?, device_type = ?"),
            db_int(clock_wall_us()), db_text(device->name), db_text(device_type_name(device)));
        blame_if_refused(db, transitions_make(db, update, starts, count));
    }
}

void jobs_requeue(struct db *db, int64_t id, enum job_company company)
{
    change_state(db, id, JOB_QUEUED,
                 db_query(db,
                          UPDATE_JOBS("started_at = NULL, device_name = NULL, device_type = NULL,"
                                      " company = min(company, ?)"),
                          db_int(company)));
}

void jobs_requeue_running(struct db *db)
{
    db_run(db, "BEGIN IMMEDIATE");
    for (int64_t id; (id = db_integer(db, "SELECT id FROM jobs WHERE status = 'running'"));)
        jobs_requeue(db, id, COMPANY_BATCH);
    db_run(db, "COMMIT");
    bytes_free(&db->changes);
}

int64_t jobs_count_crash(struct db *db, int64_t id)
{
    db_run(db, "UPDATE jobs SET crashes = crashes + 1 WHERE id = ? AND status = 'running'",
           db_int(id));
    return db_integer(db, "SELECT crashes FROM jobs WHERE id = ?", db_int(id));
}

static void drop_inputs(struct db *db, int64_t id)
{
    if (db_run(db, "DELETE FROM job_inputs WHERE job_id = ?", db_int(id)))
        db->dropped_references = true;
}

/* Without an error, it cancels the job. */
void jobs_fail(struct db *db, int64_t id, const struct error *error)
{
    struct bytes json = {0};
    if (error)
        json_put_error(&json, error);
    bytes_check(&json, &db->error);
    sqlite3_stmt *update = db_query(
        db, UPDATE_JOBS("error = ?, finished_at = max(?, coalesce(started_at, created_at))"),
        db_text(json.data), db_int(clock_wall_us()));
    if (change_state(db, id, error ? JOB_FAILED : JOB_CANCELLED, update))
        drop_inputs(db, id);
    bytes_free(&json);
}

/* A step's input has a path such as steps[1].values, and its errors name the step first. */
static bool blame_input(struct error *error, const char *path)
{
    error_name_field(error, path);
    if (strncmp(path, "steps[", strlen("steps[")) == 0)
        error_prepend(error, "%.*s", (int)strcspn(path, "."), path);
    return false;
}

static void fail_for_source(struct db *db, int64_t id, const char *field, int64_t source)
{
    struct error error;
    error_fill(&error, ERROR_DEPENDENCY_FAILED, field,
               "%s comes from job %" PRId64 ", which did not succeed", field, source);
    jobs_fail(db, id, &error);
}

static void stop_waiting(struct db *db, int64_t id)
{
    db_run(db, "UPDATE jobs SET waiting_for = waiting_for - 1 WHERE id = ?", db_int(id));
    ready_plan(db, id);
}

/* A job can hold only a column that has a row. */
static bool resolve_to_hold(struct db *db, const char *ref, struct array *array,
                            struct error *error)
{
    if (!arrays_resolve_input(db, ref, array, error))
        return false;
    if (!array->is_listed)
        return true;
    arrays_give_rows(db, array->job_id);
    arrays_free(array);
    return arrays_resolve_input(db, ref, array, error);
}

/* Gives a waiting input the output of its source, which has ended, or fails the job. */
static void settle_input(struct db *db, int64_t id, const char *field, const char *ref)
{
    struct array array;
    struct error error;
    if (!resolve_to_hold(db, ref, &array, &error)) {
        blame_input(&error, field);
        jobs_fail(db, id, &error);
        return;
    }
    if (array.pending) {
        fail_for_source(db, id, field, array.job_id);
    } else {
        db_run(db,
               "UPDATE job_inputs SET column_id = ?, source_job = NULL, source_ref = NULL"
               " WHERE job_id = ? AND field = ?",
               db_int(array.columns[0].id), db_int(id), db_text(field));
        stop_waiting(db, id);
    }
    arrays_free(&array);
}

/* Holds each output of a job that has succeeded. */
static bool hold_outputs(struct db *db, int64_t id, const char *field, int64_t source,
                         struct error *error)
{
    arrays_give_rows(db, source);
    db_run(db,
           "INSERT INTO job_inputs (job_id, field, column_id)"
           " SELECT ?, ? || ':' || name, id FROM columns WHERE job_id = ?",
           db_int(id), db_text(field), db_int(source));
    if (db_integer(db, "SELECT 1 FROM columns WHERE job_id = ?", db_int(source)))
        return true;
    return error_at(error, ERROR_UNKNOWN_ARRAY, field,
                    "%s comes from job %" PRId64 ", which made no arrays", field, source);
}

/* As settle_input, for one that waits for all the outputs. */
static void settle_table(struct db *db, int64_t id, const char *field, int64_t source)
{
    struct error error;
    if (jobs_status(db, source) != JOB_SUCCEEDED) {
        fail_for_source(db, id, field, source);
    } else if (!hold_outputs(db, id, field, source, &error)) {
        jobs_fail(db, id, &error);
    } else {
        db_run(db, "DELETE FROM job_inputs WHERE job_id = ? AND field = ?", db_int(id),
               db_text(field));
        stop_waiting(db, id);
    }
}

static void settle_next_input(struct db *db, int64_t source)
{
    sqlite3_stmt *row =
        db_query(db, "SELECT job_id, field, source_ref FROM job_inputs WHERE source_job = ?",
                 db_int(source));
    if (!db_next(db, row))
        return;
    int64_t id = db_int_at(row, 0);
    bool is_table = sqlite3_column_type(row, 2) == SQLITE_NULL;
    char *field = db_copy_at(db, row, 1), *ref = db_copy_at(db, row, 2);
    db_done(row);
    if (field && is_table)
        settle_table(db, id, field, source);
    else if (field && ref)
        settle_input(db, id, field, ref);
    free(field);
    free(ref);
    blame_if_refused(db, id);
}

/* The sources take turns, so one with many dependents holds up no other's. */
void jobs_settle_dependents(struct db *db)
{
    double deadline = clock_ms() + SETTLING_MS;
    for (int settled = 0; settled < SETTLED_INPUTS && clock_ms() < deadline; settled++) {
        int64_t source = endings_first(db);
        if (!source)
            return;
        settle_next_input(db, source);
        endings_end_turn(db, source);
    }
}

bool jobs_add_input(struct db *db, int64_t id, const char *field, const char *ref,
                    struct error *error)
{
    struct array array;
    if (!resolve_to_hold(db, ref, &array, error))
        return blame_input(error, field);
    int64_t source = array.pending ? array.job_id : 0;
    int64_t column = array.pending ? 0 : array.columns[0].id;
    arrays_free(&array);
    if (jobs_status(db, id) != JOB_QUEUED)
        return true; /* an earlier input has failed it */
    if (source && job_status_has_ended(jobs_status(db, source))) {
        fail_for_source(db, id, field, source);
        return true;
    }
    db_run(db, "INSERT INTO job_inputs VALUES (?, ?, ?, ?, ?)", db_int(id), db_text(field),
           db_id(column), db_id(source), db_text(source ? ref : NULL));
    if (source)
        db_run(db, "UPDATE jobs SET waiting_for = waiting_for + 1 WHERE id = ?", db_int(id));
    return true;
}

bool jobs_list_table(struct db *db, const char *ref, struct table_listing *listing,
                     struct error *error)
{
    struct array array;
    if (!arrays_resolve(db, ref, &array, error))
        return false;
    listing->is_pending = array.pending;
    for (size_t i = 0; i < array.count && array.columns[i].name; i++)
        bytes_append(&listing->names, array.columns[i].name, strlen(array.columns[i].name) + 1);
    bool has_arrays = array.pending || array.count > 0;
    arrays_free(&array);
    return has_arrays || error_set(error, ERROR_UNKNOWN_ARRAY, "%.250s made no arrays", ref);
}

bool jobs_add_table(struct db *db, int64_t id, const char *field, const char *ref,
                    struct error *error)
{
    struct array array;
    if (!arrays_resolve(db, ref, &array, error))
        return blame_input(error, field);
    int64_t source = array.job_id;
    arrays_free(&array);
    if (jobs_status(db, id) != JOB_QUEUED)
        return true;
    db_run(db, "INSERT INTO job_inputs (job_id, field, source_job) VALUES (?, ?, ?)", db_int(id),
           db_text(field), db_int(source));
    db_run(db, "UPDATE jobs SET waiting_for = waiting_for + 1 WHERE id = ?", db_int(id));
    if (job_status_has_ended(jobs_status(db, source)))
        endings_add(db, source);
    return true;
}

void jobs_fail_refused(struct db *db)
{
    const struct refused_job *jobs = (const struct refused_job *)db->refused_jobs.data;
    for (size_t i = 0; i < db->refused_jobs.length / sizeof *jobs; i++) {
        struct error error = jobs[i].cause;
        error_prepend(&error, "this job cannot be recorded");
        jobs_fail(db, jobs[i].id, &error);
    }
}

void jobs_cancel(struct db *db, int64_t id)
{
    jobs_fail(db, id, NULL);
}

/* What UPDATE_ENDED is given of one job. */
struct ended_row {
    struct db_value values[14];
    char runs_ms[160];
    bool is_listed;
};

#define UPDATE_ENDED                                                                        \
    UPDATE_JOBS(                                                                            \
        "finished_at = max(?, started_at), device_name = ?, device_type = ?,"               \
        " result = given(id, 0), error = given(id, 1), algorithm = given(id, 2),"           \
        " batch_size = given(id, 3), input_rows = given(id, 4), build_ms = given(id, 5),"   \
        " upload_ms = given(id, 6), compute_ms = given(id, 7), download_ms = given(id, 8)," \
        " runs_ms = given(id, 9), shares = given(id, 10), steps = given(id, 11),"           \
        " size = nullif(given(id, 12), 0), listed_bytes = given(id, 13)")

static struct db_value text_or_null(const char *text)
{
    return db_text(text && text[0] ? text : NULL);
}

static struct transition plan_ending(const struct job_ending *ending, struct ended_row *row)
{
    const struct outcome *outcome = ending->outcome;
    const struct run_timings *timings = &outcome->timings;
    const char *json = outcome->json.data;
    int64_t listed = outcome->code ? 0 : (int64_t)listed_bytes(outcome);
    struct job_change change = {.id = ending->id,
                                .to = outcome->code ? JOB_FAILED : JOB_SUCCEEDED,
                                .batch_size = MAX(outcome->batch_size, 1),
                                .compute_ms = timings->compute};
    *row = (struct ended_row){
        .values = {db_text(outcome->code ? NULL : json), db_text(outcome->code ? json : NULL),
                   text_or_null(outcome->algorithm), db_int(change.batch_size),
                   db_int(outcome->input_rows), db_real(timings->build), db_real(timings->upload),
                   db_real(timings->compute), db_real(timings->download),
                   db_text(outcome->runs > 1 ? row->runs_ms : NULL), db_text(ending->shares),
                   text_or_null(outcome->steps), db_real(outcome->size), db_id(listed)},
        .is_listed = listed,
    };
    if (outcome->runs > 1)
        snprintf(row->runs_ms, sizeof row->runs_ms,
                 "{\"count\":%u,\"min\":%.6f,\"mean\":%.6f,\"max\":%.6f}", outcome->runs,
                 outcome->run_min, timings->compute, outcome->run_max);
    return (struct transition){.change = change, .values = row->values};
}

static void end_some(struct db *db, const struct device_info *device, struct job_ending *endings,
                     size_t count)
{
    struct ended_row rows[JOBS_AT_ONCE];
    struct transition ends[JOBS_AT_ONCE];
    int64_t lowest = INT64_MAX, highest = 0;
    for (size_t i = 0; i < count; i++) {
        ends[i] = plan_ending(&endings[i], &rows[i]);
        lowest = MIN(lowest, endings[i].id);
        highest = MAX(highest, endings[i].id);
    }
    bool have_inputs = ready_any_inputs(db, lowest, highest);
    sqlite3_stmt *update = db_query(db, UPDATE_ENDED, db_int(clock_wall_us()),
                                    db_text(device->name), db_text(device_type_name(device)));
    blame_if_refused(db, transitions_make(db, update, ends, count));

    for (size_t i = 0; i < count && db_ok(db); i++) {
        const struct outcome *outcome = endings[i].outcome;
        *endings[i].is_recorded = ends[i].is_made;
        if (!ends[i].is_made)
            continue;
        for (uint32_t k = 0; !rows[i].is_listed && k < outcome->output_count; k++) {
            const struct named_column *output = &outcome->outputs[k];
            columns_insert(db, 0, endings[i].id, output->name, &output->info, output->image.data);
        }
        if (have_inputs)
            drop_inputs(db, endings[i].id);
        blame_if_refused(db, endings[i].id);
    }
}

void jobs_end(struct db *db, const struct device_info *device, struct job_ending *endings,
              size_t count)
{
    for (size_t first = 0; first < count && db_ok(db); first += JOBS_AT_ONCE)
        end_some(db, device, endings + first, MIN(count - first, JOBS_AT_ONCE));
}

bool jobs_delete(struct db *db, int64_t id, struct error *error)
{
    if (endings_any_awaited(db, id, id) && job_status_has_ended(jobs_status(db, id)))
        return error_set(error, ERROR_OVERLOADED,
                         "job %" PRId64 " is still being passed on to the jobs that wait for it; "
                         "try again",
                         id);
    if (change_state(db, id, JOB_ABSENT, db_query(db, "DELETE FROM jobs" WHERE_LEGAL))) {
        db->dropped_references = true;
        return true;
    }
    if (jobs_status(db, id) == JOB_ABSENT)
        return jobs_not_found(id, error);
    return error_set(error, ERROR_CONFLICT,
                     "job %" PRId64 " has not ended; POST /jobs/%" PRId64 "/cancel first", id, id);
}

bool jobs_not_found(int64_t id, struct error *error)
{
    return error_set(error, ERROR_NOT_FOUND, "there is no job %" PRId64 "; GET /jobs lists them",
                     id);
}
