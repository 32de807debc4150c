/*
 * Works a checked expression out on the host, for a few numbers, with the meanings that write.c and
 * kernels/lib/expression.cl give it on the device.
 */
#include <math.h>

#include "ops/expression/tree.h"

/* Holds any value of any node's type. */
static long double exact_value(struct number number)
{
    if (dtype_is_float(number.dtype))
        return number.value.f;
    return number.dtype == DTYPE_UINT64 ? (long double)number.value.u : (long double)number.value.i;
}

static struct number of_float(enum dtype dtype, double value)
{
    return (struct number){dtype, {.f = dtype == DTYPE_FLOAT32 ? (float)value : value}};
}

struct number expression_cast(struct number number, enum dtype dtype)
{
    if (dtype_is_float(dtype))
        return of_float(dtype, (double)exact_value(number));
    return (struct number){dtype, number.value};
}

static bool compare(enum operation operation, struct number a, struct number b, enum dtype common)
{
    bool are_floats = dtype_is_float(a.dtype) && dtype_is_float(b.dtype);
    long double x = exact_value(are_floats ? expression_cast(a, common) : a);
    long double y = exact_value(are_floats ? expression_cast(b, common) : b);
    switch (operation) {
    case OP_LESS:
    case OP_MIN:
        return x < y;
    case OP_GREATER:
    case OP_MAX:
        return x > y;
    case OP_LESS_EQUAL:
        return x <= y;
    case OP_GREATER_EQUAL:
        return x >= y;
    default:
        return (x == y) == (operation == OP_EQUAL);
    }
}

static double float_operation(enum operation operation, double a, double b)
{
    double rest = fmod(a, b);
    bool truncates_up = rest != 0 && (rest < 0) != (b < 0);
    switch (operation) {
    case OP_NEGATE:
        return -a;
    case OP_ABS:
        return fabs(a);
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        return a / b;
    case OP_QUOTIENT:
        return b == 0 ? a / b : round((a - rest) / b) - truncates_up;
    case OP_REMAINDER:
        return truncates_up ? rest + b : rest;
    case OP_ROUND:
        return round(a);
    case OP_FLOOR:
        return floor(a);
    case OP_SQRT:
        return sqrt(a);
    case OP_LOG:
        return log(a);
    case OP_EXP:
        return exp(a);
    case OP_POWER:
        return pow(a, b);
    case OP_ROUND_TO:
        return isfinite(a * exp10(b)) ? round(a * exp10(b)) / exp10(b) : a;
    case OP_MIN:
        return a <= b || isnan(a) ? a : b;
    case OP_MAX:
        return a >= b || isnan(a) ? a : b;
    default:
        return a;
    }
}

static uint64_t wrapped_power(uint64_t base, uint64_t exponent)
{
    uint64_t power = 1;
    for (; exponent; exponent /= 2, base *= base)
        power *= exponent % 2 ? base : 1;
    return power;
}

static __int128 rounded_integer(__int128 a, int64_t decimals)
{
    if (decimals < -19)
        return 0;
    __int128 scale = wrapped_power(10, (uint64_t)-MIN(decimals, 0));
    return (a + (a < 0 ? -scale : scale) / 2) / scale * scale;
}

/* The caller keeps the low 64 bits, which is how the device wraps. */
static __int128 integer_operation(enum operation operation, __int128 a, __int128 b)
{
    __int128 quotient = b ? a / b - (a % b != 0 && (a < 0) != (b < 0)) : 0;
    unsigned shift = (unsigned)MIN((uint64_t)b, 64);
    switch (operation) {
    case OP_NEGATE:
        return -a;
    case OP_INVERT:
        return ~a;
    case OP_ABS:
        return a < 0 ? -a : a;
    case OP_POPCOUNT:
        return __builtin_popcountll((uint64_t)a);
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return (uint64_t)a * (uint64_t)b;
    case OP_POWER:
        return wrapped_power((uint64_t)a, (uint64_t)b);
    case OP_ROUND_TO:
        return rounded_integer(a, (int64_t)b);
    case OP_QUOTIENT:
        return quotient;
    case OP_REMAINDER:
        return b ? a - quotient * b : 0;
    case OP_BIT_AND:
        return a & b;
    case OP_BIT_OR:
        return a | b;
    case OP_BIT_XOR:
        return a ^ b;
    case OP_SHIFT_LEFT:
        return shift < 64 ? (uint64_t)a << shift : 0;
    case OP_SHIFT_RIGHT:
        return a >> shift;
    default:
        return a;
    }
}

static struct number truth(bool value)
{
    return (struct number){DTYPE_TRUTH, {.u = value}};
}

/* An operation with fewer than three operands has its last in the other places too. */
static struct number apply(const struct node *node, struct number a, struct number b,
                           struct number c)
{
    enum operation operation = node->operation;
    enum dtype dtype = node->dtype;
    long double x = exact_value(a), y = exact_value(b);
    if (operation_compares(operation))
        return truth(
            compare(operation, a, b, node_common_dtype(node->operands[0], node->operands[1])));
    if (operation == OP_CHOOSE)
        return expression_cast(exact_value(c) != 0 ? a : b, dtype);
    if (operation == OP_AND || operation == OP_OR)
        return truth(operation == OP_AND ? x != 0 && y != 0 : x != 0 || y != 0);
    if (operation == OP_COALESCE)
        return expression_cast(isnan(x) ? b : a, dtype);
    if (operation == OP_ISNAN || operation == OP_ISMISSING)
        return truth(isnan(x));
    if (operation == OP_NOT || (operation == OP_INVERT && dtype == DTYPE_TRUTH))
        return truth(x == 0);
    if ((operation == OP_MIN || operation == OP_MAX) && !dtype_is_float(dtype))
        return expression_cast(compare(operation, a, b, dtype) ? a : b, dtype);

    a = expression_cast(a, dtype);
    b = expression_cast(b, dtype);
    if (dtype_is_float(dtype))
        return of_float(dtype, float_operation(operation, a.value.f, b.value.f));
    __int128 result =
        integer_operation(operation, (__int128)exact_value(a), (__int128)exact_value(b));
    return (struct number){dtype, {.u = (uint64_t)result}};
}

struct number expression_evaluate(const struct expression *expression,
                                  const struct number *variables)
{
    struct number values[EXPRESSION_MAX_NODES], value = {0};
    for (size_t i = 0; i < expression->count; i++) {
        const struct node *node = &expression->nodes[i];
        unsigned arity = operation_arity(node->operation);
        struct number operands[3];
        for (unsigned which = 0; arity > 0 && which < 3; which++)
            operands[which] = values[node->operands[MIN(which, arity - 1)] - expression->nodes];
        if (arity > 0)
            value = apply(node, operands[0], operands[1], operands[2]);
        else
            value = node->operation == OP_NAME ? variables[node->variable] : node->number;
        values[i] = value;
    }
    return value;
}
