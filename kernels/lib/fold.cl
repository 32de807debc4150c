/*
 * The ops of reduce_by_key and scan. A value arrives as a cell: the 64 bits of its widened type.
 * It is lifted to a fold, folds are joined, and the last is finished to a cell again. Integer folds
 * are exact, so only a finished value can overflow, whatever the order of the joins.
 *
 * A rule is an op and its flags, as shared/fold.h has them. Where it is a constant, the
 * compiler keeps that op alone. FOLD_WORDS is the size of the widest fold in the program, and
 * COMBINE is the type of the function `combine`, if there is one.
 */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#include "shared/fold.h"

struct fold {
    ulong words[FOLD_WORDS];
};

#define LOW(fold) (fold).words[0]
#define HIGH(fold) (fold).words[FOLD_WORDS - 1]
/* The count of a mean, the flags of an integer product, or whether `combine` has a value. */
#define EXTRA(fold) (fold).words[FOLD_WORDS > 1]

#define SIGN_BIT 0x8000000000000000UL
#define NAN_CELL 0x7FF8000000000000UL
#define PRODUCT_NEGATIVE 1UL
#define PRODUCT_TOO_LARGE 2UL

static inline bool fold_is_nan(uint rule, ulong cell)
{
    return (rule & RULE_FLOAT) && isnan(as_double(cell));
}

/* Minima and maxima are both kept as the lowest rank. NaN ranks 0, so that it spreads. */
static inline ulong fold_rank(uint rule, ulong cell)
{
    ulong rank = rule & (RULE_SIGNED | RULE_FLOAT) ? cell ^ SIGN_BIT : cell;
    if ((rule & RULE_FLOAT) && (cell & SIGN_BIT))
        rank = ~cell;
    return fold_is_nan(rule, cell) ? 0 : (rule & RULE_OP) == FOLD_MAX ? ~rank : rank;
}

/* Among floats, both 0 and the identity's rank come back as NaN. */
static inline ulong fold_unrank(uint rule, ulong rank)
{
    if ((rule & RULE_OP) == FOLD_MAX)
        rank = ~rank;
    if ((rule & RULE_FLOAT) && !(rank & SIGN_BIT))
        return ~rank;
    return rule & (RULE_SIGNED | RULE_FLOAT) ? rank ^ SIGN_BIT : rank;
}

static inline struct fold fold_identity(uint rule)
{
    struct fold fold = {{0}};
    uint op = rule & RULE_OP;
    if (op == FOLD_MIN || op == FOLD_MAX || op == FOLD_FIRST_ROW)
        LOW(fold) = ULONG_MAX;
    else if (op == FOLD_PRODUCT)
        LOW(fold) = rule & RULE_FLOAT ? as_ulong(1.0) : 1;
    return fold;
}

static inline struct fold fold_lift(uint rule, ulong cell)
{
    if ((rule & RULE_SKIP_NAN) && fold_is_nan(rule, cell))
        return fold_identity(rule);
    struct fold fold = {{cell}};
    uint op = rule & RULE_OP;
    bool negative = (rule & RULE_SIGNED) && (long)cell < 0;
    if (rule & RULE_WIDE)
        HIGH(fold) = -(ulong)negative;
    if (op == FOLD_MEAN || op == FOLD_COMBINE)
        EXTRA(fold) = 1;
    if (op == FOLD_COUNT)
        LOW(fold) = 1;
    if (op == FOLD_MIN || op == FOLD_MAX)
        LOW(fold) = fold_rank(rule, cell);
    if (op == FOLD_PRODUCT && negative) {
        LOW(fold) = -cell;
        EXTRA(fold) = PRODUCT_NEGATIVE;
    }
#ifdef COMBINE
    if (op == FOLD_COMBINE && !(rule & RULE_FLOAT))
        LOW(fold) = as_ulong(rule & RULE_SIGNED ? (COMBINE)(long)cell : (COMBINE)cell);
#endif
    return fold;
}

