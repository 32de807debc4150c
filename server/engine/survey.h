/*
 * Gives a column on the device the very description that it would have if it were stored. Plans
 * rest on that, so this is what makes a step's answer that of a job of its own.
 */
#pragma once

#include "engine/table.h"

/* Makes the bounds, `missing` and `sorted` exact. The column must have rows. */
bool survey_numbers(struct run *run, struct device_column *column);
/*
 * Gives a text column a dictionary of just the words in use, which is put in `words` for the caller
 * to free. The codes change in place, and only if all else has succeeded.
 */
bool survey_words(struct run *run, struct device_column *column, struct dictionary *words);

/* Changes each code of a column, which nobody else has yet, to its entry in a list of `count`. */
bool survey_renumber(struct run *run, const struct device_column *column, const uint32_t *codes,
                     uint32_t count);
