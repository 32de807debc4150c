/* A job as its kind sees it: checked fields and inputs going in, results coming out. */
#pragma once

#include "codecs/json.h"
#include "engine/input.h"
#include "engine/kind.h"

enum {
    JOB_MAX_COLUMNS = 16, /* in one `columns` object */
    JOB_MAX_DEPTH = 32    /* of a request's JSON */
};

struct job {
    const struct kind *kind;
    const cJSON *request;
    struct input *inputs;
    size_t input_count;
    void *plan;
    uint64_t batch_key; /* 0 unless the job is small */
    double size;        /* of its work, for SQL to compare, if that is not its longest input */
    double split_ms;    /* roughly its time on a large GPU, if it is worth splitting; else 0 */

    const char *algorithm; /* a static name for the record; set it while planning or running */
    struct error error;    /* fails this job alone */
    struct results *results;
};

/*
 * Checks a request against its kind's descriptor and finds its inputs. Those that refer to stored
 * arrays are left INPUT_PENDING, for the caller to bind before job_plan. The request must outlive
 * the job, which needs job_free even after a failure. Long lists are written to `folder`.
 */
bool job_parse(struct job *job, const struct kind *kind, const cJSON *request,
               struct column_folder *folder, struct error *error);
bool job_plan(struct job *job, struct error *error);
void job_free(struct job *job);

/*
 * Marks the job as small: about a millisecond of work, and tens of kilobytes, at most. Jobs of a
 * kind whose formatted keys are equal may share a launch.
 */
void job_set_batch(struct job *job, const char *format, ...) PRINTF_LIKE(2);

/* Fields, already checked against the descriptor. An absent one gives its fallback, else 0. */
bool job_has(const struct job *job, const char *name);
const cJSON *job_field(const struct job *job, const char *name);
uint64_t job_count(const struct job *job, const char *name);
int64_t job_integer(const struct job *job, const char *name);
struct number job_number(const struct job *job, const char *name);
bool job_boolean(const struct job *job, const char *name);
const char *job_text(const struct job *job, const char *name);
/* An index into the param's choices. */
unsigned job_choice(const struct job *job, const char *name);
/* Fills one index per choice given, in order, and returns how many. */
size_t job_choices(const struct job *job, const char *name, unsigned *indices);

/* NULL if absent. */
struct input *job_input(const struct job *job, const char *name);
/* The neighbouring inputs of a PARAM_COLUMNS or PARAM_KEYS field, as written, and their count. */
size_t job_inputs(const struct job *job, const char *name, struct input **first);
