/*
 * Gives each node of an expression its type. Integers are int64, or uint64 where that takes part.
 * float32 stays float32 beside itself and beside constants, as in NumPy, so x == 0.1 finds the
 * float32 that was written as 0.1. A bool is a truth value. Text and times are no numbers.
 */
#include "codecs/moment.h"
#include "ops/expression/tree.h"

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
    case OP_POWER:
        if (b->operation == OP_NUMBER && b->dtype == DTYPE_INT64 && b->number.value.i >= 0)
            return common;
        return dtype_is_float(common) ? common : DTYPE_FLOAT64;
    case OP_ROUND_TO:
        return a->dtype == DTYPE_TRUTH ? DTYPE_INT64 : a->dtype;
    case OP_SQRT:
    case OP_LOG:
    case OP_EXP:
        return DTYPE_FLOAT64;
    case OP_DIVIDE:
        return dtype_is_float(common) ? common : DTYPE_FLOAT64;
    case OP_INVERT:
    case OP_BIT_AND:
    case OP_BIT_OR:
    case OP_BIT_XOR:
    case OP_CHOOSE:
    case OP_COALESCE:
        return a->dtype == DTYPE_TRUTH && b->dtype == DTYPE_TRUTH ? DTYPE_TRUTH : common;
    case OP_NOT:
    case OP_ISNAN:
    case OP_ISMISSING:
    case OP_AND:
    case OP_OR:
        return DTYPE_TRUTH;
    default:
        return operation_compares(node->operation) ? DTYPE_TRUTH : common;
    }
}

/* An empty list has no way to show that it is one of text, so it becomes that where it must. */
static void adapt_empty_columns(struct node *node)
{
    struct node *a = node->operands[0], *b = node->operands[operation_arity(node->operation) > 1];
    if (!operation_takes_time(node->operation) && a->dtype != DTYPE_TEXT && b->dtype != DTYPE_TEXT)
        return;
    struct node *other = a->dtype == DTYPE_TEXT ? b : a;
    if (other->operation == OP_NAME && dtype_is_number(other->dtype) && other->input &&
        other->input->info.rows == 0)
        other->dtype = DTYPE_TEXT;
}

static bool check_text_comparison(const struct expression *expression, struct node *node,
                                  struct error *error)
{
    const struct node *a = node->operands[0], *b = node->operands[1];
    if (a->dtype != b->dtype)
        return expression_fault(expression, node->span, error,
                                "text cannot be compared with a number; write text in quotes, and "
                                "numbers without");
    return a->operation != OP_QUOTED || b->operation != OP_QUOTED ||
           expression_fault(expression, node->span, error,
                            "compare a quoted text with a column; a name goes in backticks");
}

static struct column_info time_type(const struct node *node)
{
    return node->dtype == DTYPE_DATE ? (struct column_info){.dtype = DTYPE_DATE}
                                     : column_type_of(&node->input->info);
}

static bool parse_moment(const struct expression *expression, const struct node *quoted,
                         struct moment *moment, struct error *error)
{
    struct bytes text = {0};
    expression_unquote(expression, quoted->span, &text);
    bool ok = bytes_check(&text, error);
    if (ok && !(text.data && moment_parse(text.data, text.length, moment)))
        ok = expression_fault(expression, quoted->span, error,
                              "write this in ISO 8601, as in '2024-12-31' or '2024-12-31 23:59'");
    bytes_free(&text);
    return ok;
}

/* As the middle of a < b < c is, when `user` is the second comparison. */
static bool was_used_before(const struct node *operand, const struct node *user)
{
    for (const struct node *node = operand + 1; node < user; node++)
        if (node->operands[0] == operand || node->operands[1] == operand)
            return true;
    return false;
}

/* Makes quoted text a number in the units of the column that `user` compares it with. */
static bool read_moment(const struct expression *expression, struct node *quoted,
                        const struct node *user, const struct column_info *type,
                        struct error *error)
{
    int64_t before = quoted->number.value.i;
    struct moment moment = {0};
    bool ok = parse_moment(expression, quoted, &moment, error);
    if (ok && !moment_convert(moment, type, &quoted->number.value))
        ok = expression_fault(expression, quoted->span, error,
                              "this is finer or further than that %s column can hold",
                              dtype_name(type->dtype));
    if (ok && was_used_before(quoted, user) &&
        (quoted->dtype == DTYPE_TEXT || quoted->number.value.i != before))
        ok = expression_fault(expression, quoted->span, error,
                              "this meets columns of two types; write it twice, once for each");
    quoted->dtype = DTYPE_INT64;
    return ok;
}

/* For two times that are compared, or of which one is picked. */
static bool check_time_pair(const struct expression *expression, struct node *node,
                            struct error *error)
{
    bool left_is_time = dtype_is_time(node->operands[0]->dtype);
    struct node *time = node->operands[!left_is_time], *other = node->operands[left_is_time];
    struct column_info type = time_type(time);
    if (operation_picks(node->operation)) {
        node->dtype = time->dtype;
        node->input = time->input;
    }
    if (other->operation == OP_QUOTED)
        return read_moment(expression, other, node, &type, error);
    if (other->dtype != time->dtype)
        return expression_fault(
            expression, node->span, error,
            "compare a %s with another, or with one in quotes, as in '2024-12-31'%s",
            dtype_name(time->dtype),
            other->dtype == DTYPE_TEXT || dtype_is_time(other->dtype) ? "; date(x) gives a date"
                                                                      : "");
    struct column_info other_type = time_type(other);
    if (!other_type.time_zone[0] != !type.time_zone[0])
        return expression_fault(
            expression, node->span, error,
            "one of these timestamps has a zone and the other none; give both one");
    if (other_type.time_digits != type.time_digits)
        return expression_fault(
            expression, node->span, error,
            "these timestamps have %d and %d decimals; upload both with as many", type.time_digits,
            other_type.time_digits);
    return true;
}

