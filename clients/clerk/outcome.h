/*
 * A function that can fail says why on standard error, and returns the exit status that fits.
 * Running out of memory ends the program on the spot, so nothing else checks for it.
 */
#pragma once

#include "base/bytes.h"

/* Scripts depend on these numbers: add to them, never change one. */
enum outcome {
    OUTCOME_OK = 0,
    OUTCOME_JOB_FAILED = 1,
    OUTCOME_REFUSED = 2,
    OUTCOME_UNREACHABLE = 3,
    OUTCOME_DENIED = 4,
    OUTCOME_LOCAL = 5,
    OUTCOME_INTERRUPTED = 130,
};

/* Prints one line on standard error, with control characters made harmless. */
void say(const char *format, ...) PRINTF_LIKE(1);

#define complain(outcome, ...) (say(__VA_ARGS__), (outcome))

/* Returns its argument, unless that is NULL. */
void *must(void *allocation);
/* The text so far; never NULL. */
const char *must_text(const struct bytes *bytes);
/* As asprintf. */
char *must_format(const char *format, ...) PRINTF_LIKE(1);

/* From here on the first Ctrl-C is only noted, and a second one ends the program. */
void interrupt_catch(void);
bool interrupt_pending(void);
