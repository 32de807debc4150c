/*
 * For a program built around one RULE, which reads values of type VALUE and writes results of type
 * RESULT. Functions that join folds take the constants of `combine` last.
 */
#include "lib/fold.cl"

#define JOIN_PARAMETERS , global const ulong *constants
#define JOIN_ARGUMENTS , constants
#define JOIN(a, b) fold_join(RULE, a, b, constants)
#define IDENTITY fold_identity(RULE)

static inline struct fold lift(VALUE value)
{
    return fold_lift(RULE, RULE & RULE_FLOAT ? as_ulong((double)value) : (ulong)value);
}

static inline struct fold fold_rows(struct fold fold, global const VALUE *values, size_t row,
                                    size_t end JOIN_PARAMETERS)
{
    for (; row < end; row++)
        fold = JOIN(fold, lift(values[row]));
    return fold;
}

/* Results of 64 bits are written as they are, so RESULT is never double. */
static inline RESULT finish(struct fold fold)
{
    ulong cell = fold_finish(RULE, fold);
    return (RULE & RULE_FLOAT) != 0 && sizeof(RESULT) == 4 ? (RESULT)as_double(cell) : (RESULT)cell;
}

static inline void report_last(global ulong *head, struct fold last)
{
    *(global struct fold *)((global struct fold_report *)head)->last = last;
}

static inline void report_overflow(global ulong *head, bool overflowed)
{
    if (overflowed)
        atomic_or(&((global struct fold_report *)head)->overflowed, 1);
}

static inline struct fold fold_of_words(ulong first, ulong second, ulong third)
{
    struct fold fold;
    HIGH(fold) = third;
    if (FOLD_WORDS > 1)
        EXTRA(fold) = second;
    LOW(fold) = first;
    return fold;
}
