/* Codes that are spelled as text. */
#pragma once

#include "kinds/pair_match/match.h"

/* The choices of `notation`, in the order of their forms from FORM_HEX. */
extern const char *const notation_names[];

/* Finds how wide a text's codes are, or refuses it by its first row that is no code. */
bool notation_plan(struct codes *codes, struct error *error);
/* Fills the zeroed bytes of a code. False if the word is none. */
bool notation_read(const struct codes *codes, const char *word, size_t length, uint8_t *bytes);
/* Says why that was. Always false. */
bool notation_refuse(const struct codes *codes, uint64_t row, const char *word, size_t length,
                     struct error *error);
