/* A cell to point the user to. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "codecs/delimited.h"

struct example {
    uint64_t line; /* 0 while there is none */
    char text[44];
};

/* The start of a message, and its arguments. */
#define AT_EXAMPLE "column \"%.100s\" has \"%s\" on line %" PRIu64
#define EXAMPLE(name, example) name, (example).text, (example).line

/* Keeps the first cell that it is given. */
static inline void example_note(struct example *example, const struct cell *cell, uint64_t line)
{
    if (example->line)
        return;
    example->line = line;
    snprintf(example->text, sizeof example->text, "%.*s",
             (int)MIN(cell->length, sizeof example->text), cell->text);
}
