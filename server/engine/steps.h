/* A job's steps before they run: how they are tied together, and what can be foreseen. */
#pragma once

#include "engine/job.h"

/* For a kind's `check`: makes the job a pipeline, with room for this many steps. */
bool steps_begin(struct job *job, size_t count, struct error *error);
/* Parses the next step, and ties its inputs to the earlier steps that they name. */
bool steps_add(struct job *job, const cJSON *request, struct error *error);
/* After a step's input was not found: says so if it names a step that comes too late. False. */
bool steps_explain_unknown(const struct job *job, const struct job *step, const struct input *input,
                           struct error *error);
/* Whether an array is a result, or a later step reads it. A kind may leave any other empty. */
bool steps_want_output(struct job *step, const char *name);

/* Plans each step as far as its inputs are known, to refuse a bad job before it is accepted. */
bool steps_foresee(struct job *job, struct error *error);
