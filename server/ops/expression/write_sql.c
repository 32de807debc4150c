/*
 * SQL's half of a function. Beside node number i's value, n<i>, go whether it is present, p<i>, and
 * whether it overflowed, o<i>. An overflow counts only in an operand that decides the result.
 */
#include "ops/expression/tree.h"

/* The numbers of a node and of its operands, with its last in the places that it lacks. */
struct numbers {
    int own, a, b, c;
};

/* The value of one operand that settles a condition whatever the other is, or -1. */
static int decisive_value(const struct node *node)
{
    bool is_logic = node->dtype == DTYPE_TRUTH;
    if (node->operation == OP_AND || (is_logic && node->operation == OP_BIT_AND))
        return 0;
    return node->operation == OP_OR || (is_logic && node->operation == OP_BIT_OR) ? 1 : -1;
}

static void write_variable_presence(struct bytes *out, const struct variable *variable,
                                    size_t number)
{
    bytes_printf(out, variable->has_present ? "row->p%zu" : "true", number);
    if (variable->blank_is_missing)
        bytes_printf(out, " && row->v%zu != 0", number);
}

static void write_presence(struct bytes *out, const struct node *node, struct numbers n)
{
    enum operation operation = node->operation;
    int decisive = decisive_value(node);
    if (operation_is_constant(operation))
        bytes_puts(out, "true");
    else if (operation == OP_CHOOSE)
        bytes_printf(out, "(p%d && n%d != 0 ? p%d : p%d)", n.c, n.c, n.a, n.b);
    else if (operation == OP_COALESCE)
        bytes_printf(out, "(p%d || p%d)", n.a, n.b);
    else if (decisive >= 0)
        bytes_printf(out, "(p%d & p%d) | (p%d & ((n%d != 0) == %d)) | (p%d & ((n%d != 0) == %d))",
                     n.a, n.b, n.a, n.a, decisive, n.b, n.b, decisive);
    else if (operation == OP_QUOTIENT || operation == OP_REMAINDER)
        bytes_printf(out, "p%d && p%d && n%d != 0", n.a, n.b, n.b);
    else
        bytes_printf(out, "p%d && p%d", n.a, n.b);
}

/*
 * Writes the true result, roughly, as a float. One that wrapped is 2^64 or more away from that.
 * False for an operation that cannot wrap.
 */
static bool write_estimate(struct bytes *out, enum operation operation, struct numbers n)
{
    static const char *const formats[OP_CHOOSE + 1] = {
        [OP_NEGATE] = "-a",
        [OP_ABS] = "fabs(a)",
        [OP_ADD] = "a + b",
        [OP_SUBTRACT] = "a - b",
        [OP_MULTIPLY] = "a * b",
        [OP_QUOTIENT] = "a / b",
        [OP_POWER] = "pown(a, (int)fmin(b, 128.0f))",
        [OP_ROUND_TO] = "a",
        [OP_SHIFT_LEFT] = "ldexp(a, b < 0 ? 128 : (int)fmin(b, 128.0f))",
        [OP_MIN] = "fmin(a, b)",
        [OP_MAX] = "fmax(a, b)",
        [OP_COALESCE] = "first ? a : b",
        [OP_CHOOSE] = "first ? a : b",
    };
    if (!formats[operation])
        return false;
    bytes_printf(out, "        float a = n%d, b = n%d;\n", n.a, n.b);
    if (operation == OP_CHOOSE)
        bytes_printf(out, "        bool first = p%d && n%d != 0;\n", n.c, n.c);
    if (operation == OP_COALESCE)
        bytes_printf(out, "        bool first = p%d;\n", n.a);
    bytes_printf(out, "        float estimate = %s;\n", formats[operation]);
    return true;
}

static void write_own_overflow(struct bytes *out, const struct node *node, struct numbers n)
{
    bool divides = node->operation == OP_QUOTIENT || node->operation == OP_REMAINDER;
    bytes_printf(out, "    if (p%d) {\n", n.own);
    if (node->dtype == DTYPE_DATE)
        bytes_printf(out, "        o%d |= n%d != (int)n%d;\n", n.own, n.own, n.own);
    else if (divides && node->dtype == DTYPE_UINT64)
        bytes_printf(out, "        o%d |= (float)n%d < 0 || (float)n%d < 0;\n", n.own, n.a, n.b);
    else if (node->dtype != DTYPE_TEXT && write_estimate(out, node->operation, n))
        bytes_printf(out, "        o%d |= fabs(estimate - (float)n%d) > 0x1p63f;\n", n.own, n.own);
    bytes_puts(out, "    }\n");
}

static void write_operands_overflow(struct bytes *out, const struct node *node, struct numbers n)
{
    int decisive = decisive_value(node);
    if (operation_arity(node->operation) == 0)
        bytes_puts(out, "false");
    else if (node->operation == OP_CHOOSE)
        bytes_printf(out, "o%d || (p%d && n%d != 0 ? o%d : o%d)", n.c, n.c, n.c, n.a, n.b);
    else if (node->operation == OP_COALESCE)
        bytes_printf(out, "o%d || (!p%d && o%d)", n.a, n.a, n.b);
    else if (decisive >= 0)
        bytes_printf(out, "o%d || (o%d && !(p%d && (n%d != 0) == %d))", n.a, n.b, n.a, n.a,
                     decisive);
    else
        bytes_printf(out, "o%d || o%d", n.a, n.b);
}

void expression_write_sql(struct expression *expression, const struct node *node,
                          const struct variable *variables)
{
    struct bytes *out = &expression->source;
    unsigned arity = operation_arity(node->operation);
    struct numbers n = {.own = node_number(expression, node)};
    if (arity > 0) {
        n.a = node_number(expression, node->operands[0]);
        n.b = node_number(expression, node->operands[arity > 1]);
        n.c = node_number(expression, node->operands[arity - 1]);
    }

    bytes_printf(out, "    bool p%d = ", n.own);
    if (!node->may_be_missing)
        bytes_puts(out, "true");
    else if (operation_is_variable(node->operation))
        write_variable_presence(out, &variables[node->variable], node->variable);
    else
        write_presence(out, node, n);
    if (node->may_be_missing && dtype_is_float(node->dtype))
        bytes_printf(out, " && n%d == n%d", n.own, n.own);

    bytes_printf(out, ", o%d = ", n.own);
    write_operands_overflow(out, node, n);
    bytes_puts(out, ";\n");
    if (node->may_overflow)
        write_own_overflow(out, node, n);
}
