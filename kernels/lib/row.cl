/*
 * A row of a feed, for the functions of users' expressions. The host defines EACH_COLUMN(X), which
 * is X(number, type) for each column that they look at, and EACH_PRESENT(X), which is X(number) for
 * those that have `present`. The rows of a batch have an OWNER, who has CONSTANT_COUNT constants.
 *
 * After this file come the functions, and for number n of them, VALUE_n, which calls it on `row`.
 */
#include "lib/element.cl"
#include "lib/peek.cl"
#include "shared/faults.h"

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define COLUMN_MEMBER(n, type) type v##n;
#define PRESENT_MEMBER(n) uchar p##n;

struct row {
    EACH_COLUMN(COLUMN_MEMBER)
    EACH_PRESENT(PRESENT_MEMBER)
    uchar never_empty;
};

#define COLUMN_PARAMETER(n, type) , global const type *restrict column##n
#define PRESENT_PARAMETER(n) , global const uchar *restrict present##n
#define COLUMN_ARGUMENT(n, type) , column##n
#define PRESENT_ARGUMENT(n) , present##n

/* Every kernel takes these last. */
#define COLUMNS                                                              \
    global struct faults *faults,                                            \
        global const ulong *restrict constants EACH_COLUMN(COLUMN_PARAMETER) \
            EACH_PRESENT(PRESENT_PARAMETER)
#define PASS_COLUMNS faults, constants EACH_COLUMN(COLUMN_ARGUMENT) EACH_PRESENT(PRESENT_ARGUMENT)

#define LOAD_COLUMN(n, type) row.v##n = column##n[index];
#define LOAD_PRESENT(n) row.p##n = present##n[index];

static inline struct row row_at(size_t index, COLUMNS)
{
    struct row row = {0};
    EACH_COLUMN(LOAD_COLUMN)
    EACH_PRESENT(LOAD_PRESENT)
    return row;
}

/* For a CPU that will soon want a row from far away. */
static inline void row_prefetch(size_t index, COLUMNS)
{
#if REAL_CPU
#define PREFETCH_COLUMN(n, type) __builtin_prefetch(column##n + index);
    EACH_COLUMN(PREFETCH_COLUMN)
#endif
}

#define OWN_CONSTANTS (constants + (size_t)OWNER * CONSTANT_COUNT)

struct value {
    ulong bits; /* a scalar, as in element.cl; anything if it is not present */
    uint truth, present, overflowed;
};

static inline struct value value_of(ulong bits, bool truth, bool present, bool overflowed)
{
    struct value value = {bits, truth, present, overflowed};
    return value;
}

/* A value that overflowed is reported under its function's number, and is missing from then on. */
static inline struct value checked(struct value value, uint number, global struct faults *faults)
{
    if (value.overflowed && peek(&faults->overflowed) <= number)
        atomic_max(&faults->overflowed, number + 1);
    value.present &= !value.overflowed;
    return value;
}

static inline bool holds(struct value condition)
{
    return condition.present && condition.truth;
}

static inline void value_store(global void *column, global uchar *present, uint type, size_t index,
                               struct value value)
{
    bool is_nan = TYPE_FLOAT(type) && isnan(as_double(value.bits));
    element_store(column, type, index,
                  value.present && !is_nan ? value.bits : scalar_missing(type));
    if (present)
        present[index] = value.present;
}
