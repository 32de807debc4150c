/*
 * The command line. Each part of the program takes the flags it knows; a flag left over is wrong.
 */
#pragma once

#include "outcome.h"

struct flag {
    char *name;        /* with underscores, as the API spells it */
    const char *value; /* NULL if none followed */
    bool taken;
};

struct arguments {
    const char *command;
    const char **operands; /* the words after it that belong to no flag, and then NULL */
    size_t operand_count;
    struct flag *flags;
    size_t count;
};

void arguments_parse(struct arguments *arguments, int argc, char **argv);
void arguments_free(struct arguments *arguments);

/* Takes the first flag of that name that is still there, or gives NULL. */
const struct flag *arguments_take(struct arguments *arguments, const char *name);
/* Takes a flag that needs a value, and leaves `value` alone if it is absent. */
enum outcome arguments_text(struct arguments *arguments, const char *name, const char **value);
enum outcome arguments_count(struct arguments *arguments, const char *name, uint64_t *value);
/* Complains of the first flag that nobody took. `topic` is what has the help. */
enum outcome arguments_finish(const struct arguments *arguments, const char *topic);

/* A field's name as a flag: "max_distance" gives "--max-distance". */
struct spelling {
    char text[80];
};
struct spelling arguments_spell(const char *name);
