/* Tries a user's `combine` on samples, since one that is not associative gives nonsense. */
#pragma once

#include "ops/group/group.h"

/*
 * Refuses the rule with a counter-example. The samples are the job's own values, so a rule that
 * holds only for such values passes. If `some_dropped`, not all of them need reach the rule.
 */
bool check_associative(const struct pairwise *combine, enum dtype dtype, struct input *values,
                       bool some_dropped, struct error *error);
