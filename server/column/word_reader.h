/* A few of a text column's words, without the cost of checking all. column.c has the code. */
#pragma once

#include "column/column.h"

struct word_reader {
    const struct column *column;
    struct dictionary words; /* those that word_reader_get has given are sound */
    bool *is_checked;        /* by block of the image; NULL if all the words have been */
};

/* With `checks_all`, any damage shows at once. Needs word_reader_close, whatever the outcome. */
bool word_reader_open(struct word_reader *reader, const struct column *column, bool checks_all,
                      struct error *error);
const char *word_reader_get(struct word_reader *reader, uint32_t code, size_t *length,
                            struct error *error);
void word_reader_close(struct word_reader *reader);
