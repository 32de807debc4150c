/*
 * A kind of job is declared once. Its descriptor drives validation, execution, /kinds, the OpenAPI
 * document and the clients' forms. To add one: write its C file and its kernel, and give it a row
 * in kinds/kinds.c.
 */
#pragma once

#include "base/bytes.h"
#include "device/run.h"

struct job;

enum param_type {
    PARAM_INPUT,   /* an array, in any of its forms */
    PARAM_COLUMNS, /* {"name": array, ...} */
    PARAM_KEYS,    /* an array, or {"columns": {"name": array, ...}} */
    PARAM_TABLE,   /* the same, or a name for a whole table; see job_inputs */
    PARAM_COUNT,   /* an integer from `min` to `max` */
    PARAM_INTEGER, /* any int64 */
    PARAM_NUMBER,  /* any number, NaN and the infinities too */
    PARAM_BOOLEAN,
    PARAM_TEXT,
    PARAM_EXPRESSION, /* text that the kind parses */
    PARAM_CHOICE,     /* one of `choices` */
    PARAM_CHOICES,    /* one of `choices`, or a list of different ones */
    PARAM_JSON,       /* anything; the kind checks it, and `schema` describes it */
};

struct param {
    const char *name;
    enum param_type type;
    const char *help;
    bool required;
    const char *fallback; /* the default as a user would type it, without quotes */
    uint64_t min, max;
    const char *const *choices; /* ends with NULL */
    const char *schema;         /* JSON Schema */
};

struct partial {
    const void *data; /* aligned to 8 bytes */
    size_t length;
};

struct kind {
    const char *name;
    const char *summary;
    const struct param *params; /* ends with a NULL name */
    const char *example;        /* a whole job, as JSON */
    const char *example_result; /* its result, with plain lists for arrays; the tests run it */

    /*
     * The front calls `check` and `plan` to refuse bad jobs, and the worker calls them again. Both
     * may fill job->plan, which is `plan_size` zeroed bytes; `release` frees what that points to.
     * `check` declares the outputs, and sees which inputs there are but not their info, since they
     * may be outputs still to come. `plan` is optional. It sees each input's info and no contents,
     * and may be called again with other info.
     */
    size_t plan_size;
    bool (*check)(struct job *job, struct error *error);
    bool (*plan)(struct job *job, struct error *error);
    void (*release)(struct job *job);

    /*
     * These compute, once per `repeat`, and return run_ok. A job whose plan calls job_set_batch
     * always goes to `run_batch`, alone or with others of the same key, so its answer never
     * depends on company. To fail one job of a batch, fill that job's `error`.
     */
    bool (*run)(struct run *run, struct job *job);
    bool (*run_batch)(struct run *run, struct job **jobs, size_t count);

    /*
     * Optional, for kinds whose work several devices can share; their plan sets job->split_ms.
     * `run_part` gives the result of one of `parts` equal shares to output_partial, and makes no
     * outputs. `merge` gets them all, in order, and makes the outputs that `run` would have.
     */
    bool (*run_part)(struct run *run, struct job *job, uint32_t part, uint32_t parts);
    bool (*merge)(struct run *run, struct job *job, const struct partial *partials, uint32_t parts);
};

/* The fields that every kind takes. */
extern const struct param kind_common_params[];
