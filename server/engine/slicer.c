#include "engine/slicer.h"

/* For constants, counters and the rounding of sizes. Chains take under a 128th of the rest. */
#define SPARE_BYTES (8 * KIB)

uint64_t slicer_rows_that_fit(const struct run *run, struct footprint footprint)
{
    uint64_t left = run_memory_left(run);
    uint64_t room = left - MIN(left / 2, left / 128 + SPARE_BYTES + footprint.fixed_bytes);
    uint64_t in_all = room / MAX(footprint.row_bytes, 1);
    uint64_t in_one_buffer = run->info->largest_buffer / MAX(footprint.widest, 1);
    return MAX(MIN(in_all, in_one_buffer), 1);
}

struct slicer slicer_begin(struct run *run, struct slicing slicing)
{
    uint64_t step = slicer_rows_that_fit(run, slicing.footprint);
    if (slicing.most_rows)
        step = MIN(step, slicing.most_rows);
    if (slicing.block_rows && step < slicing.rows)
        step = MAX(step / slicing.block_rows, 1) * slicing.block_rows;
    return (struct slicer){
        .end = slicing.start, .slicing = slicing, .step = step, .stage = run->stage};
}

bool slicer_next(struct run *run, struct slicer *slicer)
{
    const struct slicing *slicing = &slicer->slicing;
    table_release(run, &slicer->slice);
    run->stage = slicer->stage;
    if (slicer_is_at_last(slicer))
        return false;

    double start = (double)slicing->start, rows = (double)slicing->rows - start;
    slicer->first = slicer->end;
    slicer->end += MIN(slicer->step, slicing->rows - slicer->first);
    run_enter_stage(run, slicer->stage, ((double)slicer->first - start) / rows,
                    ((double)slicer->end - start) / rows);
    if (slicer->first > slicing->start)
        run_checkpoint(run, 0);
    slicer->slice = inputs_load(run, slicing->inputs, slicing->input_count, slicer->first,
                                slicer->end - slicer->first);
    return run_ok(run);
}
