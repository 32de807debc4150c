/* The kernels see every code as 32-bit words, padded with zeros. */
#pragma once

#include "kinds/pair_match/match.h"

/* Checks that the inputs are codes of one width, and notes it. */
bool codes_plan(struct match *match, struct error *error);
/* How many bits may differ between codes, as far as the inputs' bounds tell: always the lowest. */
uint32_t codes_bounded_bits(const struct match *match);

/* All of an input's codes in host memory, as they were given, until the run ends. */
struct host_codes {
    const char *rows;
    const struct dictionary *dictionary; /* for text */
};

struct host_codes codes_read(struct run *run, struct input *input);
/* Writes some of them as words, and leaves the padding as it was. */
bool codes_write(struct run *run, const struct match *match, struct host_codes codes,
                 uint32_t first, uint32_t count, uint32_t *words);
