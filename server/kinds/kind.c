#include "kinds/kind.h"

#include <string.h>

extern const struct kind bingo_kind;
extern const struct kind count_if_kind;
extern const struct kind pair_match_kind;
extern const struct kind reduce_by_key_kind;
extern const struct kind scan_kind;
extern const struct kind set_op_kind;
extern const struct kind sort_kind;

const struct kind *const kinds[] = {
    &pair_match_kind, &bingo_kind, &reduce_by_key_kind, &count_if_kind,
    &set_op_kind,     &sort_kind,  &scan_kind,          NULL,
};

const struct param kind_common_params[] = {
    {"kind", PARAM_TEXT, "Which kind of job this is.", .required = true},
    {"priority", PARAM_INTEGER, "Higher runs first, and interrupts a long job.", .fallback = "0"},
    {"label", PARAM_TEXT, "Your own name for the job, to find it by.", .max = 1000},
    {"device", PARAM_TEXT, "auto, all, gpu, cpu, or part of a device's name.", .fallback = "auto",
     .max = 127},
    {"timeout_s", PARAM_NUMBER, .help = "Fail an attempt that runs longer than this many seconds."},
    {"repeat", PARAM_COUNT, "Compute this many times, and report the spread of the times.",
     .fallback = "1", .min = 1, .max = 1000000},
    {0},
};

const struct kind *kind_find(const char *name)
{
    const struct kind *const *kind = kinds;
    while (*kind && strcmp((*kind)->name, name) != 0)
        kind++;
    return *kind;
}
