/* The kernels see every code as 32-bit words, padded with zeros. */
#pragma once

#include "kinds/pair_match/match.h"

/* Writes some codes of one side, in host memory that is zeroed. It counts as upload time. */
bool codes_write(struct run *run, const struct match *match, const struct codes *codes,
                 uint32_t first, uint32_t count, void *words);
