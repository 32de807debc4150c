/*
 * Work-group reductions. After DEFINE_SCAN with the same name, DEFINE_REDUCE(name, type) makes
 *
 *     type name_reduce(type value, local type scratch[SCAN_SCRATCH])
 *
 * which gives every work-item the join of all the values, on the terms of scan.cl.
 */
#include "lib/scan.cl"

#define DEFINE_REDUCE(name, type)                                                     \
    static inline type name##_reduce(type value, local type *scratch JOIN_PARAMETERS) \
    {                                                                                 \
        type total;                                                                   \
        name##_scan(value, value, &total, scratch JOIN_ARGUMENTS);                    \
        return total;                                                                 \
    }
