/*
 * Works out what each node's values lie between, and whether one can be missing or overflow. The
 * range of an integer is certain, as keys are packed by it. That of a float is a close guide.
 */
#include <float.h>
#include <math.h>

#include "ops/expression/tree.h"

static const struct range anything = {-INFINITY, INFINITY};

struct range range_of_dtype(enum dtype dtype)
{
    if (dtype_is_float(dtype))
        return anything;
    if (dtype_is_signed(dtype))
        return (struct range){dtype_lowest(dtype).i, dtype_highest(dtype).i};
    return (struct range){0, dtype == DTYPE_BOOL ? 1 : dtype_highest(dtype).u};
}

static bool is_finite(struct range range)
{
    return isfinite(range.low) && isfinite(range.high);
}

static long double magnitude(struct range range)
{
    return fmaxl(-range.low, range.high);
}

static struct range around_zero(long double magnitude)
{
    return (struct range){-magnitude, magnitude};
}

static struct range widened(struct range range, long double margin)
{
    return (struct range){range.low - margin, range.high + margin};
}

static struct range product(struct range a, struct range b)
{
    long double w = a.low * b.low, x = a.low * b.high, y = a.high * b.low, z = a.high * b.high;
    if (!is_finite(a) || !is_finite(b))
        return anything;
    return (struct range){fminl(fminl(w, x), fminl(y, z)), fmaxl(fmaxl(w, x), fmaxl(y, z))};
}

static struct range quotient(struct range a, struct range b)
{
    return b.low > 0 || b.high < 0 ? product(a, (struct range){1 / b.high, 1 / b.low}) : anything;
}

static struct range whole(struct range range)
{
    return (struct range){floorl(range.low), ceill(range.high)};
}

/* The nearest value of a float type that is no lower. */
static long double float_above(long double bound, enum dtype dtype)
{
    if (dtype == DTYPE_FLOAT32)
        return (float)bound < bound ? nextafterf((float)bound, INFINITY) : (float)bound;
    return (double)bound < bound ? nextafter((double)bound, INFINITY) : (double)bound;
}

/* Of an operand as its operator sees it: rounded, perhaps to 0 or infinity, which may give NaN. */
static struct range converted(struct range range, enum dtype dtype)
{
    if (!dtype_is_float(dtype))
        return range;
    return (struct range){-float_above(-range.low, dtype), float_above(range.high, dtype)};
}

static struct range of_bits(enum operation operation, struct range a, struct range b)
{
    if (operation == OP_BIT_AND && (a.low >= 0 || b.low >= 0))
        return (struct range){0, b.low >= 0 ? b.high : a.high};
    if (operation != OP_INVERT && a.low >= 0 && b.low >= 0)
        return (struct range){0, 2 * fmaxl(a.high, b.high)};
    return anything;
}

static struct range of_time(const struct node *node, struct range a)
{
    static const struct range years_of_text = {-1e4 * 366, 1e4 * 366};
    const struct node *time = node->operands[0];
    long double per_day = 1;
    if (time->dtype == DTYPE_TIMESTAMP)
        per_day = DAY_SECONDS * time_units(time->input->info.time_digits);
    struct range days = {a.low / per_day - 1, a.high / per_day + 1};
    days = time->dtype == DTYPE_TEXT ? years_of_text : days;
    switch (node->operation) {
    case OP_YEAR:
        return whole((struct range){days.low / 365.2425L + 1969, days.high / 365.2425L + 1971});
    case OP_MONTH:
        return (struct range){1, 12};
    case OP_DAY:
        return (struct range){1, 31};
    case OP_HOUR:
        return (struct range){0, 23};
    case OP_WEEKDAY:
        return (struct range){1, 7};
    default:
        return whole(days);
    }
}

