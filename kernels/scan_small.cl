/* A batch of small scans of any ops and types: one work-group each, in place, on cells. */
#include "lib/fold.cl"

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
scan_small(global struct small_scan *jobs)
{
    global struct small_scan *job = jobs + get_group_id(0);
    global ulong *cells = (global ulong *)jobs + job->cells;
    uint rule = job->rule, stretch = (job->rows + GROUP_SIZE - 1) / GROUP_SIZE;
    uint begin = get_local_id(0) * stretch, end = min(begin + stretch, (uint)job->rows);
    struct fold fold = fold_lift(rule, job->start);

#if GROUP_SIZE > 1
    local struct fold totals[GROUP_SIZE];
    struct fold total = fold_identity(rule);
    for (uint row = begin; row < end; row++)
        total = fold_join(rule, total, fold_lift(rule, cells[row]), 0);
    totals[get_local_id(0)] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint item = 0; item < get_local_id(0) && begin < end; item++)
        fold = fold_join(rule, fold, totals[item], 0);
#endif

    for (uint row = begin; row < end; row++) {
        struct fold after = fold_join(rule, fold, fold_lift(rule, cells[row]), 0);
        struct fold shown = job->exclusive ? fold : after;
        cells[row] = fold_finish(rule, shown);
        if (fold_overflows(rule, shown))
            atomic_or(&job->overflowed, 1);
        fold = after;
    }
}
