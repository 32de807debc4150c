#include "store/transitions.h"

#include <string.h>

#include "base/clock.h"
#include "store/internal.h"

static const char *const status_names[] = {"queued", "running",   "succeeded",
                                           "failed", "cancelled", "deleted"};

static const bool is_legal[JOB_ABSENT + 1][JOB_ABSENT + 1] = {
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

/* Of jobs with consecutive ids, while their statement runs. */
struct transition_run {
    struct transition *first;
    int64_t now, last_seen;
};

static struct transition_run *run_of(sqlite3_context *call)
{
    return ((struct db *)sqlite3_user_data(call))->transition_run;
}

/* Each function's first argument is the job's id. */
static struct transition *transition_of(sqlite3_context *call, sqlite3_value **arguments)
{
    struct transition_run *run = run_of(call);
    run->last_seen = sqlite3_value_int64(arguments[0]);
    return run->first + (run->last_seen - run->first->change.id);
}

static void may_change(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    struct transition *transition = transition_of(call, arguments);
    struct job_change *change = &transition->change;
    const char *status = (const char *)sqlite3_value_text(arguments[1]);
    const char *kind = (const char *)sqlite3_value_text(arguments[2]);
    if (!status || !kind) {
        sqlite3_result_error_nomem(call);
        return;
    }
    int64_t age_us = run_of(call)->now - sqlite3_value_int64(arguments[3]);
    change->from = job_status_parse(status);
    change->kind = kind_find(kind);
    change->total_ms = change->batch_size ? (double)MAX(age_us, 0) / 1e3 : 0;
    transition->is_made = is_legal[change->from][change->to];
    sqlite3_result_int(call, transition->is_made);
}

static void new_status(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    db_return(call, &db_text(job_status_name(transition_of(call, arguments)->change.to)));
}

static void given(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    db_return(call, &transition_of(call, arguments)->values[sqlite3_value_int(arguments[1])]);
}

void transitions_define(struct db *db)
{
    db_define(db, "may_change", 4, may_change);
    db_define(db, "new_status", 1, new_status);
    db_define(db, "given", 2, given);
}

static int64_t make_run(struct db *db, sqlite3_stmt *statement, struct transition *first,
                        const struct transition *last)
{
    struct transition_run run = {
        .first = first, .now = clock_wall_us(), .last_seen = first->change.id};
    db_bind(db, statement, ":first", db_int(first->change.id));
    db_bind(db, statement, ":last", db_int(last->change.id));
    db->transition_run = &run;
    db_finish(db, statement);
    db->transition_run = NULL;

    bool may_be_awaited = job_status_has_ended(first->change.to) &&
                          endings_any_awaited(db, first->change.id, last->change.id);
    for (const struct transition *each = first; each <= last; each++) {
        if (each->is_made)
            bytes_append(&db->changes, &each->change, sizeof each->change);
        if (each->is_made && may_be_awaited && each->change.to != JOB_ABSENT)
            endings_add(db, each->change.id);
    }
    return run.last_seen;
}

int64_t transitions_make(struct db *db, sqlite3_stmt *statement, struct transition *transitions,
                         size_t count)
{
    int64_t last_seen = count ? transitions[0].change.id : 0;
    for (size_t first = 0, end; first < count && db_ok(db); first = end) {
        for (end = first + 1;
             end < count && transitions[end].change.id == transitions[end - 1].change.id + 1;)
            end++;
        last_seen = make_run(db, statement, &transitions[first], &transitions[end - 1]);
    }
    return last_seen;
}
