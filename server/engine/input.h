/* An array that a job reads, wherever it comes from. */
#pragma once

#include "codecs/json.h"
#include "column/column.h"
#include "device/run.h"

enum input_origin {
    INPUT_PENDING, /* a reference that has not been looked up, or an output still to come */
    INPUT_STORED,
    INPUT_LISTED, /* written out in the request */
    INPUT_RANDOM, /* its info's min and max are the bounds that were asked for */
};

struct input;

/* Whoever binds an input without opening its column lends it this, for as long as it is planned. */
struct input_opener {
    bool (*open)(struct input_opener *opener, struct input *input, struct error *error);
};

struct input {
    const char *param; /* the descriptor's name for it */
    const char *name;  /* its name within a `columns` object, else NULL */
    char *field;       /* its path for errors, as in "keys.columns.year" */
    struct column_info info;

    /* Not for kinds. */
    enum input_origin origin;
    cJSON *node;
    struct column column;
    uint64_t seed;
    struct input_opener *opener;
};

bool input_parse(struct input *input, struct column_folder *folder, struct error *error);
void input_free(struct input *input);

/* Checks for `plan`, whose errors name the field. */
bool input_require_1d(const struct input *input, struct error *error);
/* One-dimensional, and not text. */
bool input_require_numbers(const struct input *input, struct error *error);
bool input_require_same_rows(const struct input *input, const struct input *other,
                             struct error *error);

/* For `plan` to explain a refusal by the rows themselves. It is slow, and not for random ones. */
const struct column *input_inspect(struct input *input, struct error *error);

/*
 * The whole input on the device, to be read only. A stored array stays there for later jobs.
 * Like every buffer, it starts on a 128-byte boundary.
 */
struct buffer *input_buffer(struct run *run, struct input *input);
/* Some rows on the device, for inputs that do not fit. Hand it back with run_release. */
struct buffer *input_slice(struct run *run, struct input *input, uint64_t first, uint64_t count);
/* Some rows in host memory, until the run ends. */
const void *input_rows(struct run *run, struct input *input, uint64_t first, uint64_t count);
/* A text input's words, until the run ends. */
const struct dictionary *input_dictionary(struct run *run, struct input *input);
