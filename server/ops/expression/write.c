/*
 * Writes a checked expression as OpenCL: a line for each node, over the helpers in
 * kernels/lib/expression.cl. Nothing written here comes from the user's text.
 * constants.c says how text is compared.
 */
#include "ops/expression/tree.h"

/* The operators that OpenCL already has right, and the helpers for the rest. */
static const char *const symbols[OP_CHOOSE] = {
    [OP_BIT_AND] = "&", [OP_BIT_OR] = "|",   [OP_BIT_XOR] = "^",
    [OP_LESS] = "<",    [OP_GREATER] = ">",  [OP_LESS_EQUAL] = "<=",
    [OP_EQUAL] = "==",  [OP_UNEQUAL] = "!=", [OP_GREATER_EQUAL] = ">=",
};
static const char *const helpers[OP_CHOOSE] = {
    [OP_NEGATE] = "negate",
    [OP_ABS] = "abs",
    [OP_ADD] = "add",
    [OP_SUBTRACT] = "subtract",
    [OP_MULTIPLY] = "multiply",
    [OP_DIVIDE] = "divide",
    [OP_QUOTIENT] = "quotient",
    [OP_REMAINDER] = "remainder",
    [OP_MIN] = "min",
    [OP_MAX] = "max",
    [OP_SHIFT_LEFT] = "shift_left",
    [OP_SHIFT_RIGHT] = "shift_right",
};

static const char *type_name(enum dtype dtype)
{
    return dtype == DTYPE_TEXT ? "long" : dtype_opencl_name(dtype);
}

static int operand(const struct expression *expression, const struct node *node, unsigned which)
{
    return (int)(node->operands[which] - expression->nodes);
}

/* Comparing across these goes through a helper, since a conversion could change a value. */
enum family {
    FAMILY_LONG,
    FAMILY_ULONG,
    FAMILY_DOUBLE
};

static enum family family_of(const struct node *node)
{
    if (dtype_is_float(node->dtype))
        return FAMILY_DOUBLE;
    return node->dtype == DTYPE_UINT64 ? FAMILY_ULONG : FAMILY_LONG;
}

static void write_comparison(struct expression *expression, const struct node *node,
                             const char *symbol)
{
    static const char *const names[] = {"long", "ulong", "double"};
    struct bytes *out = &expression->source;
    int a = operand(expression, node, 0), b = operand(expression, node, 1);
    enum family left = family_of(node->operands[0]), right = family_of(node->operands[1]);
    const char *type = type_name(node_common_dtype(node->operands[0], node->operands[1]));
    if (node->translates)
        bytes_printf(out, "n%d %s (long)constants[constants[%zu] + v%zu]", a, symbol,
                     expression->constant_count++, node->operands[1]->variable);
    else if (left == right)
        bytes_printf(out, "(%s)n%d %s (%s)n%d", type, a, symbol, type, b);
    else if (left < right)
        bytes_printf(out, "order_%s_%s(n%d, n%d) %s 0", names[left], names[right], a, b, symbol);
    else
        bytes_printf(out, "0 %s order_%s_%s(n%d, n%d)", symbol, names[right], names[left], b, a);
}

static void write_unary(struct expression *expression, const struct node *node)
{
    struct bytes *out = &expression->source;
    int a = operand(expression, node, 0);
    if (helpers[node->operation])
        bytes_printf(out, "%s_%s(n%d)", type_name(node->dtype), helpers[node->operation], a);
    else if (node->operation == OP_POPCOUNT)
        bytes_printf(out, "popcount((ulong)n%d)", a);
    else if (node->operation == OP_ISNAN)
        bytes_printf(out, "n%d != n%d", a, a);
    else if (node->dtype == DTYPE_TRUTH)
        bytes_printf(out, "n%d == 0", a);
    else
        bytes_printf(out, "%cn%d", node->operation == OP_INVERT ? '~' : '+', a);
}

static void write_binary(struct expression *expression, const struct node *node)
{
    struct bytes *out = &expression->source;
    enum operation operation = node->operation;
    int a = operand(expression, node, 0), b = operand(expression, node, 1);
    const char *type = type_name(node->dtype);
    if (operation_compares(operation)) {
        write_comparison(expression, node, symbols[operation]);
    } else if (operation == OP_AND || operation == OP_OR) {
        bytes_printf(out, "(n%d != 0) %c (n%d != 0)", a, operation == OP_AND ? '&' : '|', b);
    } else if ((operation == OP_MIN || operation == OP_MAX) && !dtype_is_float(node->dtype)) {
        write_comparison(expression, node, operation == OP_MIN ? "<" : ">");
        bytes_printf(out, " ? (%s)n%d : (%s)n%d", type, a, type, b);
    } else if (symbols[operation]) {
        bytes_printf(out, "(%s)n%d %s (%s)n%d", type, a, symbols[operation], type, b);
    } else {
        bytes_printf(out, "%s_%s(n%d, n%d)", type, helpers[operation], a, b);
    }
}

static void write_node(struct expression *expression, const struct node *node)
{
    struct bytes *out = &expression->source;
    const char *type = type_name(node->dtype);
    bytes_printf(out, "    %s n%d = ", type, (int)(node - expression->nodes));
    if (operation_is_constant(node->operation))
        bytes_printf(out, "as_%s(constants[%zu])", type, expression->constant_count++);
    else if (node->operation == OP_NAME)
        bytes_printf(out, "%sv%zu", node->dtype == DTYPE_TEXT ? "2 * (long)" : "", node->variable);
    else if (node->operation == OP_CHOOSE)
        bytes_printf(out, "n%d != 0 ? (%s)n%d : (%s)n%d", operand(expression, node, 2), type,
                     operand(expression, node, 0), type, operand(expression, node, 1));
    else if (operation_arity(node->operation) == 1)
        write_unary(expression, node);
    else
        write_binary(expression, node);
    bytes_puts(out, ";\n");
}

bool expression_compile(struct expression *expression, const char *function,
                        const struct variable *variables, size_t count, struct error *error)
{
    if (!expression_check_names(expression, variables, count, error) ||
        !expression_check_types(expression, variables, error))
        return false;

    struct bytes *out = &expression->source;
    bytes_free(out);
    expression->constant_count = 0;
    bytes_printf(out,
                 "#include \"lib/expression.cl\"\n"
                 "static inline %s %s(global const ulong *constants",
                 type_name(expression_dtype(expression)), function);
    for (size_t i = 0; i < count; i++)
        bytes_printf(out, ", %s v%zu", dtype_opencl_name(variables[i].dtype), i);
    bytes_puts(out, ")\n{\n");
    for (size_t i = 0; i < expression->count; i++)
        write_node(expression, &expression->nodes[i]);
    bytes_printf(out, "    return n%zu;\n}\n", expression->count - 1);
    return bytes_check(out, error);
}

const char *expression_source(const struct expression *expression)
{
    return expression->source.data;
}

size_t expression_constant_count(const struct expression *expression)
{
    return expression->constant_count;
}
