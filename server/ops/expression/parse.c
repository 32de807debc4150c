/*
 * Parses an expression by precedence climbing, with Python's precedences. Each function returns the
 * node that it made last, or NULL once the error is filled.
 */
#include <stdlib.h>
#include <string.h>

#include "ops/expression/tree.h"

enum precedence {
    BINDS_CHOICE,
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_BIT_OR,
    BINDS_BIT_XOR,
    BINDS_BIT_AND,
    BINDS_SHIFT,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
};

struct operator_spelling {
    const char *text;
    enum operation operation;
    enum precedence precedence;
};

static const struct operator_spelling prefixes[] = {
    {"not", OP_NOT, BINDS_NOT}, {"!", OP_NOT, BINDS_NOT},     {"-", OP_NEGATE, BINDS_SIGN},
    {"+", OP_PLUS, BINDS_SIGN}, {"~", OP_INVERT, BINDS_SIGN}, {0},
};

static const struct operator_spelling infixes[] = {
    {"if", OP_CHOOSE, BINDS_CHOICE},
    {"or", OP_OR, BINDS_OR},
    {"||", OP_OR, BINDS_OR},
    {"and", OP_AND, BINDS_AND},
    {"&&", OP_AND, BINDS_AND},
    {"<", OP_LESS, BINDS_COMPARISON},
    {"<=", OP_LESS_EQUAL, BINDS_COMPARISON},
    {">", OP_GREATER, BINDS_COMPARISON},
    {">=", OP_GREATER_EQUAL, BINDS_COMPARISON},
    {"==", OP_EQUAL, BINDS_COMPARISON},
    {"!=", OP_UNEQUAL, BINDS_COMPARISON},
    {"|", OP_BIT_OR, BINDS_BIT_OR},
    {"^", OP_BIT_XOR, BINDS_BIT_XOR},
    {"&", OP_BIT_AND, BINDS_BIT_AND},
    {"<<", OP_SHIFT_LEFT, BINDS_SHIFT},
    {">>", OP_SHIFT_RIGHT, BINDS_SHIFT},
    {"+", OP_ADD, BINDS_SUM},
    {"-", OP_SUBTRACT, BINDS_SUM},
    {"*", OP_MULTIPLY, BINDS_PRODUCT},
    {"/", OP_DIVIDE, BINDS_PRODUCT},
    {"//", OP_QUOTIENT, BINDS_PRODUCT},
    {"%", OP_REMAINDER, BINDS_PRODUCT},
    {0},
};

static const struct operator_spelling functions[] = {
    {.text = "abs", .operation = OP_ABS},     {.text = "min", .operation = OP_MIN},
    {.text = "max", .operation = OP_MAX},     {.text = "popcount", .operation = OP_POPCOUNT},
    {.text = "isnan", .operation = OP_ISNAN}, {0},
};

struct parser {
    struct expression *expression;
    struct expression_token token; /* the next one */
    unsigned depth;
    struct error *error;
};

static struct node *parse_from(struct parser *parser, enum precedence lowest);

static struct node *refuse(struct parser *parser, struct text_span span, const char *fault)
{
    expression_fault(parser->expression, span, parser->error, "%s", fault);
    return NULL;
}

static bool advance(struct parser *parser)
{
    return token_next(parser->expression, &parser->token, parser->error);
}

static bool next_is(const struct parser *parser, const char *spelling)
{
    return token_is(parser->expression, &parser->token, spelling);
}

static bool expect(struct parser *parser, const char *spelling)
{
    if (!next_is(parser, spelling))
        return expression_fault(parser->expression, parser->token.span, parser->error,
                                "expected \"%s\"", spelling);
    return advance(parser);
}

static const struct operator_spelling *look_up(const struct parser *parser,
                                               const struct expression_token *token,
                                               const struct operator_spelling *table)
{
    while (table->text && !token_is(parser->expression, token, table->text))
        table++;
    return table->text ? table : NULL;
}

static struct node *add(struct parser *parser, enum operation operation, struct text_span span,
                        struct node *first, struct node *second, struct node *third)
{
    struct expression *expression = parser->expression;
    struct node node = {.operation = operation, .span = span, .operands = {first, second, third}};
    for (unsigned i = 0; i < operation_arity(operation); i++)
        if (!node.operands[i])
            return NULL;
    if (expression->count == expression->capacity) {
        expression_fault(expression, span, parser->error,
                         "use at most %d names, constants and operators", EXPRESSION_MAX_NODES);
        return NULL;
    }
    expression->nodes[expression->count] = node;
    return &expression->nodes[expression->count++];
}

/* The next token is the opening bracket. min and max take any number of arguments from two. */
static struct node *parse_call(struct parser *parser, const struct expression_token *name)
{
    const struct operator_spelling *function = look_up(parser, name, functions);
    if (!function)
        return refuse(parser, name->span, "the functions are abs, min, max, popcount and isnan");
    struct node *node = advance(parser) ? parse_from(parser, BINDS_CHOICE) : NULL;
    if (operation_arity(function->operation) == 1) {
        node = add(parser, function->operation, name->span, node, NULL, NULL);
    } else if (node) {
        do {
            struct node *next = expect(parser, ",") ? parse_from(parser, BINDS_CHOICE) : NULL;
            node = add(parser, function->operation, name->span, node, next, NULL);
        } while (node && next_is(parser, ","));
    }
    return node && expect(parser, ")") ? node : NULL;
}

