/* A look-up names a few rows of a large array, and must not pay for reading all the others. */
#pragma once

#include "engine/input.h"

/*
 * Fills `elements` with those of some rows of a stored input. Rows past its end are left alone, or
 * for text are blank. Text gets a dictionary of its own, which is returned and lasts for the run.
 */
const struct dictionary *few_ids_read(struct run *run, struct input *input, const uint32_t *rows,
                                      size_t count, void *elements);
