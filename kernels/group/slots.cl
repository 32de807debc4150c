/*
 * Folds rows by slot, a small number, without sorting them. Each work-group folds one stretch of
 * rows, in order, into a table of its own, and the tables are then joined in order. So there are no
 * atomics, floats repeat, and the op need not commute.
 */
#include "lib/fold_rule.cl"
#include "lib/warp.cl"

static inline struct fold lift_row(global const VALUE *values, size_t row)
{
    return (RULE & RULE_OP) == FOLD_FIRST_ROW ? fold_lift(RULE, row) : lift(values[row]);
}

#if GPU_SHAPE

/* The group is one warp. Of the lanes that have one slot, the lowest joins all their values. */
#define BATCHES 4

kernel __attribute__((reqd_work_group_size(WARP_SIZE, 1, 1))) void
fold_stretches(global const uint *restrict slots, uint lowest, global const VALUE *restrict values,
               ulong rows, ulong stretch, uint first_table, global struct fold *tables,
               uint width JOIN_PARAMETERS)
{
    local uint scratch[WARP_SCRATCH], staged_slots[BATCHES * WARP_SIZE];
    local struct fold staged[BATCHES * WARP_SIZE];
    size_t number = first_table + get_group_id(0);
    global struct fold *table = tables + number * width;
    for (uint slot = warp_lane(); slot < width; slot += WARP_SIZE)
        table[slot] = IDENTITY;

    size_t end = min((number + 1) * stretch, rows);
    for (size_t first = number * stretch; first < end; first += BATCHES * WARP_SIZE) {
        for (uint batch = 0; batch < BATCHES; batch++) {
            uint at = batch * WARP_SIZE + warp_lane();
            size_t row = min(first + at, end - 1);
            uint slot = slots[row] - lowest;
            staged_slots[at] = first + at < end ? slot : width;
            staged[at] = lift_row(values, row);
        }
        warp_barrier();
        for (uint batch = 0; batch < BATCHES * WARP_SIZE; batch += WARP_SIZE) {
            uint slot = staged_slots[batch + warp_lane()], peers = warp_match(slot, scratch);
            if (slot < width && !(peers & warp_lanes_below())) {
                struct fold fold = table[slot];
                for (; peers; peers &= peers - 1)
                    fold = JOIN(fold, staged[batch + 31 - clz(peers & -peers)]);
                table[slot] = fold;
            }
            warp_barrier();
        }
    }
}

#else

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
fold_stretches(global const uint *restrict slots, uint lowest, global const VALUE *restrict values,
               ulong rows, ulong stretch, uint first_table, global struct fold *restrict tables,
               uint width JOIN_PARAMETERS)
{
    size_t number = first_table + get_group_id(0);
    global struct fold *table = tables + number * width;
    for (uint slot = 0; slot < width; slot++)
        table[slot] = IDENTITY;
    size_t end = min((number + 1) * stretch, rows);
    for (size_t row = number * stretch; row < end; row++) {
        global struct fold *fold = table + (slots[row] - lowest);
        *fold = JOIN(*fold, lift_row(values, row));
    }
}

#endif

/*
 * Joins every `step`th table, `fan` at a time, for each slot in `listed` (or each below `count`).
 * Without `results`, each join replaces its first table's fold, ready for another launch.
 */
kernel void join_tables(global struct fold *tables, uint width, uint table_count, uint step,
                        uint fan, global const uint *listed, uint count, global RESULT *results,
                        global ulong *report JOIN_PARAMETERS)
{
    uint index = get_global_id(0) % count;
    size_t first = get_global_id(0) / count * step * fan,
           end = min(first + step * fan, (size_t)table_count);
    if (first >= end)
        return;
    global struct fold *column = tables + (listed ? listed[index] : index);
    struct fold fold = column[first * width];
    for (size_t table = first + step; table < end; table += step)
        fold = JOIN(fold, column[table * width]);
    if (results) {
        results[index] = finish(fold);
        report_overflow(report, fold_overflows(RULE, fold));
    } else {
        column[first * width] = fold;
    }
}
