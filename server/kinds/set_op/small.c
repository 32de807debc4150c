/* Runs small set operations in one launch. Their types agree; their operations need not. */
#include <string.h>

#include "engine/batch.h"
#include "kinds/set_op/set_op.h"

/* Describes each job to the kernel. For text, every side's new codes follow, end to end. */
static struct buffer *describe_jobs(struct run *run, struct job **jobs, size_t count)
{
    struct batch batch = batch_begin(run, count, sizeof(struct small_merge), sizeof(uint32_t));
    for (size_t j = 0; j < count && set_merge_words(run, jobs[j]); j++) {
        const struct set_plan *plan = jobs[j]->plan;
        struct small_merge header = {.rule = plan->rule};
        for (unsigned side = 0; plan->dtype == DTYPE_TEXT && side < 2; side++) {
            uint32_t words = plan->sides[side]->info.words;
            header.first_code[side] = batch_next_row(&batch);
            uint32_t *codes = batch_add_rows(&batch, words);
            if (codes)
                memcpy(codes, plan->codes[side], words * sizeof *codes);
        }
        batch_set_header(&batch, j, &header);
    }
    struct buffer *described = batch_send(&batch);
    batch_free(&batch);
    return described;
}

bool set_run_batch(struct run *run, struct job **jobs, size_t count)
{
    enum dtype dtype = ((const struct set_plan *)jobs[0]->plan)->dtype;
    struct program *program =
        run_program(run, "set_op_small.cl", "#define MAX_ROWS %d\n", SET_SMALL_ROWS);
    struct batch_layout in_a = batch_lay_out(run, jobs, count, 0);
    struct batch_layout in_b = batch_lay_out(run, jobs, count, 1);
    struct device_column a = batch_pack(run, jobs, count, 0), b = batch_pack(run, jobs, count, 1);
    struct buffer *described = describe_jobs(run, jobs, count);
    struct buffer *counted = run_alloc(run, count * sizeof(uint32_t));
    struct device_column results[3]; /* the values, and their copies in a and in b */
    for (size_t i = 0; i < COUNT_OF(results); i++)
        results[i] = column_alloc(run, NULL, i ? DTYPE_INT64 : dtype, a.info.rows + b.info.rows);

    run_launch(run, program, "combine_jobs", count, run->gpu_shape ? 256 : 1, arg_buffer(described),
               arg_buffer(dtype == DTYPE_TEXT ? described : NULL), arg_buffer(a.buffer),
               arg_buffer(in_a.buffer), arg_u32(element_type(a.info.dtype)), arg_buffer(b.buffer),
               arg_buffer(in_b.buffer), arg_u32(element_type(b.info.dtype)),
               arg_u32(element_type(dtype)), arg_buffer(results[0].buffer),
               arg_buffer(results[1].buffer), arg_buffer(results[2].buffer), arg_buffer(counted));

    const uint32_t *counts = batch_fetch(run, counted, count * sizeof *counts);
    uint32_t *starts = run_host_alloc(run, count, sizeof *starts);
    for (size_t j = 0; starts && j < count; j++)
        starts[j] = in_a.starts[j] + in_b.starts[j];
    for (size_t i = 0; i < COUNT_OF(results); i++)
        batch_deal(run, jobs, count, i, &results[i], starts, counts);
    return run_ok(run);
}
