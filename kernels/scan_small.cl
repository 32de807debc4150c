/* A batch of small scans of any ops and types: one work-item each, in place, on cells. */
#include "lib/fold.cl"

/* As in server/kinds/scan.c. */
struct small_scan {
    ulong start;
    uint cells; /* where its own begin */
    uint rows;
    uint rule;
    ushort exclusive, overflowed;
};

kernel void scan_small(global struct small_scan *jobs)
{
    struct small_scan job = jobs[get_global_id(0)];
    global ulong *cells = (global ulong *)jobs + job.cells;
    struct fold fold = fold_lift(job.rule, job.start);
    bool overflowed = false;
    for (uint row = 0; row < job.rows; row++) {
        struct fold after = fold_join(job.rule, fold, fold_lift(job.rule, cells[row]), 0);
        struct fold shown = job.exclusive ? fold : after;
        cells[row] = fold_finish(job.rule, shown);
        overflowed |= fold_overflows(job.rule, shown);
        fold = after;
    }
    jobs[get_global_id(0)].overflowed = overflowed;
}
