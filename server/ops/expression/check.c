/*
 * Gives each node of an expression its type. Integers are int64, or uint64 where that takes part.
 * float32 stays float32 beside itself and beside constants, as in NumPy, so x == 0.1 finds the
 * float32 that was written as 0.1. A bool is a truth value. Text and times can only be compared.
 */
#include <string.h>

#include "codecs/moment.h"
#include "ops/expression/tree.h"

static bool refuse_name(const struct expression *expression, const struct node *node,
                        const struct variable *variables, size_t count, struct error *error)
{
    struct bytes names = {0};
    for (size_t i = 0; i < count && names.length < 200; i++)
        if (strlen(variables[i].name) < 100)
            bytes_printf(&names, "%s%s", names.length ? ", " : "", variables[i].name);
    if (bytes_check(&names, error))
        expression_fault(expression, node->span, error,
                         "unknown name; use %s, or put quotes around text",
                         names.length ? names.data : "a column's name");
    bytes_free(&names);
    return false;
}

static bool resolve_name(const struct expression *expression, struct node *node,
                         const struct variable *variables, size_t count, struct error *error)
{
    struct bytes name = {0};
    expression_unquote(expression, node->span, &name);
    bool read = bytes_check(&name, error);
    node->variable = 0;
    while (read && node->variable < count && strcmp(variables[node->variable].name, name.data) != 0)
        node->variable++;
    bytes_free(&name);
    return read &&
           (node->variable < count || refuse_name(expression, node, variables, count, error));
}

bool expression_check_names(struct expression *expression, const struct variable *variables,
                            size_t count, struct error *error)
{
    for (struct node *node = expression->nodes; node < expression->nodes + expression->count;
         node++)
        if (node->operation == OP_NAME && !resolve_name(expression, node, variables, count, error))
            return false;
    return true;
}

static bool goes_with_float32(const struct node *node)
{
    return node->dtype == DTYPE_FLOAT32 || node->constant;
}

enum dtype node_common_dtype(const struct node *a, const struct node *b)
{
    if (dtype_is_float(a->dtype) || dtype_is_float(b->dtype)) {
        bool narrow = goes_with_float32(a) && goes_with_float32(b) && !(a->constant && b->constant);
        return narrow ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
    }
    return a->dtype == DTYPE_UINT64 || b->dtype == DTYPE_UINT64 ? DTYPE_UINT64 : DTYPE_INT64;
}

static enum dtype variable_dtype(enum dtype dtype)
{
    if (dtype == DTYPE_BOOL)
        return DTYPE_TRUTH;
    return dtype_is_integer(dtype) && dtype != DTYPE_UINT64 ? DTYPE_INT64 : dtype;
}

static enum dtype result_dtype(const struct node *node)
{
    const struct node *a = node->operands[0];
    const struct node *b = node->operands[operation_arity(node->operation) > 1];
    enum dtype common = node_common_dtype(a, b);
    switch (node->operation) {
    case OP_POPCOUNT:
        return DTYPE_INT64;
    case OP_DIVIDE:
        return dtype_is_float(common) ? common : DTYPE_FLOAT64;
    case OP_INVERT:
    case OP_BIT_AND:
    case OP_BIT_OR:
    case OP_BIT_XOR:
    case OP_CHOOSE:
        return a->dtype == DTYPE_TRUTH && b->dtype == DTYPE_TRUTH ? DTYPE_TRUTH : common;
    case OP_NOT:
    case OP_ISNAN:
    case OP_AND:
    case OP_OR:
        return DTYPE_TRUTH;
    default:
        return operation_compares(node->operation) ? DTYPE_TRUTH : common;
    }
}

static bool is_empty_column(const struct node *node)
{
    return node->operation == OP_NAME && node->words && node->words->info.rows == 0;
}

/* Quoted text takes its meaning from the dictionary of the column that it is compared with. */
static bool check_text_comparison(const struct expression *expression, struct node *node,
                                  struct error *error)
{
    struct node *a = node->operands[0], *b = node->operands[1];
    /* An empty list has no way to show that it is one of text. */
    if (is_empty_column(a) || is_empty_column(b)) {
        struct node *other = is_empty_column(a) ? b : a;
        if (other->operation == OP_QUOTED)
            *other = (struct node){.operation = OP_NUMBER, .dtype = DTYPE_INT64, .constant = true};
        return true;
    }
    if (a->dtype != b->dtype)
        return expression_fault(expression, node->span, error,
                                "text cannot be compared with a number; write text in quotes, and "
                                "numbers without");
    node->translates = !a->constant && !b->constant && a->words != b->words;
    if (node->translates)
        return true;
    struct input *words = a->words ? a->words : b->words;
    if ((a->constant && b->constant) || (b->words && b->words != words))
        return expression_fault(expression, node->span, error,
                                "compare a quoted text with one column");
    a->words = b->words = words;
    return true;
}

