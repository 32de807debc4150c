/* How the inputs' rows are read as codes. */
#pragma once

#include "kinds/pair_match/answer.h"

/* Finds a form for each side in which both have one width, or says why there is none. */
bool forms_plan(const struct job *job, struct match *match, struct error *error);
/* How many bits may differ between codes, as far as the inputs' bounds tell: always the lowest. */
uint32_t forms_bounded_bits(const struct match *match);
