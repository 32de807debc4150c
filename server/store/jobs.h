/*
 * Jobs, and the changes of their state:
 *
 *     (new) -> queued <-> running -> succeeded
 *                 |          |
 *                 +----------+-----> failed, cancelled          and once ended, deleted
 *
 * A function here that is asked for any other change does nothing. Each real change is noted, and
 * reaches the writer's hooks after its commit.
 */
#pragma once

#include "engine/job.h"
#include "kinds/kinds.h"
#include "protocol/message.h"
#include "store/store.h"

enum job_status {
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_SUCCEEDED,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_ABSENT /* not yet made, or deleted */
};

/* What a job may share a device with; see queue/rules.h. The numbers are stored. */
enum job_company {
    COMPANY_NONE, /* it needs all the memory */
    COMPANY_LONG,
    COMPANY_SHORT,
    COMPANY_SLOW_BATCH, /* with its like only, since a batch answers all its jobs at once */
    COMPANY_BATCH
};

struct job_change {
    int64_t id;
    const struct kind *kind;
    enum job_status from, to;
    /* Of a job that a worker has ended; else 0. */
    uint32_t batch_size;
    double compute_ms, total_ms;
};

struct new_job {
    const struct kind *kind;
    const char *label;  /* may be NULL */
    const char *device; /* "" for any */
    int64_t priority;
    enum job_company company;
    double split_ms, timeout_s;
    const char *request;
};

/* How an attempt ended. */
struct job_ending {
    int64_t id;
    const struct outcome *outcome;
    const char *shares; /* JSON, for a job that was split; else NULL */
    bool *is_recorded;  /* gets false if the job had stopped running, so its outputs are unwanted */
};

static inline bool job_status_has_ended(enum job_status status)
{
    return status > JOB_RUNNING;
}

const char *job_status_name(enum job_status status);
/* JOB_ABSENT for any other text. */
enum job_status job_status_parse(const char *name);

enum job_status jobs_status(struct db *db, int64_t id);
int64_t jobs_insert(struct db *db, const struct new_job *job);
void jobs_set_request(struct db *db, int64_t id, const char *request);
/* What a job would get for a reference to a table. */
bool jobs_list_table(struct db *db, const char *ref, struct table_listing *listing,
                     struct error *error);
/* As the next, for all of another job's outputs. Each becomes an input, named FIELD:OUTPUT. */
bool jobs_add_table(struct db *db, int64_t id, const char *field, const char *ref,
                    struct error *error);
/* Holds a stored array for a new job, or has the job wait for another's output. */
bool jobs_add_input(struct db *db, int64_t id, const char *field, const char *ref,
                    struct error *error);

/* Many jobs at once cost these two much less than one at a time. */
void jobs_start(struct db *db, const struct task *task, const struct device_info *device);
void jobs_end(struct db *db, const struct device_info *device, struct job_ending *endings,
              size_t count);
void jobs_fail(struct db *db, int64_t id, const struct error *error);
void jobs_cancel(struct db *db, int64_t id);
/* Queues a running job again, with no more company than this. */
void jobs_requeue(struct db *db, int64_t id, enum job_company company);
/*
 * Gives the outputs of ended jobs to those that wait for them, or fails those. It stops after a
 * while, so that others can write; the writer then comes back for the rest.
 */
void jobs_settle_dependents(struct db *db);
/* Counts a lost worker against a job, and returns how many that makes. */
int64_t jobs_count_crash(struct db *db, int64_t id);
bool jobs_delete(struct db *db, int64_t id, struct error *error);
/* Always false. */
bool jobs_not_found(int64_t id, struct error *error);
