/*
 * An expression from the inside. token.c, parse.c and aggregates.c make its tree; names.c and
 * check.c give the nodes their types, and range.c their bounds; write.c and write_sql.c make its
 * function, and constants.c and text_dates.c what that reads. evaluate.c is the function's twin on
 * the host.
 */
#pragma once

#include "base/bytes.h"
#include "ops/expression/expression.h"

enum operation {
    OP_NUMBER,
    OP_QUOTED,
    OP_NAME,
    OP_AGGREGATE, /* a variable without a name */

    OP_NEGATE,
    OP_PLUS,
    OP_INVERT,
    OP_NOT,
    OP_ABS,
    OP_POPCOUNT,
    OP_ISNAN,
    OP_ISMISSING,
    OP_ROUND,
    OP_FLOOR,
    OP_SQRT,
    OP_LOG,
    OP_EXP,
    OP_YEAR,
    OP_MONTH,
    OP_DAY,
    OP_HOUR,
    OP_WEEKDAY,
    OP_DATE,

    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_QUOTIENT,
    OP_REMAINDER,
    OP_MIN,
    OP_MAX,
    OP_POWER,
    OP_ROUND_TO,
    OP_COALESCE,
    OP_STARTSWITH,
    OP_CONTAINS,
    OP_BIT_AND,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_AND,
    OP_OR,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_EQUAL,
    OP_UNEQUAL,

    OP_CHOOSE, /* operands[0] if operands[2] else operands[1] */
};

static inline unsigned operation_arity(enum operation operation)
{
    return (operation >= OP_NEGATE) + (operation >= OP_ADD) + (operation >= OP_CHOOSE);
}

static inline bool operation_is_constant(enum operation operation)
{
    return operation <= OP_QUOTED;
}

static inline bool operation_is_variable(enum operation operation)
{
    return operation == OP_NAME || operation == OP_AGGREGATE;
}

static inline bool operation_takes_time(enum operation operation)
{
    return operation >= OP_YEAR && operation <= OP_DATE;
}

static inline bool operation_searches(enum operation operation)
{
    return operation == OP_STARTSWITH || operation == OP_CONTAINS;
}

/* Whether its value is one of its first two operands. */
static inline bool operation_picks(enum operation operation)
{
    return operation == OP_CHOOSE || operation == OP_COALESCE || operation == OP_MIN ||
           operation == OP_MAX;
}

static inline bool operation_compares(enum operation operation)
{
    return operation >= OP_LESS && operation <= OP_UNEQUAL;
}

static inline bool operation_takes_bits(enum operation operation)
{
    return operation == OP_INVERT || operation == OP_POPCOUNT ||
           (operation >= OP_BIT_AND && operation <= OP_SHIFT_RIGHT);
}

/* Narrow integers are widened, which leaves this type free to mean 0 or 1. */
#define DTYPE_TRUTH DTYPE_UINT8

/* A stretch of the expression's text. */
struct text_span {
    uint32_t start, length;
};

struct node {
    enum operation operation;
    struct text_span span; /* its operator, name or constant */
    struct node *operands[3];
    struct number number;

    /* Filled by the checks. */
    enum dtype dtype;
    bool constant;             /* it uses no variable */
    size_t variable;           /* a variable's number */
    struct input *input;       /* for text and times: whose words or unit give it meaning */
    struct expression *origin; /* for text: or whose results' words */
    struct dictionary words;   /* for text that is no variable, once they are needed */
    size_t slot;               /* its first among the constants */

    /* Only for functions of rows. */
    struct range range;
    bool may_be_missing, may_overflow;
};

struct expression {
    const char *text, *field;
    bool is_one_name; /* all of `text` is */
    enum dialect dialect;
    struct bytes source;
    size_t constant_count;
    enum dtype variable_dtype; /* before widening, if it is one variable */

    /* Operands come before what uses them, so the last node is the root. */
    size_t count, capacity;
    struct node nodes[];
};

static inline const struct node *expression_root(const struct expression *expression)
{
    return &expression->nodes[expression->count - 1];
}

static inline int node_number(const struct expression *expression, const struct node *node)
{
    return (int)(node - expression->nodes);
}

/* Whether it compares two texts whose codes are in different dictionaries. */
static inline bool node_ranks_text(const struct node *node)
{
    const struct node *a = node->operands[0], *b = node->operands[1];
    if (!operation_compares(node->operation) || a->dtype != DTYPE_TEXT || b->dtype != DTYPE_TEXT)
        return false;
    return !operation_is_variable(a->operation) || !operation_is_variable(b->operation) ||
           a->input != b->input || a->origin != b->origin;
}

/* How many constants it reads. constants.c says what they are. */
static inline size_t node_slots(const struct node *node)
{
    enum operation operation = node->operation;
    if (node->dtype == DTYPE_TEXT)
        return operation_picks(operation) ? 2 : 0;
    if (operation_takes_time(operation))
        return node->operands[0]->dtype == DTYPE_TEXT;
    return operation_is_constant(operation) || operation_searches(operation) ||
           node_ranks_text(node);
}

/* NULL, with the error filled, if there is no memory. */
struct expression *expression_alloc(const char *text, const char *field, size_t capacity,
                                    struct error *error);
void expression_forget_words(struct expression *expression);

/*
 * Both are for an aggregate that is being parsed. The first moves the nodes from `first` on into an
 * argument of `call`. The second gives the call's number among `calls`.
 */
bool aggregates_take_argument(struct aggregate_calls *calls, struct aggregate_call *call,
                              struct expression *expression, size_t first, struct error *error);
bool aggregates_add(struct aggregate_calls *calls, const struct aggregate_call *call,
                    const struct expression *expression, size_t *number, struct error *error);

/* Reports a fault at a place in the text. Always false. */
bool expression_fault(const struct expression *expression, struct text_span span,
                      struct error *error, const char *format, ...) PRINTF_LIKE(4);

/* What to write in place of a word of SQL's or Python's that is none of ours, or NULL. */
const char *expression_advice(const struct expression *expression, struct text_span span);

/* Appends the text that a quoted token or name stands for. */
void expression_unquote(const struct expression *expression, struct text_span span,
                        struct bytes *out);

/* Needs the names checked first. */
bool expression_check_types(struct expression *expression, const struct variable *variables,
                            struct error *error);
/* The type in which two numbers meet. */
enum dtype node_common_dtype(const struct node *a, const struct node *b);
/* Needs the types checked first. */
void expression_find_ranges(struct expression *expression, const struct variable *variables);

/* Appends the lines that say whether a node's value is present, and whether it overflowed. */
void expression_write_sql(struct expression *expression, const struct node *node,
                          const struct variable *variables);

/* Appends each word's seconds since 1970, as int64, for the date function `call`. */
bool expression_read_dates(const struct expression *expression, const struct node *call,
                           const struct dictionary *words, struct bytes *seconds,
                           struct error *error);

enum token_type {
    TOKEN_END,
    TOKEN_NUMBER,
    TOKEN_QUOTED,
    TOKEN_NAME,
    TOKEN_SYMBOL, /* an operator, a bracket or a keyword */
};

struct expression_token {
    enum token_type type;
    struct text_span span;
    struct number number;
};

/* Replaces a token with the one after it. Start from {0}. */
bool token_next(const struct expression *expression, struct expression_token *token,
                struct error *error);
bool token_is(const struct expression *expression, const struct expression_token *token,
              const char *spelling);
