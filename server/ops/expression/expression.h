/*
 * The expressions of `where`, `same_key` and `combine`. One is parsed, checked against the types of
 * its variables, and written anew as an OpenCL function. That function names variables by position
 * and reads every constant from a buffer, so a user's text never reaches the compiler, and
 * expressions that differ only in their constants share a program.
 */
#pragma once

#include "engine/input.h"

enum {
    EXPRESSION_MAX_LENGTH = 4096, /* bytes */
    EXPRESSION_MAX_DEPTH = 48,    /* of nesting */
    EXPRESSION_MAX_NODES = 512    /* names, constants and operators */
};

struct variable {
    const char *name;
    enum dtype dtype;
    struct input *input; /* whose dictionary a text variable uses */
};

struct expression;

/* Checks the syntax alone. `text` and `field`, which errors name, must outlive the expression. */
struct expression *expression_parse(const char *text, const char *field, struct error *error);
/* Accepts NULL. */
void expression_free(struct expression *expression);

/* Checks that it uses no other names than these. Their types need not be known yet. */
bool expression_check_names(struct expression *expression, const struct variable *variables,
                            size_t count, struct error *error);
/* Once the names are checked. */
bool expression_uses(const struct expression *expression, size_t variable);
/* Checks names and types, and writes the function, under the name given. */
bool expression_compile(struct expression *expression, const char *function,
                        const struct variable *variables, size_t count, struct error *error);

/* The rest is for compiled expressions. */

/* The function's type: int64, uint64, float32, float64, or uint8 for a truth value, 0 or 1. */
enum dtype expression_dtype(const struct expression *expression);

/* Roughly the instructions that one call takes, for sizing slices. */
unsigned expression_cost(const struct expression *expression);

/* Its value on the host. It must have no text, and its variables their widened types. */
struct number expression_evaluate(const struct expression *expression,
                                  const struct number *variables);
/* A number as the device converts it: to a float by rounding, and between integers by its bits. */
struct number expression_cast(struct number number, enum dtype dtype);

/*
 * Text to put before a program, and into a batch key. It defines
 *
 *     TYPE FUNCTION(global const ulong *constants, TYPE0 variable0, TYPE1 variable1, ...)
 *
 * As a condition, any result but 0 is true.
 */
const char *expression_source(const struct expression *expression);

size_t expression_constant_count(const struct expression *expression);
/*
 * The constants of some expressions with one source, end to end on the device: those of number i
 * start at i * expression_constant_count.
 */
struct buffer *expression_constants(struct run *run, struct expression *const *expressions,
                                    size_t count);
