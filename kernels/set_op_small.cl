/*
 * A small set operation in each group, on inputs in any order. Each element counts its value's
 * copies, which tells it its step of the walk in merge.cl, and then the kept ones before it.
 */
#include "lib/element.cl"
#include "lib/set_rule.cl"

kernel void combine_jobs(global const struct small_merge *jobs, global const uint *codes,
                         global const void *a, global const uint *a_starts, uint a_type,
                         global const void *b, global const uint *b_starts, uint b_type, uint type,
                         global void *values, global long *a_copies, global long *b_copies,
                         global uint *counts)
{
    local ulong scalars[MAX_ROWS], ordinals[MAX_ROWS];
    local uint kept[MAX_ROWS];
    local ushort2 copies[MAX_ROWS];
    uint job = get_group_id(0), item = get_local_id(0), items = get_local_size(0);
    uint a_start = a_starts[job], a_rows = a_starts[job + 1] - a_start;
    uint b_start = b_starts[job], rows = a_rows + b_starts[job + 1] - b_start;
    for (uint i = item; i < rows; i += items) {
        bool in_a = i < a_rows;
        uint from = in_a ? a_type : b_type;
        ulong scalar = element_load(in_a ? a : b, from, in_a ? a_start + i : b_start + i - a_rows);
        scalar = codes ? codes[jobs[job].first_code[!in_a] + scalar]
                       : scalar_convert(scalar, from, type);
        scalars[i] = TYPE_FLOAT(type) && as_double(scalar) == 0 ? 0 : scalar;
        ordinals[i] = scalar_ordinal(scalar, type, false);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint rule = jobs[job].rule;
    for (uint i = item; i < rows; i += items) {
        uint m = 0, all = 0, earlier = 0;
        for (uint other = 0; other < rows; other++) {
            bool equal = ordinals[other] == ordinals[i];
            all += equal;
            m += equal & (other < a_rows);
            earlier += equal & (other < i);
        }
        /* a's copy stands for a pair, so b's makes a step only when it has no partner. */
        bool in_a = i < a_rows, in_b = in_a ? earlier < all - m : earlier >= 2 * m;
        kept[i] = rule_keeps(rule, in_a, in_b) && (rule & RULE_REPEATS || earlier == 0);
        copies[i] = (ushort2)(m, all - m);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = item; i < rows; i += items) {
        uint place = a_start + b_start;
        for (uint other = 0; kept[i] && other < rows; other++)
            place += kept[other] &
                     (other < i ? ordinals[other] <= ordinals[i] : ordinals[other] < ordinals[i]);
        if (kept[i]) {
            element_store(values, type, place, scalars[i]);
            a_copies[place] = copies[i].x;
            b_copies[place] = copies[i].y;
        }
    }
    uint count = 0;
    for (uint i = 0; item == 0 && i < rows; i++)
        count += kept[i];
    if (item == 0)
        counts[job] = count;
}
