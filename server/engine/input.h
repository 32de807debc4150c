/* An array that a job reads, wherever it comes from. */
#pragma once

#include "codecs/json.h"
#include "engine/table.h"

enum input_origin {
    INPUT_PENDING, /* a reference that has not been looked up, or a job's output still to come */
    INPUT_STORED,
    INPUT_LISTED, /* written out in the request */
    INPUT_RANDOM, /* its info's min and max are the bounds that were asked for */
    INPUT_STEP,   /* an earlier step's output */
};

/*
 * How much of an input's info is real. A step is first planned at submission, before the steps
 * that it reads have run. What is not known of their outputs then is set so as to pass any check:
 * one sorted row, of 0.
 */
enum input_knowledge {
    KNOWN_NOTHING,
    KNOWN_TYPE,
    KNOWN_LENGTH, /* and type */
    KNOWN_ALL,
};

struct input;

/* Whoever binds an input without opening its column lends it this, for as long as it is planned. */
struct input_opener {
    bool (*open)(struct input_opener *opener, struct input *input, struct error *error);
    /* For a step's output: its first few rows, for which it need not leave the device. */
    const void *(*peek)(struct input_opener *opener, struct input *input, uint64_t rows);
};

struct input {
    const char *param; /* the descriptor's name for it */
    const char *name;  /* its name within a `columns` object or a table, else NULL */
    const char *field; /* its place in its step, for errors, as in "keys.columns.year" */
    struct column_info info;
    enum input_knowledge known;
    /* Set by `check` if the kind can meet missing values here. Else they are refused, NaN aside. */
    bool may_be_missing;
    /*
     * Set by `check` if the kind will look at nothing of it, not even its info. An earlier step
     * need then not make it.
     */
    bool is_unused;
    /* Set by `check` if the kind will load no text of it, and ask its info only for the spelling.
     */
    bool is_read_on_host;

    /* Not for kinds. */
    enum input_origin origin;
    char *path;         /* its place in the whole request, which ends with `field` */
    struct input *next; /* of the whole job, step after step */
    cJSON *node;
    char *reference;     /* to a stored array or a step's output, if it is one */
    bool is_whole_table; /* it stands for columns that are not known yet */
    struct input_opener *opener;
    struct column column;              /* if it is stored or listed */
    uint64_t seed;                     /* if it is random */
    struct output *source;             /* if it is a step's, */
    struct intermediate *intermediate; /* and while its own step runs, the rows of that */
    struct dictionary words;           /* once they have been checked */
};

bool input_parse(struct input *input, struct column_folder *folder, struct error *error);
/* Makes a pending input a stored one. Its column is yet to be opened. */
void input_bind(struct input *input, const struct column_info *info, struct input_opener *opener);
void input_free(struct input *input);

/* Checks for `plan`, whose errors name the field. */
bool input_require_1d(const struct input *input, struct error *error);
/* One-dimensional, and numbers or bools. */
bool input_require_numbers(const struct input *input, struct error *error);
bool input_require_no_missing(const struct input *input, const char *kind, struct error *error);
bool input_require_same_rows(const struct input *input, const struct input *other,
                             struct error *error);
/* Whether `plan` can inspect it before the job has been sent to a device. */
static inline bool input_is_at_hand(const struct input *input)
{
    return input->origin == INPUT_LISTED || (input->origin == INPUT_STORED && input->opener);
}

/* Whether it lies in files, and so stays on the device from job to job. */
static inline bool input_is_large_array(const struct input *input)
{
    return input->origin == INPUT_STORED && (input->info.file || input->info.series);
}

/* For `plan` to explain a refusal by the rows themselves. It is slow, and not for random ones. */
const struct column *input_inspect(struct input *input, struct error *error);

/*
 * For `plan`: up to `most` different numbers that a 1-D input holds, NaN aside. Returns how many.
 */
size_t input_sample(struct input *input, union scalar *samples, size_t most);

/* The name of the column that it loads as: its own within `columns`, else its field's. */
static inline const char *input_name(const struct input *input)
{
    return input->name ? input->name : input->param;
}

/* Some rows on the device. A stored array that is taken whole stays there for later jobs. */
struct device_column input_load(struct run *run, struct input *input, uint64_t first,
                                uint64_t count);

/* Turns an input's rows into what a kind's kernels read, on their way to the device. */
struct input_decoder {
    uint32_t variety; /* tells this from other ways to decode the same array; not 0 */
    uint64_t row_bytes;
    /* Writes some rows to a buffer, from its row `place`. */
    void (*send)(struct input_decoder *decoder, uint64_t first, uint64_t count,
                 struct buffer *buffer, uint64_t place);
};

/* The same, decoded. So a stored array is decoded once, and then only its appended rows. */
struct buffer *input_decode(struct run *run, struct input *input, struct input_decoder *decoder,
                            uint64_t first, uint64_t count);

/* input_load for several inputs. Where one is NULL, the table has a column without a buffer. */
struct device_table inputs_load(struct run *run, struct input *const *inputs, size_t input_count,
                                uint64_t first, uint64_t count);
/* Some rows in host memory, until the run ends. */
const void *input_rows(struct run *run, struct input *input, uint64_t first, uint64_t count);
/* A bit for each of all its rows, as column_validity gives. NULL if it has none. */
const uint8_t *input_validity(struct run *run, struct input *input);
/* A text input's words, until the run ends. */
const struct dictionary *input_dictionary(struct run *run, struct input *input);

/* For the engine. The column is not open, and there is a buffer, while the rows are parked. */
const struct column *input_host_column(const struct input *input);
struct buffer *input_parked_buffer(const struct input *input);
