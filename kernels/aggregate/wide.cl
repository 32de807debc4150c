/* Integers of 128 bits, and floats of two doubles. */

struct wide {
    ulong low, high;
};

static inline struct wide wide_of(ulong low, ulong high)
{
    struct wide wide = {low, high};
    return wide;
}

static inline struct wide wide_add(struct wide a, struct wide b)
{
    return wide_of(a.low + b.low, a.high + b.high + (a.low + b.low < a.low));
}

static inline struct wide wide_negate_if(struct wide a, bool negates)
{
    ulong flip = -(ulong)negates;
    return wide_add(wide_of(a.low ^ flip, a.high ^ flip), wide_of(negates, 0));
}

static inline struct wide wide_product(ulong a, ulong b)
{
    return wide_of(a * b, mul_hi(a, b));
}

/* `low` is what rounding to `high` has left over. */
struct total {
    double high, low;
};

static inline struct total total_of(double high, double low)
{
    struct total total = {high, low};
    return total;
}

/* Knuth's two-sum. */
static inline struct total exact_sum(double a, double b)
{
    double sum = a + b, from_b = sum - a;
    return total_of(sum, isfinite(sum) ? (a - (sum - from_b)) + (b - from_b) : 0);
}

static inline struct total total_add(struct total total, double more)
{
    struct total sum = exact_sum(total.high, more);
    return exact_sum(sum.high, sum.low + total.low);
}

/* Adds a signed integer times 2^exponent, in three parts that a double holds exactly. */
static inline struct total total_add_wide(struct total total, struct wide more, int exponent)
{
    bool is_negative = (long)more.high < 0;
    struct wide size = wide_negate_if(more, is_negative);
    /* Written with shifts, this becomes an instruction that Oclgrind lacks. */
    ulong middle = size.high % (1UL << 22) * (1UL << 21) + size.low / (1UL << 43);
    ulong parts[3] = {size.high >> 22, middle, size.low % (1UL << 43)};
    for (int i = 0; i < 3; i++) {
        double part = is_negative ? -(long)parts[i] : (long)parts[i];
        if (part != 0)
            total = total_add(total, ldexp(part, exponent + 43 * (2 - i)));
    }
    return total;
}

static inline double total_divide(struct total total, double divisor)
{
    double quotient = total.high / divisor;
    double rest = fma(-quotient, divisor, total.high) + total.low;
    return isfinite(quotient) ? quotient + rest / divisor : quotient;
}

/* a * b - c * d, for products under 2^190, rounded only at the end. */
static inline double wide_cross(struct wide a, struct wide b, struct wide c, struct wide d)
{
    struct wide ab = wide_product(a.low, b.low), cd = wide_product(c.low, d.low);
    struct wide plus = wide_add(wide_product(a.low, b.high), wide_product(a.high, b.low));
    struct wide minus = wide_add(wide_product(c.low, d.high), wide_product(c.high, d.low));
    plus = wide_add(plus, wide_of(ab.high, a.high * b.high));
    minus = wide_add(minus, wide_of(cd.high + (ab.low < cd.low), c.high * d.high));
    struct total upper =
        total_add_wide(total_of(0, 0), wide_add(plus, wide_negate_if(minus, true)), 64);
    return total_add_wide(upper, wide_of(ab.low - cd.low, 0), 0).high;
}
