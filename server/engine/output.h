/*
 * What a job makes. A kind declares its outputs in `check`, in the order of the record, so that a
 * pipeline can be checked before any step runs. It fills them while it computes, and never learns
 * whether they are stored or go on to another step.
 */
#pragma once

#include <xxhash.h>

#include "engine/job.h"
#include "engine/sink.h"

struct output_form {
    const char *name; /* it must last as long as the job */
    bool is_value;    /* a number or a little JSON; otherwise a one-dimensional array */

    /* An array's type: that of `like`, with its words, or else these. `plan` may change them. */
    struct input *like;
    enum dtype dtype;
    const struct dictionary *words; /* may be set as late as the first rows */
    bool keeps_blanks;              /* as in a column_info */

    /* For refusing later steps early. */
    const struct input *as_long_as; /* may be NULL */
    bool has_unsettled_type;        /* it may yet change, with the values of the inputs */
};

struct output {
    struct output_form form;

    /* The engine's own. */
    size_t last_reader; /* the last step that names it, or 0 */
    bool is_foreseen;   /* its step has been planned at submission */
    struct bytes json;  /* a value */
    bool is_open;
    struct intermediate *intermediate; /* an array for later steps */
    struct row_sink sink;              /* any other */
    uint64_t rows, resident_key;
    struct column column; /* once it is stored */
};

/* A lack of memory here fails job_parse. */
void output_declare(struct job *job, struct output_form form);
/* The form of an output that has been declared. */
struct output_form *output_form(struct job *job, const char *name);
struct column_info output_type(const struct output_form *form);

/*
 * These add rows to the array of the column's name, and release the column. An array starts empty.
 */
bool output_column(struct run *run, struct job *job, struct device_column column);
bool output_table(struct run *run, struct job *job, struct device_table *table);
/* The same from host memory. */
bool output_rows(struct run *run, struct job *job, const char *name, const void *rows,
                 uint64_t count);

/* For the jobs of a batch, which no step reads: some rows, with `present` as in a device_column. */
bool output_sparse_rows(struct run *run, struct job *job, const char *name, const void *rows,
                        const uint8_t *present, uint64_t count);

bool output_number(struct run *run, struct job *job, const char *name, enum dtype dtype,
                   union scalar value);
bool output_count(struct run *run, struct job *job, const char *name, uint64_t count);
bool output_json(struct run *run, struct job *job, const char *name, const char *format, ...)
    PRINTF_LIKE(4);

/* For `run_part`: adds to its partial result, which goes to a file once it is long. */
static inline bool output_partial(struct run *run, struct job *job, const void *data, size_t bytes)
{
    return output_rows(run, job, "partial", data, bytes);
}

/* For the engine: readies an array for its rows, unless it is ready. */
bool output_open(struct run *run, struct job *job, struct output *output);
