/* A job's results. They appear in the record in the order that they are made. */
#pragma once

#include "engine/job.h"

struct output;

/* A plain number in the result. */
bool output_number(struct run *run, struct job *job, const char *name, enum dtype dtype,
                   union scalar value);
bool output_count(struct run *run, struct job *job, const char *name, uint64_t count);
/* A small value, given as JSON text. */
bool output_json(struct run *run, struct job *job, const char *name, const char *format, ...)
    PRINTF_LIKE(4);

/*
 * An array, empty until rows are appended. For text, the rows are codes into `dictionary`, which
 * must last until the run ends. The worker finishes and stores it.
 */
struct output *output_open(struct run *run, struct job *job, const char *name, enum dtype dtype,
                           const struct dictionary *dictionary);
/* An array of the same type as an input, and with its dictionary. */
struct output *output_open_like(struct run *run, struct job *job, const char *name,
                                struct input *input);

bool output_append(struct run *run, struct output *output, const void *rows, uint64_t count);
/* Rows `first` onward of a buffer. An output made in one such call stays on the device too. */
bool output_append_buffer(struct run *run, struct output *output, struct buffer *buffer,
                          uint64_t first, uint64_t count);
