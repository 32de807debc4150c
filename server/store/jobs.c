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

/* What one transaction spends on dependents, at most. */
enum {
    SETTLED_INPUTS = 1000,
    SETTLING_MS = 50
};

static const char *const status_names[] = {"queued", "running",   "succeeded",
                                           "failed", "cancelled", "deleted"};

static const bool may_change[JOB_ABSENT + 1][JOB_ABSENT + 1] = {
    [JOB_ABSENT] = {[JOB_QUEUED] = true},
    [JOB_QUEUED] = {[JOB_RUNNING] = true, [JOB_FAILED] = true, [JOB_CANCELLED] = true},
    [JOB_RUNNING] =
        {[JOB_QUEUED] = true, [JOB_SUCCEEDED] = true, [JOB_FAILED] = true, [JOB_CANCELLED] = true},
    [JOB_SUCCEEDED] = {[JOB_ABSENT] = true},
    [JOB_FAILED] = {[JOB_ABSENT] = true},
    [JOB_CANCELLED] = {[JOB_ABSENT] = true},
};

const char *job_status_name(enum job_status status)
{
    return status_names[status];
}

enum job_status job_status_parse(const char *name)
{
    enum job_status status = JOB_QUEUED;
    while (status < JOB_ABSENT && !(name && strcmp(name, status_names[status]) == 0))
        status++;
    return status;
}

/* Fills in `from` and `kind`, and gives the job's age. */
static double look_up(struct db *db, struct job_change *change)
{
    sqlite3_stmt *row =
        db_query(db, "SELECT status, kind, created_at FROM jobs WHERE id = ?", db_int(change->id));
    change->from = JOB_ABSENT;
    if (!db_next(db, row))
        return 0;
    const char *kind = db_text_at(row, 1);
    double age_ms = (double)(clock_wall_us() - db_int_at(row, 2)) / 1e3;
    change->from = job_status_parse(db_text_at(row, 0));
    change->kind = kind ? kind_find(kind) : NULL;
    db_done(row);
    return MAX(age_ms, 0);
}

enum job_status jobs_status(struct db *db, int64_t id)
{
    struct job_change change = {.id = id};
    look_up(db, &change);
    return change.from;
}

#define UPDATE_JOB(assignments) "UPDATE jobs SET " assignments ", status = :status WHERE id = :id"

/*
 * The one way in which a job's state changes. If the change is legal, this runs `statement` with
 * its :id and :status, notes the change, and returns the job's id; else 0. A new job has a kind
 * and no id yet.
 */
static int64_t change_state(struct db *db, struct job_change change, sqlite3_stmt *statement)
{
    bool is_new = change.kind != NULL;
    double age_ms = is_new ? 0 : look_up(db, &change);
    if ((change.from == JOB_ABSENT) != is_new || !may_change[change.from][change.to])
        return 0;
    db_bind(db, statement, ":id", db_int(change.id));
    db_bind(db, statement, ":status", db_text(status_names[change.to]));
    db_finish(db, statement);
    if (is_new)
        change.id = sqlite3_last_insert_rowid(db->handle);
    change.total_ms = change.batch_size ? age_ms : 0;
    bytes_append(&db->changes, &change, sizeof change);
    if (job_status_has_ended(change.to) && change.to != JOB_ABSENT)
        endings_add(db, change.id);
    return change.id;
}

