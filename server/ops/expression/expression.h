/*
 * Users' expressions. One is parsed, checked against the types of its variables, and written anew
 * as an OpenCL function. That function names variables by position and reads every constant from a
 * buffer, so a user's text never reaches the compiler, and expressions that differ only in their
 * constants share a program.
 */
#pragma once

#include "engine/input.h"
#include "shared/aggregate.h"

enum {
    EXPRESSION_MAX_LENGTH = 4096, /* bytes */
    EXPRESSION_MAX_DEPTH = 48,    /* of nesting */
    EXPRESSION_MAX_NODES = 512,   /* names, constants and operators */
};

struct expression;

/* Bounds on numbers, times or a text's codes. They hold every 64-bit integer exactly. */
struct range {
    long double low, high;
};

struct range range_of_dtype(enum dtype dtype);

struct variable {
    const char *name;
    enum dtype dtype;
    struct input *input; /* whose words or unit it has */

    /* For the functions of rows. */
    const char *alias;         /* a second name, or NULL */
    struct expression *origin; /* if it was computed: the expression whose words it has */
    struct range range;
    bool may_be_missing;
    bool has_present;      /* its column has, as in a device_column */
    bool blank_is_missing; /* the text whose code is 0 */
};

/* Checks the syntax alone. `text` and `field`, which errors name, must outlive the expression. */
struct expression *expression_parse(const char *text, const char *field, struct error *error);
/* One that is just a variable, whatever characters its name has. */
struct expression *expression_of_name(const char *name, const char *field, struct error *error);
/* The same for a variable that has no name. */
struct expression *expression_of_variable(size_t variable, const char *field, struct error *error);
/* Accepts NULL. */
void expression_free(struct expression *expression);

static inline bool aggregate_needs_numbers(enum aggregate_op op)
{
    return op >= AGGREGATE_SUM && op <= AGGREGATE_QUANTILE;
}

/* The different aggregates that some expressions call, and the different arguments of those. */
struct aggregate_calls {
    size_t count, argument_count;
    struct aggregate_call {
        enum aggregate_op op;
        size_t arity, arguments[2];
        double fraction; /* of a quantile */
    } calls[MAX_AGGREGATES];
    struct expression *arguments[MAX_AGGREGATES]; /* for the caller to free */
};

/* Here an expression may call aggregates. Call number i becomes its variable number i. */
struct expression *expression_parse_aggregates(const char *text, const char *field,
                                               struct aggregate_calls *calls, struct error *error);

/* Checks that it uses no other names than these. Their types need not be known yet. */
bool expression_check_names(struct expression *expression, const struct variable *variables,
                            size_t count, struct error *error);
/* The field that its errors name. */
const char *expression_field(const struct expression *expression);
/* Once the names are checked. */
bool expression_uses(const struct expression *expression, size_t variable);
/* Whether it is one variable and nothing more, and which. */
bool expression_is_variable(const struct expression *expression, size_t *variable);
/* Reports a fault at a variable's first use, or else at the last operation. Always false. */
bool expression_refuse(const struct expression *expression, size_t variable, struct error *error,
                       const char *fault);

enum dialect {
    DIALECT_NUMPY, /* integers wrap, and NaN is a float like any other */
    DIALECT_SQL,   /* missing values spread, NaN is one, and overflow is noted */
    /* The same, but its function does not depend on the sizes of its constants. */
    DIALECT_SQL_SHARED,
};

/*
 * Both check names and types, and write the function. As a condition, any result but 0 is true.
 * The first is for numbers and conditions, as NumPy means them:
 *
 *     TYPE FUNCTION(global const ulong *constants, TYPE0 variable0, TYPE1 variable1, ...)
 *
 * The second takes a row of kernels/lib/row.cl, may give any type, and is named by that macro:
 *
 *     struct value FUNCTION(global const ulong *constants, const struct row *row)
 */
bool expression_compile(struct expression *expression, const char *function,
                        const struct variable *variables, size_t count, struct error *error);
bool expression_compile_for_rows(struct expression *expression, enum dialect dialect,
                                 const struct variable *variables, size_t count,
                                 struct error *error);

/* The rest is for compiled expressions. */

/* Refuses one that gives text or a time, which is no condition. */
bool expression_check_is_number(const struct expression *expression, struct error *error);
/* Refuses text that it takes for dates and cannot read, if that is at hand and short. */
bool expression_check_dates(const struct expression *expression, struct error *error);

/* The function's type: int64, uint64, float32, float64, or uint8 for a truth value, 0 or 1. */
enum dtype expression_dtype(const struct expression *expression);
/* A column of the results of a function of rows, without a name. */
struct variable expression_result(struct expression *expression);
/* The words of its results, if they are text, until the run ends. */
const struct dictionary *expression_words(struct run *run, struct expression *expression);

/* Fills the error for a function of rows that noted an overflow. Always false. */
bool expression_overflowed(const struct expression *expression, struct error *error);

/* Roughly the instructions that one call takes, for sizing slices. */
unsigned expression_cost(const struct expression *expression);

/* Its value on the host. It must have no text, and its variables their widened types. */
struct number expression_evaluate(const struct expression *expression,
                                  const struct number *variables);
/* A number as the device converts it: to a float by rounding, and between integers by its bits. */
struct number expression_cast(struct number number, enum dtype dtype);

/* Text to put before a program, and into a batch key. */
const char *expression_source(const struct expression *expression);

size_t expression_constant_count(const struct expression *expression);
/* The constants of some expressions on the device: each one's start where the last one's end. */
struct buffer *expression_constants(struct run *run, struct expression *const *expressions,
                                    size_t count);