static bool check_time_operator(const struct expression *expression, struct node *node,
                                struct error *error)
{
    enum operation operation = node->operation;
    if (operation_compares(operation) || operation_picks(operation))
        return check_time_pair(expression, node, error);
    if (operation == OP_ADD || operation == OP_SUBTRACT) {
        enum dtype a = node->operands[0]->dtype, b = node->operands[1]->dtype;
        node->dtype = a == b ? DTYPE_INT64 : DTYPE_DATE;
        if (a == DTYPE_DATE && (b == DTYPE_INT64 || (b == DTYPE_DATE && operation == OP_SUBTRACT)))
            return true;
    }
    return expression_fault(expression, node->span, error,
                            "this needs numbers; a date or a timestamp can only be compared, as in "
                            "x >= '2024-12-31', or taken apart, as in year(x), and a date moved by "
                            "days or subtracted from another");
}

static bool check_text_operator(const struct expression *expression, struct node *node,
                                struct error *error)
{
    if (operation_compares(node->operation))
        return check_text_comparison(expression, node, error);
    if (node->operation != OP_CHOOSE && node->operation != OP_COALESCE)
        return expression_fault(expression, node->span, error,
                                "this needs numbers; text can only be compared, as in x == 'abc'");
    node->dtype = DTYPE_TEXT;
    return node->operands[0]->dtype == node->operands[1]->dtype ||
           expression_fault(expression, node->span, error,
                            "one choice is text and the other a number; make them alike");
}

static bool check_date_function(const struct expression *expression, struct node *node,
                                struct error *error)
{
    const struct node *a = node->operands[0];
    node->dtype = node->operation == OP_DATE ? DTYPE_DATE : DTYPE_INT64;
    if (a->operation == OP_QUOTED)
        return parse_moment(expression, a, &(struct moment){0}, error);
    return dtype_is_time(a->dtype) || a->dtype == DTYPE_TEXT ||
           expression_fault(expression, node->span, error,
                            "this needs a date, a timestamp or text that spells one, not a number");
}

static bool check_search(const struct expression *expression, struct node *node,
                         struct error *error)
{
    node->dtype = DTYPE_TRUTH;
    const struct node *text = node->operands[0], *wanted = node->operands[1];
    return (text->dtype == DTYPE_TEXT && !text->constant && wanted->operation == OP_QUOTED) ||
           expression_fault(expression, node->span, error,
                            "this needs a column of text and a text in quotes, as in (x, 'abc')");
}

static bool check_operator(const struct expression *expression, struct node *node,
                           struct error *error)
{
    enum operation operation = node->operation;
    bool text = false, floats = false, times = false;
    adapt_empty_columns(node);
    node->constant = true;
    for (unsigned i = 0; i < operation_arity(operation); i++) {
        text |= node->operands[i]->dtype == DTYPE_TEXT;
        floats |= dtype_is_float(node->operands[i]->dtype);
        times |= dtype_is_time(node->operands[i]->dtype);
        node->constant &= node->operands[i]->constant;
    }
    node->dtype = result_dtype(node);
    if (operation == OP_ISMISSING)
        return node->operands[0]->operation != OP_QUOTED ||
               expression_fault(expression, node->operands[0]->span, error,
                                "this is a text, and never missing; a name goes in backticks");
    if (operation == OP_CHOOSE && !dtype_is_number(node->operands[2]->dtype))
        return expression_fault(expression, node->operands[2]->span, error,
                                "text or a time must be compared with something, as in x == 'abc'");
    if (operation_takes_time(operation))
        return check_date_function(expression, node, error);
    if (operation_searches(operation))
        return check_search(expression, node, error);
    if (times)
        return check_time_operator(expression, node, error);
    if (text)
        return check_text_operator(expression, node, error);
    if (floats && operation_takes_bits(operation))
        return expression_fault(expression, node->span, error,
                                "this needs integers, not floats; to join conditions, use and, or "
                                "and not");
    if (operation == OP_ROUND_TO && dtype_is_float(node->operands[1]->dtype))
        return expression_fault(expression, node->span, error, "give a whole number of decimals");
    return true;
}

bool expression_check_types(struct expression *expression, const struct variable *variables,
                            struct error *error)
{
    expression_forget_words(expression);
    for (struct node *node = expression->nodes; node <= expression_root(expression); node++) {
        node->input = NULL;
        if (operation_is_variable(node->operation)) {
            const struct variable *variable = &variables[node->variable];
            expression->variable_dtype = variable->dtype;
            node->dtype = variable_dtype(variable->dtype);
            node->input = variable->input;
            node->origin = variable->origin;
        } else if (operation_is_constant(node->operation)) {
            node->dtype = node->operation == OP_QUOTED ? DTYPE_TEXT : node->number.dtype;
            node->constant = true;
        } else if (!check_operator(expression, node, error)) {
            return false;
        }
    }
    return true;
}

bool expression_check_is_number(const struct expression *expression, struct error *error)
{
    const struct node *root = expression_root(expression);
    if (root->dtype == DTYPE_TEXT)
        return expression_fault(expression, root->span, error,
                                "text must be compared with something, as in x == 'abc'");
    if (dtype_is_time(root->dtype))
        return expression_fault(expression, root->span, error,
                                "this must be compared with something, as in x >= '2024-12-31'");
    return true;
}
