/*
 * Writes a checked expression as OpenCL: a line for each node, over the helpers in
 * kernels/lib/expression.cl. Nothing written here comes from the user's text.
 * A text is its code, and constants.c says how texts are compared.
 */
#include <inttypes.h>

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
    [OP_ROUND] = "round",
    [OP_FLOOR] = "floor",
    [OP_SQRT] = "sqrt",
    [OP_LOG] = "log",
    [OP_EXP] = "exp",
    [OP_POWER] = "power",
    [OP_ROUND_TO] = "round_to",
    [OP_YEAR] = "year",
    [OP_MONTH] = "month",
    [OP_DAY] = "day",
    [OP_WEEKDAY] = "weekday",
    [OP_SHIFT_LEFT] = "shift_left",
    [OP_SHIFT_RIGHT] = "shift_right",
};

static const char *type_name(enum dtype dtype)
{
    return dtype_is_number(dtype) ? dtype_opencl_name(dtype) : "long";
}

static int operand(const struct expression *expression, const struct node *node, unsigned which)
{
    return node_number(expression, node->operands[which]);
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
    bool ranks = node_ranks_text(node);
    if (ranks && node->operands[0]->operation == OP_QUOTED)
        bytes_printf(out, "(long)constants[%zu] %s 2 * n%d", node->slot, symbol, b);
    else if (ranks && node->operands[1]->operation == OP_QUOTED)
        bytes_printf(out, "2 * n%d %s (long)constants[%zu]", a, symbol, node->slot);
    else if (ranks)
        bytes_printf(out, "2 * n%d %s BY_WORD(%zu, n%d)", a, symbol, node->slot, b);
    else if (left == right)
        bytes_printf(out, "(%s)n%d %s (%s)n%d", type, a, symbol, type, b);
    else if (left < right)
        bytes_printf(out, "order_%s_%s(n%d, n%d) %s 0", names[left], names[right], a, b, symbol);
    else
        bytes_printf(out, "0 %s order_%s_%s(n%d, n%d)", symbol, names[right], names[left], b, a);
}

static void write_is_present(struct expression *expression, int number)
{
    if (expression->dialect == DIALECT_NUMPY)
        bytes_printf(&expression->source, "(n%d == n%d)", number, number);
    else
        bytes_printf(&expression->source, "p%d", number);
}

static void write_date_function(struct expression *expression, const struct node *node)
{
    struct bytes *out = &expression->source;
    const struct node *time = node->operands[0];
    int64_t per_day = time->dtype == DTYPE_DATE ? 1 : DAY_SECONDS;
    if (time->dtype == DTYPE_TIMESTAMP)
        per_day *= time_units(time->input->info.time_digits);
    if (helpers[node->operation])
        bytes_printf(out, "%s_of_days", helpers[node->operation]);
    bytes_puts(out, node->operation == OP_HOUR ? "(hour_of_time(" : "(long_quotient(");
    if (time->dtype == DTYPE_TEXT)
        bytes_printf(out, "BY_WORD(%zu, n%d)", node->slot, operand(expression, node, 0));
    else
        bytes_printf(out, "n%d", operand(expression, node, 0));
    bytes_printf(out, ", %" PRId64 "L))", per_day);
}

static void write_choice(struct expression *expression, const struct node *node)
{
    struct bytes *out = &expression->source;
    const char *type = type_name(node->dtype);
    int a = operand(expression, node, 0), b = operand(expression, node, 1);
    if (node->operation == OP_COALESCE) {
        write_is_present(expression, a);
    } else {
        int condition = operand(expression, node, 2);
        if (expression->dialect != DIALECT_NUMPY)
            bytes_printf(out, "p%d && ", condition);
        bytes_printf(out, "n%d != 0", condition);
    }
    if (node->dtype == DTYPE_TEXT)
        bytes_printf(out, " ? BY_WORD(%zu, n%d) : BY_WORD(%zu, n%d)", node->slot, a, node->slot + 1,
                     b);
    else
        bytes_printf(out, " ? (%s)n%d : (%s)n%d", type, a, type, b);
}

