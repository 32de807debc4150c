/*
 * Parses an expression by precedence climbing, with Python's precedences. Each function returns the
 * node that it made last, or NULL once the error is filled.
 */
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
    BINDS_POWER,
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
    {"in", OP_EQUAL, BINDS_COMPARISON},
    {"not", OP_NOT, BINDS_COMPARISON}, /* not in */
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
    {"**", OP_POWER, BINDS_POWER},
    {0},
};

#define FUNCTION_NAMES                                                                    \
    "abs, min, max, popcount, isnan, ismissing, coalesce, round, floor, sqrt, log, exp, " \
    "startswith, contains, year, month, day, hour, weekday and date"

static const struct operator_spelling functions[] = {
    {"abs", OP_ABS},
    {"min", OP_MIN},
    {"max", OP_MAX},
    {"popcount", OP_POPCOUNT},
    {"isnan", OP_ISNAN},
    {"ismissing", OP_ISMISSING},
    {"coalesce", OP_COALESCE},
    {"round", OP_ROUND},
    {"floor", OP_FLOOR},
    {"sqrt", OP_SQRT},
    {"log", OP_LOG},
    {"exp", OP_EXP},
    {"startswith", OP_STARTSWITH},
    {"contains", OP_CONTAINS},
    {"year", OP_YEAR},
    {"month", OP_MONTH},
    {"day", OP_DAY},
    {"hour", OP_HOUR},
    {"weekday", OP_WEEKDAY},
    {"date", OP_DATE},
    {0},
};

#define AGGREGATE_NAMES \
    "count, sum, min, max, mean, var, std, median, quantile, count_distinct, corr, first and last"

static const struct aggregate_spelling {
    const char *text;
    enum aggregate_op op;
} aggregates[] = {
    {"count", AGGREGATE_COUNT},       {"sum", AGGREGATE_SUM},
    {"min", AGGREGATE_MIN},           {"max", AGGREGATE_MAX},
    {"mean", AGGREGATE_MEAN},         {"var", AGGREGATE_VAR},
    {"std", AGGREGATE_STD},           {"median", AGGREGATE_QUANTILE},
    {"quantile", AGGREGATE_QUANTILE}, {"count_distinct", AGGREGATE_COUNT_DISTINCT},
    {"corr", AGGREGATE_CORR},         {"first", AGGREGATE_FIRST},
    {"last", AGGREGATE_LAST},         {0},
};

struct parser {
    struct expression *expression;
    struct expression_token token; /* the next one */
    unsigned depth;
    struct aggregate_calls *calls; /* NULL where there may be none */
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
    if (next_is(parser, spelling))
        return advance(parser);
    const char *advice = expression_advice(parser->expression, parser->token.span);
    if (advice)
        return refuse(parser, parser->token.span, advice);
    return expression_fault(parser->expression, parser->token.span, parser->error,
                            "expected \"%s\"", spelling);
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

static struct node *parse_after(struct parser *parser, const char *spelling)
{
    return expect(parser, spelling) ? parse_from(parser, BINDS_CHOICE) : NULL;
}

static bool parse_fraction(struct parser *parser, double *fraction)
{
    if (!expect(parser, ","))
        return false;
    struct expression_token token = parser->token;
    *fraction = expression_cast(token.number, DTYPE_FLOAT64).value.f;
    if (token.type != TOKEN_NUMBER || !(*fraction >= 0 && *fraction <= 1))
        return refuse(parser, token.span, "expected a number from 0 to 1, such as 0.95");
    return advance(parser);
}

#define MISPLACED_AGGREGATE                                                                       \
    "this is an aggregate, and belongs in a query's select; to filter by one, use a pipeline of " \
    "two queries"

/* Its first argument, if it has one, has been parsed into the nodes from `first` on. */
static struct node *finish_aggregate(struct parser *parser, const struct expression_token *name,
                                     enum aggregate_op op, size_t first)
{
    struct expression *expression = parser->expression;
    struct aggregate_call call = {.op = op, .fraction = 0.5};
    size_t number;
    if (!parser->calls)
        return refuse(parser, name->span, MISPLACED_AGGREGATE);
    if (expression->count > first &&
        !aggregates_take_argument(parser->calls, &call, expression, first, parser->error))
        return NULL;
    if (op == AGGREGATE_CORR &&
        !(parse_after(parser, ",") &&
          aggregates_take_argument(parser->calls, &call, expression, first, parser->error)))
        return NULL;
    if (token_is(expression, name, "quantile") && !parse_fraction(parser, &call.fraction))
        return NULL;
    if (!expect(parser, ")") ||
        !aggregates_add(parser->calls, &call, expression, &number, parser->error))
        return NULL;
    struct node *node = add(parser, OP_AGGREGATE, name->span, NULL, NULL, NULL);
    if (node)
        node->variable = number;
    return node;
}

/* min, max and coalesce take any number of arguments from two, and round one or two. */
static struct node *finish_function(struct parser *parser, struct text_span span,
                                    enum operation operation, struct node *node)
{
    if (operation == OP_ROUND && next_is(parser, ","))
        operation = OP_ROUND_TO;
    do {
        struct node *next = operation_arity(operation) > 1 ? parse_after(parser, ",") : NULL;
        node = add(parser, operation, span, node, next, NULL);
    } while (node && operation_picks(operation) && next_is(parser, ","));
    return node && expect(parser, ")") ? node : NULL;
}

/* The next token is the opening bracket. With one argument, min and max are aggregates. */
static struct node *parse_call(struct parser *parser, const struct expression_token *name)
{
    const struct operator_spelling *function = look_up(parser, name, functions);
    const struct aggregate_spelling *aggregate = aggregates;
    while (aggregate->text && !token_is(parser->expression, name, aggregate->text))
        aggregate++;
    if (!function && !aggregate->text)
        return refuse(parser, name->span,
                      parser->calls ? "the aggregates are " AGGREGATE_NAMES
                                      "; the functions are " FUNCTION_NAMES
                                    : "the functions are " FUNCTION_NAMES);

