/* A job as its kind sees it: checked fields and inputs going in, results coming out. */
#pragma once

#include "codecs/json.h"
#include "engine/input.h"
#include "engine/kind.h"

enum {
    JOB_MAX_COLUMNS = 16, /* in one `columns` object */
    JOB_MAX_TABLE_COLUMNS = 500,
    JOB_MAX_DEPTH = 32 /* of a request's JSON */
};

/* What becomes of a step's arrays, besides going to the later steps that name them. */
struct destination {
    struct column_folder *folder; /* for long lists, results and scratch */
    bool stores, digests;
};

/* Gives a request's kind, or refuses it. The kinds lie above the engine, so it is lent this. */
typedef const struct kind *kind_finder(const cJSON *request, struct error *error);

/* What a reference to a table stands for. With neither of these, it is one plain array. */
struct table_listing {
    struct bytes names; /* of its columns, in order, each with its NUL */
    bool is_pending;    /* they are outputs still to come */
};

/* A kind may need a table's columns for its `check`, so whoever parses a job lends it this. */
struct table_lister {
    bool (*list)(struct table_lister *lister, const struct input *table,
                 struct table_listing *listing, struct error *error);
};

/* A whole job, or one step of a pipeline. */
struct job {
    const struct kind *kind;
    const cJSON *request;
    struct input *inputs;
    size_t input_count;
    struct output *outputs;
    size_t output_count;

    /* For the kind to fill. */
    void *plan;
    uint64_t batch_key;    /* 0 unless the job is small */
    bool is_slow;          /* for a small job, so that others should not wait in its batch */
    double size;           /* of its work, for SQL to compare, if that is not its longest input */
    double split_ms;       /* roughly its time on a large GPU, if it is worth splitting; else 0 */
    const char *algorithm; /* a static name for the record; set it while planning or running */
    struct error error;    /* fails this job alone */

    /* The engine's own. */
    kind_finder *find_kind;
    struct table_lister *lister; /* while it is parsed */
    struct job *steps;           /* a plain job is its own only step, so it must not be moved */
    size_t step_count;
    struct input *first_input; /* of all the steps */
    struct destination destination;

    /* Of a step. */
    const char *name; /* may be NULL */
    char place[16];   /* such as "steps[1]"; empty for a whole job */
    uint32_t runs;
    double compute_ms; /* of all its runs */
};

/*
 * Checks a request against its kind's descriptor, and finds its steps, inputs and outputs. Inputs
 * that refer to stored arrays are left INPUT_PENDING, for the caller to bind. The request must
 * outlive the job, which needs job_free even after a failure. Long lists
 * are written to `folder`.
 */
bool job_parse(struct job *job, kind_finder *find_kind, struct table_lister *lister,
               const cJSON *request, struct column_folder *folder, struct error *error);
/* The same for a step, whose kind, lister, request, place and folder have been set. */
bool job_parse_step(struct job *step, struct error *error);
/* Needs at least the types of the job's own inputs. */
bool job_plan(struct job *job, struct error *error);
void job_free(struct job *job);
/* Puts a step's place before an error's field and message, if it has a place. Always false. */
bool job_blame_step(const struct job *step, struct error *error);

static inline bool job_is_pipeline(const struct job *job)
{
    return job->steps && job->steps != job;
}

static inline struct job *job_last_step(const struct job *job)
{
    return &job->steps[job->step_count - 1];
}

/*
 * For the queue: whether a planned job looks short, whether it may join a batch, and its split_ms
 * if it may be split.
 */
bool job_is_short(const struct job *job);
bool job_may_join_batch(const struct job *job);
double job_split_ms(const struct job *job);

/*
 * Marks the job as small: on a GPU about a millisecond of work, and tens of kilobytes, at most.
 * Jobs of a kind whose formatted keys are equal may share a launch.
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
/* Fills in each choice given, in order, and returns how many. */
size_t job_choices(const struct job *job, const char *name, const char **choices);

/* NULL if absent. */
struct input *job_input(const struct job *job, const char *name);
/*
 * The neighbouring inputs of a field that takes several, in order, and their count. A table has one
 * for each column, and `plan` finds them equally long.
 */
size_t job_inputs(const struct job *job, const char *name, struct input **first);
/*
 * Whether a table is another job's outputs, still to come. One input then stands for them all, and
 * `check` does what it can without their names. It is called again once they are there.
 */
bool job_awaits_table(const struct job *job);
