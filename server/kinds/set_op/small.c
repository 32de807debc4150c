/* Runs small set operations in one launch. Their types agree; their operations need not. */
#include "engine/batch.h"
#include "kinds/set_op/set_op.h"
#include "ops/order.h"

/* As in kernels/set_op_small.cl. */
struct small_job {
    uint32_t rule;
    uint32_t first_code[2];
};

/* Describes each job to the kernel. For text, `codes` gets every side's codes, end to end. */
static struct buffer *pack_jobs(struct run *run, struct job **jobs, size_t count,
                                struct buffer **codes)
{
    bool is_text = ((struct set_plan *)jobs[0]->plan)->dtype == DTYPE_TEXT;
    struct small_job *packed = run_host_alloc(run, count, sizeof *packed);
    struct bytes all = {0};
    for (size_t j = 0; j < count && set_open(run, jobs[j]); j++) {
        const struct set_plan *plan = jobs[j]->plan;
        packed[j].rule = plan->rule;
        for (unsigned side = 0; is_text && side < 2; side++) {
            packed[j].first_code[side] = all.length / sizeof(uint32_t);
            bytes_append(&all, plan->codes[side], plan->sides[side]->info.words * sizeof(uint32_t));
        }
    }
    if (is_text && run_ok(run) && bytes_check(&all, &run->error))
        *codes = run_upload(run, all.data, all.length);
    bytes_free(&all);
    return run_upload(run, packed, count * sizeof *packed);
}

/* Hands out the values (`which` is 0), or the copies in a (1) or b (2). */
static void deal_out(struct run *run, struct job **jobs, size_t count, const struct packed sides[2],
                     const uint32_t *counts, unsigned which, struct buffer *buffer)
{
    const char *rows = NULL;
    for (size_t j = 0; j < count && run_ok(run); j++) {
        const struct set_plan *plan = jobs[j]->plan;
        size_t size = which ? sizeof(int64_t) : dtype_size(plan->dtype);
        if (which && !plan->counts)
            continue;
        if (!rows) {
            void *room = run_host_alloc(run, sides[0].rows + sides[1].rows, size);
            if (!run_read(run, buffer, 0, (sides[0].rows + sides[1].rows) * size, room))
                return;
            rows = room;
        }
        output_append(run, which ? plan->copies[which - 1] : plan->values,
                      rows + (sides[0].starts[j] + sides[1].starts[j]) * size, counts[j]);
    }
}

bool set_run_batch(struct run *run, struct job **jobs, size_t count)
{
    const struct set_plan *plan = jobs[0]->plan;
    struct program *program =
        run_program(run, "set_op_small.cl", "#define MAX_ROWS %d\n", SET_SMALL_ROWS);
    struct packed sides[2] = {batch_pack(run, jobs, count, "a", 0),
                              batch_pack(run, jobs, count, "b", 0)};
    struct buffer *codes = NULL, *described = pack_jobs(run, jobs, count, &codes), *results[3];
    for (size_t i = 0; i < COUNT_OF(results); i++)
        results[i] = run_alloc(run, (sides[0].rows + sides[1].rows) * sizeof(int64_t));
    uint32_t *counts = run_host_alloc(run, count, sizeof *counts);
    struct buffer *counted = run_alloc(run, count * sizeof *counts);

    run_launch(run, program, "combine_jobs", count, run->gpu_shape ? 256 : 1, arg_buffer(described),
               arg_buffer(codes), arg_buffer(sides[0].elements), arg_buffer(sides[0].offsets),
               arg_u32(element_type(plan->sides[0]->info.dtype)), arg_buffer(sides[1].elements),
               arg_buffer(sides[1].offsets), arg_u32(element_type(plan->sides[1]->info.dtype)),
               arg_u32(element_type(plan->dtype)), arg_buffer(results[0]), arg_buffer(results[1]),
               arg_buffer(results[2]), arg_buffer(counted));
    run_read(run, counted, 0, count * sizeof *counts, counts);
    for (unsigned which = 0; which < COUNT_OF(results); which++)
        deal_out(run, jobs, count, sides, counts, which, results[which]);
    return run_ok(run);
}