    size_t first = parser->expression->count;
    if (!advance(parser))
        return NULL;
    if (!function && aggregate->op == AGGREGATE_COUNT && next_is(parser, "*") && !advance(parser))
        return NULL;
    if (!function && aggregate->op == AGGREGATE_COUNT && next_is(parser, ")"))
        return finish_aggregate(parser, name, AGGREGATE_COUNT, first);
    struct node *node = parse_from(parser, BINDS_CHOICE);
    if (!node)
        return NULL;
    bool is_alone = aggregate->text && next_is(parser, ")");
    if (function && is_alone && !parser->calls)
        return refuse(parser, parser->token.span,
                      "expected \",\"; of one value, " MISPLACED_AGGREGATE);
    if (!function || is_alone)
        return finish_aggregate(parser, name, aggregate->op, first);
    return finish_function(parser, name->span, function->operation, node);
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

/* a in (b, c) is a == b or a == c, with one node for a. */
static struct node *parse_membership(struct parser *parser, struct node *left)
{
    struct text_span span = parser->token.span;
    bool is_negated = next_is(parser, "not");
    if ((is_negated && !advance(parser)) || !expect(parser, "in"))
        return NULL;
    if (!next_is(parser, "("))
        return refuse(parser, parser->token.span,
                      "expected a list in brackets, as in x in (1, 2); to look inside a text, "
                      "write contains(x, 'abc')");
    if (!advance(parser))
        return NULL;
    struct node *any = NULL;
    do {
        struct text_span place = parser->token.span;
        struct node *equal =
            add(parser, OP_EQUAL, place, left, parse_from(parser, BINDS_CHOICE), NULL);
        any = any ? add(parser, OP_OR, span, any, equal, NULL) : equal;
        if (!any || (!next_is(parser, ")") && !expect(parser, ",")))
            return NULL;
    } while (!next_is(parser, ")"));
    if (!advance(parser))
        return NULL;
    return is_negated ? add(parser, OP_NOT, span, any, NULL, NULL) : any;
}

static bool membership_is_next(const struct parser *parser)
{
    return next_is(parser, "in") || next_is(parser, "not");
}

/* a < b < c is a < b and b < c, with one node for b. */
static struct node *parse_comparisons(struct parser *parser, struct node *left)
{
    struct node *all = NULL;
    const struct operator_spelling *infix;
    while ((infix = look_up(parser, &parser->token, infixes)) &&
           infix->precedence == BINDS_COMPARISON) {
        if (membership_is_next(parser))
            return all ? refuse(parser, parser->token.span, "put brackets around the comparison")
                       : parse_membership(parser, left);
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
    enum precedence lowest = infix->operation == OP_POWER ? BINDS_SIGN : infix->precedence + 1;
    struct node *right = advance(parser) ? parse_from(parser, lowest) : NULL;
    if (infix->operation != OP_CHOOSE)
        return add(parser, infix->operation, span, left, right, NULL);
    struct node *other = right ? parse_after(parser, "else") : NULL;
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

static bool parse_whole(struct expression *expression, struct aggregate_calls *calls,
                        struct error *error)
{
    struct parser parser = {.expression = expression, .calls = calls, .error = error};
    if (!advance(&parser) || !parse_from(&parser, BINDS_CHOICE))
        return false;
    if (parser.token.type == TOKEN_END)
        return true;
    const char *advice = next_is(&parser, ")") ? "this bracket closes nothing"
                                               : expression_advice(expression, parser.token.span);
    return refuse(&parser, parser.token.span, advice ? advice : "expected an operator");
}

struct expression *expression_parse_aggregates(const char *text, const char *field,
                                               struct aggregate_calls *calls, struct error *error)
{
    size_t length = strlen(text);
    if (length > EXPRESSION_MAX_LENGTH) {
        error_fill(error, ERROR_INVALID_EXPRESSION, field, "%s has %zu bytes; use at most %d",
                   field, length, EXPRESSION_MAX_LENGTH);
        return NULL;
    }
    /* No token makes more than two nodes. */
    size_t capacity = MIN(2 * length, EXPRESSION_MAX_NODES);
    struct expression *expression = expression_alloc(text, field, capacity, error);
    if (expression && !parse_whole(expression, calls, error)) {
        expression_free(expression);
        return NULL;
    }
    return expression;
}

struct expression *expression_parse(const char *text, const char *field, struct error *error)
{
    return expression_parse_aggregates(text, field, NULL, error);
}