static struct node *parse_atom(struct parser *parser)
{
    struct expression_token token = parser->token;
    if (next_is(parser, "(")) {
        struct node *inner = advance(parser) ? parse_from(parser, BINDS_CHOICE) : NULL;
        return inner && expect(parser, ")") ? inner : NULL;
    }
    if (token.type == TOKEN_END || token.type == TOKEN_SYMBOL)
        return refuse(parser, token.span, "expected a number, a name or \"(\"");
    if (!advance(parser))
        return NULL;
    if (token.type == TOKEN_NAME && next_is(parser, "("))
        return parse_call(parser, &token);

    enum operation operation = token.type == TOKEN_NAME     ? OP_NAME
                               : token.type == TOKEN_QUOTED ? OP_QUOTED
                                                            : OP_NUMBER;
    struct node *node = add(parser, operation, token.span, NULL, NULL, NULL);
    if (node)
        node->number = token.number;
    return node;
}

/* A negative number is one constant, so that x < -5 shares the program of x < 5. */
static struct node *negate_number(struct parser *parser, struct node *node)
{
    struct number *number = &node->number;
    uint64_t lowest = (uint64_t)INT64_MIN;
    if (number->dtype == DTYPE_FLOAT64)
        number->value.f = -number->value.f;
    else if (number->dtype == DTYPE_UINT64 && number->value.u > lowest)
        return refuse(parser, node->span, "the lowest integer is -9223372036854775808");
    else if (number->dtype == DTYPE_INT64 && number->value.u == lowest)
        number->dtype = DTYPE_UINT64;
    else
        *number = (struct number){DTYPE_INT64, {.u = -number->value.u}};
    return node;
}

static struct node *parse_prefixed(struct parser *parser, enum precedence lowest)
{
    struct text_span span = parser->token.span;
    const struct operator_spelling *prefix = look_up(parser, &parser->token, prefixes);
    if (!prefix)
        return parse_atom(parser);
    if (prefix->precedence < lowest)
        return refuse(parser, span, "put brackets around this negation");
    struct node *operand = advance(parser) ? parse_from(parser, prefix->precedence) : NULL;
    if (operand && operand->operation == OP_NUMBER && prefix->operation == OP_NEGATE)
        return negate_number(parser, operand);
    return add(parser, prefix->operation, span, operand, NULL, NULL);
}

/* a < b < c is a < b and b < c, with one node for b. */
static struct node *parse_comparisons(struct parser *parser, struct node *left)
{
    struct node *all = NULL;
    const struct operator_spelling *infix;
    while ((infix = look_up(parser, &parser->token, infixes)) &&
           infix->precedence == BINDS_COMPARISON) {
        struct text_span span = parser->token.span;
        struct node *right = advance(parser) ? parse_from(parser, BINDS_BIT_OR) : NULL;
        struct node *link = add(parser, infix->operation, span, left, right, NULL);
        all = all ? add(parser, OP_AND, span, all, link, NULL) : link;
        if (!all)
            break;
        left = right;
    }
    return all;
}

static struct node *parse_infix(struct parser *parser, const struct operator_spelling *infix,
                                struct node *left)
{
    if (infix->precedence == BINDS_COMPARISON)
        return parse_comparisons(parser, left);
    struct text_span span = parser->token.span;
    struct node *right = advance(parser) ? parse_from(parser, infix->precedence + 1) : NULL;
    if (infix->operation != OP_CHOOSE)
        return add(parser, infix->operation, span, left, right, NULL);
    struct node *other = right && expect(parser, "else") ? parse_from(parser, BINDS_CHOICE) : NULL;
    return add(parser, OP_CHOOSE, span, left, other, right);
}

/* The longest expression whose operators bind at least as tightly as `lowest`. */
static struct node *parse_from(struct parser *parser, enum precedence lowest)
{
    if (++parser->depth > EXPRESSION_MAX_DEPTH) {
        expression_fault(parser->expression, parser->token.span, parser->error,
                         "nest brackets and operators at most %d deep", EXPRESSION_MAX_DEPTH);
        return NULL;
    }
    struct node *node = parse_prefixed(parser, lowest);
    const struct operator_spelling *infix;
    while (node && (infix = look_up(parser, &parser->token, infixes)) &&
           infix->precedence >= lowest)
        node = parse_infix(parser, infix, node);
    parser->depth--;
    return node;
}

static bool parse_whole(struct expression *expression, struct error *error)
{
    struct parser parser = {.expression = expression, .error = error};
    if (!advance(&parser) || !parse_from(&parser, BINDS_CHOICE))
        return false;
    if (parser.token.type != TOKEN_END)
        return expression_fault(expression, parser.token.span, error,
                                next_is(&parser, ")") ? "this bracket closes nothing"
                                                      : "expected an operator");
    return true;
}

struct expression *expression_parse(const char *text, const char *field, struct error *error)
{
    size_t length = strlen(text);
    if (length > EXPRESSION_MAX_LENGTH) {
        error_fill(error, ERROR_INVALID_EXPRESSION, field, "%s has %zu bytes; use at most %d",
                   field, length, EXPRESSION_MAX_LENGTH);
        return NULL;
    }
    /* No token makes more than two nodes. */
    size_t capacity = MIN(2 * length, EXPRESSION_MAX_NODES);
    struct expression *expression = malloc(sizeof *expression + capacity * sizeof(struct node));
    if (!expression) {
        (void)error_memory(error);
        return NULL;
    }
    *expression = (struct expression){.text = text, .field = field, .capacity = capacity};
    if (!parse_whole(expression, error)) {
        free(expression);
        return NULL;
    }
    return expression;
}

void expression_free(struct expression *expression)
{
    if (expression)
        bytes_free(&expression->source);
    free(expression);
}