/* Of the true results, which may lie outside the node's type. */
static struct range of_operator(const struct node *node, struct range a, struct range b)
{
    bool is_float = dtype_is_float(node->dtype);
    if (operation_takes_time(node->operation))
        return of_time(node, a);
    if (node->dtype == DTYPE_TEXT)
        return (struct range){0, a.high + b.high + 1};
    if (operation_picks(node->operation))
        return (struct range){fminl(a.low, b.low), fmaxl(a.high, b.high)};
    switch (node->operation) {
    case OP_PLUS:
        return a;
    case OP_NEGATE:
        return (struct range){-a.high, -a.low};
    case OP_ABS:
        return (struct range){0, magnitude(a)};
    case OP_POPCOUNT:
        return (struct range){0, 64};
    case OP_ROUND:
    case OP_FLOOR:
        return whole(a);
    case OP_ROUND_TO:
        return (struct range){2 * fminl(a.low, 0), 2 * fmaxl(a.high, 0)};
    case OP_ADD:
        return (struct range){a.low + b.low, a.high + b.high};
    case OP_SUBTRACT:
        return (struct range){a.low - b.high, a.high - b.low};
    case OP_MULTIPLY:
        return product(a, b);
    case OP_DIVIDE:
        return quotient(a, b);
    case OP_QUOTIENT:
        /* The reciprocal is rounded, by up to 2 in 2^64. */
        return b.low > 0 || is_float ? widened(whole(quotient(a, b)), 4)
                                     : around_zero(magnitude(a));
    case OP_REMAINDER:
        return b.low > 0 ? (struct range){0, b.high} : around_zero(magnitude(b));
    case OP_POWER:
        return b.low >= 0 && b.low == b.high && b.low == floorl(b.low)
                   ? around_zero(ceill(powl(magnitude(a), b.high)) + 1)
                   : anything;
    case OP_SHIFT_RIGHT:
        return node->dtype == DTYPE_UINT64 && a.low < 0
                   ? anything
                   : (struct range){fminl(a.low, 0), fmaxl(a.high, 0)};
    case OP_INVERT:
    case OP_BIT_AND:
    case OP_BIT_OR:
    case OP_BIT_XOR:
        return of_bits(node->operation, a, b);
    default:
        return anything;
    }
}

/* Rounding or underflow can take a float to 0, though its range stays clear of that. */
static bool may_be_zero(const struct node *node, struct range range)
{
    return (range.low <= 0 && range.high >= 0) ||
           (dtype_is_float(node->dtype) && node->operation != OP_NUMBER);
}

/* Fits an operator's range to its type, and notes what lies outside. */
static void settle(struct node *node, struct range a, struct range b)
{
    enum operation operation = node->operation;
    struct range type = range_of_dtype(node->dtype), *range = &node->range;
    bool divides = operation == OP_QUOTIENT || operation == OP_REMAINDER;
    node->may_be_missing |=
        (divides || operation == OP_DIVIDE) && may_be_zero(node->operands[1], b);
    if (dtype_is_float(node->dtype)) {
        long double largest = node->dtype == DTYPE_FLOAT32 ? FLT_MAX : DBL_MAX;
        *range = magnitude(*range) < largest / 2 ? *range : anything;
        node->may_be_missing |= !is_finite(*range) && !operation_picks(operation);
        node->may_be_missing |= divides && !is_finite(a);
        return;
    }
    node->may_overflow = range->low < type.low || range->high > type.high ||
                         (divides && node->dtype == DTYPE_UINT64 && fminl(a.low, b.low) < 0);
    *range = (struct range){fminl(fmaxl(range->low, type.low), type.high),
                            fmaxl(fminl(range->high, type.high), type.low)};
}

static void find_for_operator(struct node *node)
{
    unsigned arity = operation_arity(node->operation);
    const struct node *a = node->operands[0], *b = node->operands[arity > 1];
    if (node->operation == OP_COALESCE)
        node->may_be_missing = a->may_be_missing && b->may_be_missing;
    else if (node->operation != OP_ISMISSING && node->operation != OP_ISNAN)
        node->may_be_missing = a->may_be_missing || b->may_be_missing;
    if (node->dtype == DTYPE_TRUTH) {
        node->range = range_of_dtype(DTYPE_BOOL);
        return;
    }
    struct range left = converted(a->range, node->dtype), right = converted(b->range, node->dtype);
    node->range = of_operator(node, left, right);
    settle(node, left, right);
}

static void find_for_constant(struct node *node, enum dialect dialect)
{
    union scalar value = node->number.value;
    long double exact = dtype_is_float(node->dtype)   ? value.f
                        : node->dtype == DTYPE_UINT64 ? (long double)value.u
                                                      : (long double)value.i;
    bool is_any = dialect == DIALECT_SQL_SHARED || isnan(exact);
    if (node->dtype == DTYPE_TEXT)
        node->range = (struct range){0, 0};
    else if (node->dtype == DTYPE_TRUTH)
        node->range = range_of_dtype(DTYPE_BOOL);
    else
        node->range = is_any ? range_of_dtype(node->dtype) : (struct range){exact, exact};
    node->may_be_missing = is_any && dtype_is_float(node->dtype);
}

void expression_find_ranges(struct expression *expression, const struct variable *variables)
{
    for (struct node *node = expression->nodes; node <= expression_root(expression); node++) {
        node->may_be_missing = node->may_overflow = false;
        if (operation_is_variable(node->operation)) {
            node->range = variables[node->variable].range;
            node->may_be_missing = variables[node->variable].may_be_missing;
        } else if (operation_is_constant(node->operation)) {
            find_for_constant(node, expression->dialect);
        } else {
            find_for_operator(node);
        }
    }
}