/* Makes quoted text a number in the units of the column that it is compared with. */
static bool read_moment(const struct expression *expression, struct node *quoted,
                        const struct column_info *type, struct error *error)
{
    struct bytes text = {0};
    struct moment moment;
    expression_unquote(expression, quoted->span, &text);
    bool ok = bytes_check(&text, error);
    if (ok && !(text.data && moment_parse(text.data, text.length, &moment)))
        ok = expression_fault(expression, quoted->span, error,
                              "write this in ISO 8601, as in '2024-12-31' or '2024-12-31 23:59'");
    if (ok && !moment_convert(moment, type, &quoted->number.value))
        ok = expression_fault(expression, quoted->span, error,
                              "this is finer or further than that %s column can hold",
                              dtype_name(type->dtype));
    bytes_free(&text);
    quoted->dtype = DTYPE_INT64;
    return ok;
}

static bool check_time_comparison(const struct expression *expression, struct node *node,
                                  struct error *error)
{
    bool left_is_time = dtype_is_time(node->operands[0]->dtype);
    struct node *time = node->operands[!left_is_time], *other = node->operands[left_is_time];
    const struct column_info *type = &time->words->info;
    if (other->operation == OP_QUOTED)
        return read_moment(expression, other, type, error);
    if (other->dtype != time->dtype)
        return expression_fault(
            expression, node->span, error,
            "compare a %s with another, or with one in quotes, as in '2024-12-31'",
            dtype_name(time->dtype));
    const struct column_info *other_type = &other->words->info;
    if (!other_type->time_zone[0] != !type->time_zone[0])
        return expression_fault(
            expression, node->span, error,
            "one of these timestamps has a zone and the other none; give both one");
    if (other_type->time_digits != type->time_digits)
        return expression_fault(
            expression, node->span, error,
            "these timestamps have %d and %d decimals; upload both with as many", type->time_digits,
            other_type->time_digits);
    return true;
}

static bool check_operator(const struct expression *expression, struct node *node,
                           struct error *error)
{
    bool text = false, floats = false, times = false;
    node->constant = true;
    for (unsigned i = 0; i < operation_arity(node->operation); i++) {
        text |= node->operands[i]->dtype == DTYPE_TEXT;
        floats |= dtype_is_float(node->operands[i]->dtype);
        times |= dtype_is_time(node->operands[i]->dtype);
        node->constant &= node->operands[i]->constant;
    }
    node->dtype = result_dtype(node);
    if (times && operation_compares(node->operation))
        return check_time_comparison(expression, node, error);
    if (times)
        return expression_fault(expression, node->span, error,
                                "this needs numbers; a date or a timestamp can only be compared, "
                                "as in x >= '2024-12-31'");
    if (text && operation_compares(node->operation))
        return check_text_comparison(expression, node, error);
    if (text)
        return expression_fault(expression, node->span, error,
                                "this needs numbers; text can only be compared, as in x == 'abc'");
    if (floats && operation_takes_bits(node->operation))
        return expression_fault(expression, node->span, error,
                                "this needs integers, not floats; to join conditions, use and, or "
                                "and not");
    return true;
}

bool expression_check_types(struct expression *expression, const struct variable *variables,
                            struct error *error)
{
    struct node *root = &expression->nodes[expression->count - 1];
    for (struct node *node = expression->nodes; node <= root; node++) {
        if (node->operation == OP_NAME) {
            node->dtype = variable_dtype(variables[node->variable].dtype);
            node->words = variables[node->variable].input;
        } else if (operation_is_constant(node->operation)) {
            node->dtype = node->operation == OP_QUOTED ? DTYPE_TEXT : node->number.dtype;
            node->constant = true;
        } else if (!check_operator(expression, node, error)) {
            return false;
        }
    }
    if (root->dtype == DTYPE_TEXT)
        return expression_fault(expression, root->span, error,
                                "text must be compared with something, as in x == 'abc'");
    if (dtype_is_time(root->dtype))
        return expression_fault(expression, root->span, error,
                                "this must be compared with something, as in x >= '2024-12-31'");
    return true;
}

enum dtype expression_dtype(const struct expression *expression)
{
    return expression->nodes[expression->count - 1].dtype;
}

bool expression_uses(const struct expression *expression, size_t variable)
{
    for (size_t i = 0; i < expression->count; i++)
        if (expression->nodes[i].operation == OP_NAME && expression->nodes[i].variable == variable)
            return true;
    return false;
}

unsigned expression_cost(const struct expression *expression)
{
    unsigned cost = 0;
    for (size_t i = 0; i < expression->count; i++) {
        const struct node *node = &expression->nodes[i];
        bool divides = node->operation == OP_QUOTIENT || node->operation == OP_REMAINDER;
        cost += !divides ? 1 : dtype_is_float(node->dtype) ? 200 : 30;
    }
    return cost;
}
