/* An expression from the inside, shared by its steps: token, parse, check, write, constants,
 * evaluate. */
#pragma once

#include "base/bytes.h"
#include "ops/expression/expression.h"

enum operation {
    OP_NUMBER,
    OP_QUOTED,
    OP_NAME,

    OP_NEGATE,
    OP_PLUS,
    OP_INVERT,
    OP_NOT,
    OP_ABS,
    OP_POPCOUNT,
    OP_ISNAN,

    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_QUOTIENT,
    OP_REMAINDER,
    OP_MIN,
    OP_MAX,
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
    bool constant;       /* it uses no variable */
    size_t variable;     /* a name's */
    struct input *words; /* for text and times: whose dictionary or unit gives it meaning */
    bool translates;     /* it compares texts that have different dictionaries */
};

struct expression {
    const char *text, *field;
    struct bytes source;
    size_t constant_count;

    /* Operands come before what uses them, so the last node is the root. */
    size_t count, capacity;
    struct node nodes[];
};

/* Reports a fault at a place in the text. Always false. */
bool expression_fault(const struct expression *expression, struct text_span span,
                      struct error *error, const char *format, ...) PRINTF_LIKE(4);

/* Appends the text that a quoted token or name stands for. */
void expression_unquote(const struct expression *expression, struct text_span span,
                        struct bytes *out);

/* Needs the names checked first. */
bool expression_check_types(struct expression *expression, const struct variable *variables,
                            struct error *error);
/* The type in which two numbers meet. */
enum dtype node_common_dtype(const struct node *a, const struct node *b);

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