static void write_unary(struct expression *expression, const struct node *node)
{
    struct bytes *out = &expression->source;
    int a = operand(expression, node, 0);
    if (helpers[node->operation]) {
        bytes_printf(out, "%s_%s(n%d)", type_name(node->dtype), helpers[node->operation], a);
    } else if (node->operation == OP_POPCOUNT) {
        bytes_printf(out, "popcount((ulong)n%d)", a);
    } else if (node->operation == OP_ISNAN || node->operation == OP_ISMISSING) {
        bytes_putc(out, '!');
        write_is_present(expression, a);
    } else if (node->dtype == DTYPE_TRUTH) {
        bytes_printf(out, "n%d == 0", a);
    } else {
        bytes_printf(out, "%cn%d", node->operation == OP_INVERT ? '~' : '+', a);
    }
}

static void write_binary(struct expression *expression, const struct node *node)
{
    struct bytes *out = &expression->source;
    enum operation operation = node->operation;
    int a = operand(expression, node, 0), b = operand(expression, node, 1);
    const char *type = type_name(node->dtype);
    if (operation_compares(operation)) {
        write_comparison(expression, node, symbols[operation]);
    } else if (operation_searches(operation)) {
        bytes_printf(out, "BY_WORD(%zu, n%d)", node->slot, a);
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

static void write_leaf(struct expression *expression, const struct node *node, bool takes_row)
{
    struct bytes *out = &expression->source;
    if (operation_is_variable(node->operation))
        bytes_printf(out, "%sv%zu", takes_row ? "row->" : "", node->variable);
    else if (node->dtype == DTYPE_TEXT)
        bytes_putc(out, '0');
    else
        bytes_printf(out, "%s(constants[%zu])", dtype_is_float(node->dtype) ? "as_double" : "",
                     node->slot);
}

static void write_nodes(struct expression *expression, const struct variable *variables,
                        bool takes_row)
{
    struct bytes *out = &expression->source;
    expression->constant_count = 0;
    for (struct node *node = expression->nodes; node <= expression_root(expression); node++) {
        enum operation operation = node->operation;
        node->slot = expression->constant_count;
        expression->constant_count += node_slots(node);
        bytes_printf(out, "    %s n%d = ", type_name(node->dtype), node_number(expression, node));
        if (operation_arity(operation) == 0)
            write_leaf(expression, node, takes_row);
        else if (operation == OP_CHOOSE || operation == OP_COALESCE)
            write_choice(expression, node);
        else if (operation_takes_time(operation))
            write_date_function(expression, node);
        else if (operation_arity(operation) == 1)
            write_unary(expression, node);
        else
            write_binary(expression, node);
        bytes_puts(out, ";\n");
        if (expression->dialect != DIALECT_NUMPY)
            expression_write_sql(expression, node, variables);
    }
}

static bool begin(struct expression *expression, enum dialect dialect,
                  const struct variable *variables, size_t count, struct error *error)
{
    expression->dialect = dialect;
    bytes_free(&expression->source);
    return expression_check_names(expression, variables, count, error) &&
           expression_check_types(expression, variables, error);
}

bool expression_compile(struct expression *expression, const char *function,
                        const struct variable *variables, size_t count, struct error *error)
{
    if (!begin(expression, DIALECT_NUMPY, variables, count, error) ||
        !expression_check_is_number(expression, error))
        return false;

    struct bytes *out = &expression->source;
    bytes_printf(out,
                 "#include \"lib/expression.cl\"\n"
                 "static inline %s %s(global const ulong *constants",
                 type_name(expression_dtype(expression)), function);
    for (size_t i = 0; i < count; i++)
        bytes_printf(out, ", %s v%zu", dtype_opencl_name(variables[i].dtype), i);
    bytes_puts(out, ")\n{\n");
    write_nodes(expression, variables, false);
    bytes_printf(out, "    return n%zu;\n}\n", expression->count - 1);
    return bytes_check(out, error);
}

bool expression_compile_for_rows(struct expression *expression, enum dialect dialect,
                                 const struct variable *variables, size_t count,
                                 struct error *error)
{
    if (!begin(expression, dialect, variables, count, error))
        return false;
    expression_find_ranges(expression, variables);

    struct bytes *out = &expression->source;
    size_t root = expression->count - 1;
    bytes_puts(out, "static inline struct value FUNCTION(global const ulong *constants, "
                    "const struct row *row)\n{\n");
    write_nodes(expression, variables, true);
    if (dialect == DIALECT_NUMPY)
        bytes_printf(out, "    bool p%zu = true, o%zu = false;\n", root, root);
    bytes_printf(out, "    return value_of(%sn%zu), n%zu != 0, p%zu, o%zu);\n}\n",
                 dtype_is_float(expression_dtype(expression)) ? "as_ulong((double)" : "(", root,
                 root, root, root);
    return bytes_check(out, error);
}