int64_t jobs_insert(struct db *db, const struct new_job *job)
{
    return change_state(
        db, (struct job_change){.kind = job->kind, .from = JOB_ABSENT, .to = JOB_QUEUED},
        db_query(db,
                 "INSERT INTO jobs (kind, label, priority, device, waiting_for, company, split_ms,"
                 " timeout_s, created_at, request, status)"
                 " VALUES (?, ?, ?, ?, 0, ?, ?, ?, ?, ?, :status)",
                 db_text(job->kind->name), db_text(job->label), db_int(job->priority),
                 db_text(job->device), db_int(job->company), db_real(job->split_ms),
                 db_real(job->timeout_s), db_int(clock_wall_us()), db_text(job->request)));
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

void jobs_start(struct db *db, int64_t id, const struct device_info *device)
{
    if (!db_ok(db))
        return;
    change_state(db, (struct job_change){.id = id, .to = JOB_RUNNING},
                 db_query(db,
                          UPDATE_JOB("attempts = attempts + 1, started_at = max(?, created_at),"
                                     " device_name = ?, device_type = ?"),
                          db_int(clock_wall_us()), db_text(device->name),
                          db_text(device_type_name(device))));
    blame_if_refused(db, id);
}

void jobs_requeue(struct db *db, int64_t id, enum job_company company)
{
    change_state(db, (struct job_change){.id = id, .to = JOB_QUEUED},
                 db_query(db,
                          UPDATE_JOB("started_at = NULL, device_name = NULL, device_type = NULL,"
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
    if (!db_integer(db, "SELECT 1 FROM job_inputs WHERE job_id = ?", db_int(id)))
        return; /* most small jobs have none, and asking costs far less than deleting */
    db_run(db, "DELETE FROM job_inputs WHERE job_id = ?", db_int(id));
    db->dropped_references = true;
}

/* Without an error, it cancels the job. */
void jobs_fail(struct db *db, int64_t id, const struct error *error)
{
    struct job_change change = {.id = id, .to = error ? JOB_FAILED : JOB_CANCELLED};
    struct bytes json = {0};
    if (error)
        json_put_error(&json, error);
    bytes_check(&json, &db->error);
    sqlite3_stmt *update = db_query(
        db, UPDATE_JOB("error = ?, finished_at = max(?, coalesce(started_at, created_at))"),
        db_text(json.data), db_int(clock_wall_us()));
    if (change_state(db, change, update))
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
    listed_make_rows(db, array->job_id);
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
    listed_make_rows(db, source);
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

static bool record_outcome(struct db *db, int64_t id, const struct job_ending *ending,
                           int64_t listed)
{
    const struct outcome *outcome = ending->outcome;
    const struct run_timings *timings = &outcome->timings;
    const char *json = outcome->json.data;
    char runs[160];
    if (outcome->runs > 1)
        snprintf(runs, sizeof runs, "{\"count\":%u,\"min\":%.6f,\"mean\":%.6f,\"max\":%.6f}",
                 outcome->runs, outcome->run_min, timings->compute, outcome->run_max);
    struct job_change change = {.id = id,
                                .to = outcome->code ? JOB_FAILED : JOB_SUCCEEDED,
                                .batch_size = MAX(outcome->batch_size, 1),
                                .compute_ms = timings->compute};
    sqlite3_stmt *update = db_query(
        db,
        UPDATE_JOB("result = ?, error = ?, finished_at = max(?, started_at), device_name = ?,"
                   " device_type = ?, algorithm = nullif(?, ''), batch_size = ?, input_rows = ?,"
                   " build_ms = ?, upload_ms = ?, compute_ms = ?, download_ms = ?, runs_ms = ?,"
                   " shares = ?, steps = nullif(?, ''), size = nullif(?, 0), listed_bytes = ?"),
        db_text(outcome->code ? NULL : json), db_text(outcome->code ? json : NULL),
        db_int(clock_wall_us()), db_text(ending->device->name),
        db_text(device_type_name(ending->device)), db_text(outcome->algorithm),
        db_int(change.batch_size), db_int(outcome->input_rows), db_real(timings->build),
        db_real(timings->upload), db_real(timings->compute), db_real(timings->download),
        db_text(outcome->runs > 1 ? runs : NULL), db_text(ending->shares), db_text(outcome->steps),
        db_real(outcome->size), db_id(listed));
    return change_state(db, change, update);
}

bool jobs_end(struct db *db, int64_t id, const struct job_ending *ending)
{
    const struct outcome *outcome = ending->outcome;
    int64_t listed = outcome->code ? 0 : (int64_t)listed_bytes(outcome);
    if (!db_ok(db) || !record_outcome(db, id, ending, listed))
        return false;
    for (uint32_t i = 0; !listed && i < outcome->output_count; i++) {
        const struct named_column *output = &outcome->outputs[i];
        columns_insert(db, 0, id, output->name, &output->info, output->image.data);
    }
    drop_inputs(db, id);
    blame_if_refused(db, id);
    return true;
}

bool jobs_delete(struct db *db, int64_t id, struct error *error)
{
    if (endings_is_awaited(db, id) && job_status_has_ended(jobs_status(db, id)))
        return error_set(error, ERROR_OVERLOADED,
                         "job %" PRId64 " is still being passed on to the jobs that wait for it; "
                         "try again",
                         id);
    if (change_state(db, (struct job_change){.id = id, .to = JOB_ABSENT},
                     db_query(db, "DELETE FROM jobs WHERE id = :id"))) {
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
