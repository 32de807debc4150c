/* The kinds of job, as the daemon describes them. This program knows none by name. */
#pragma once

#include "session.h"

struct kinds {
    cJSON *answer;     /* of /kinds; the caller deletes it */
    const cJSON *kind; /* the one asked for */
};

enum outcome kinds_fetch(struct session *session, const char *name, struct kinds *kinds);
/* The kind's own fields and then the common ones: the first for NULL, and NULL after the last. */
const cJSON *kinds_next_field(const struct kinds *kinds, const cJSON *field);

/* Whether a field holds an array, or a pipeline's steps. */
bool kinds_takes_input(const cJSON *field);
bool kinds_takes_steps(const cJSON *field);
/* Whether it takes {"columns": ...} as well as one input. */
bool kinds_takes_one_or_several(const cJSON *field);

void kinds_print_help(const struct kinds *kinds, const char *command);