static inline struct fold fold_add(uint rule, struct fold a, struct fold b)
{
    if (rule & RULE_FLOAT)
        LOW(a) = as_ulong(as_double(LOW(a)) + as_double(LOW(b)));
    else
        LOW(a) += LOW(b);
    if (rule & RULE_WIDE)
        HIGH(a) += HIGH(b) + (LOW(a) < LOW(b));
    if ((rule & RULE_OP) == FOLD_MEAN)
        EXTRA(a) += EXTRA(b);
    return a;
}

/* An integer product is a magnitude and flags. Once too large it stays so, until it meets a 0. */
static inline struct fold fold_multiply(uint rule, struct fold a, struct fold b)
{
    if (rule & RULE_FLOAT) {
        LOW(a) = as_ulong(as_double(LOW(a)) * as_double(LOW(b)));
        return a;
    }
    bool too_large = ((EXTRA(a) | EXTRA(b)) & PRODUCT_TOO_LARGE) || mul_hi(LOW(a), LOW(b));
    too_large = too_large && LOW(a) && LOW(b);
    LOW(a) = too_large ? 1 : LOW(a) * LOW(b);
    EXTRA(a) = too_large ? PRODUCT_TOO_LARGE : (EXTRA(a) ^ EXTRA(b)) & PRODUCT_NEGATIVE;
    return a;
}

static inline struct fold fold_join(uint rule, struct fold a, struct fold b,
                                    global const ulong *constants)
{
    switch (rule & RULE_OP) {
    case FOLD_MIN:
    case FOLD_MAX:
    case FOLD_FIRST_ROW:
        LOW(a) = min(LOW(a), LOW(b));
        return a;
    case FOLD_COUNT:
        LOW(a) += LOW(b);
        return a;
    case FOLD_PRODUCT:
        return fold_multiply(rule, a, b);
#ifdef COMBINE
    case FOLD_COMBINE:
        if (!EXTRA(a) || !EXTRA(b))
            return EXTRA(a) ? a : b;
        LOW(a) = as_ulong((COMBINE)combine(constants, AS_COMBINE(LOW(a)), AS_COMBINE(LOW(b))));
        return a;
#endif
    default:
        return fold_add(rule, a, b);
    }
}

static inline bool fold_sum_fits(uint rule, struct fold fold)
{
    bool negative = (rule & RULE_SIGNED) && (long)LOW(fold) < 0;
    return !(rule & RULE_WIDE) || HIGH(fold) == -(ulong)negative;
}

static inline bool fold_overflows(uint rule, struct fold fold)
{
    if ((rule & RULE_OP) != FOLD_PRODUCT || (rule & RULE_FLOAT))
        return (rule & RULE_OP) == FOLD_SUM && !fold_sum_fits(rule, fold);
    return (EXTRA(fold) & PRODUCT_TOO_LARGE) ||
           ((rule & RULE_SIGNED) && LOW(fold) > LONG_MAX + (EXTRA(fold) & PRODUCT_NEGATIVE));
}

static inline double fold_mean(uint rule, struct fold fold)
{
    double sum = rule & RULE_SIGNED ? (double)(long)LOW(fold) : (double)LOW(fold);
    if (rule & RULE_FLOAT)
        sum = as_double(LOW(fold));
    else if (!fold_sum_fits(rule, fold))
        sum = (double)(long)HIGH(fold) * 0x1p64 + (double)LOW(fold);
    return sum / (double)EXTRA(fold);
}

/* Every NaN comes out with the same bits. */
static inline ulong fold_finish(uint rule, struct fold fold)
{
    uint op = rule & RULE_OP;
    ulong cell = LOW(fold);
    if (op == FOLD_MIN || op == FOLD_MAX)
        cell = fold_unrank(rule, cell);
    else if (op == FOLD_MEAN)
        cell = as_ulong(fold_mean(rule, fold));
    else if (op == FOLD_COMBINE && !EXTRA(fold))
        cell = NAN_CELL;
    else if (op == FOLD_PRODUCT && !(rule & RULE_FLOAT) && (EXTRA(fold) & PRODUCT_NEGATIVE))
        cell = -cell;
    return op != FOLD_COUNT && fold_is_nan(rule, cell) ? NAN_CELL : cell;
}
