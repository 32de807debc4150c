/* What the scheduler reads: the jobs that could start now, in the order that they should. */
#pragma once

#include "store/jobs.h"

enum {
    DEVICE_SPEC_SIZE = 128
};

struct ready_job {
    int64_t id, priority, attempts;
    enum job_company company;
    double split_ms, timeout_s;
    char device[DEVICE_SPEC_SIZE];
};

/* Jobs of one `device` and `company` form a line. This is the head of the next, or of the first. */
bool ready_next_line(struct db *db, const struct ready_job *after, struct ready_job *job);

/* One line, from its head. None of it may be started until it is closed. */
struct ready_line {
    struct sqlite3_stmt *rows;
};
struct ready_line ready_open(struct db *db, const struct ready_job *member);
bool ready_advance(struct db *db, struct ready_line line, struct ready_job *job);
void ready_close(struct ready_line line);

/* Of a job that is planned as far as its inputs are known. */
enum job_company ready_company(const struct job *job);

/* For a running job that no worker has received. */
void ready_forget_attempt(struct db *db, int64_t id);

/* Whether any job from one id to another holds or awaits a stored input. */
bool ready_any_inputs(struct db *db, int64_t first, int64_t last);
/* How many bytes of the job's inputs are in these files. */
uint64_t ready_bytes_among(struct db *db, int64_t id, const uint64_t *files, size_t count);

/* Loads what a worker needs, which takes ready_unload even if the database has failed. */
void ready_load(struct db *db, int64_t id, struct task_job *job);
void ready_unload(struct task_job *job);

/*
 * For a job that has just been given an input: if that was its last, it is planned, so that it can
 * be batched and split like any other. If its plan fails, its worker will say why.
 */
void ready_plan(struct db *db, int64_t id);
