/* Inputs of uniform random values, which exist only on the device. */
#pragma once

#include "engine/input.h"

/* Fills the input's info and seed from the object under "random". */
bool random_parse(struct input *input, const cJSON *fields, struct error *error);
struct buffer *random_generate(struct run *run, const struct input *input, uint64_t first,
                               uint64_t count);
