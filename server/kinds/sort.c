/* sort: keys, and values with them, stably. */
#include <inttypes.h>

#include "engine/batch.h"
#include "engine/output.h"
#include "ops/sort.h"

enum {
    SMALL_ROWS = 1024
};

/* Each input comes out again under its own name. */
static bool check(struct job *job, struct error *error)
{
    (void)error;
    for (struct input *input = job->inputs; input < job->inputs + job->input_count; input++)
        output_declare(job, (struct output_form){input->param, .like = input, .as_long_as = input});
    if (job_has(job, "values"))
        job_input(job, "values")->may_be_missing = true;
    return true;
}

static bool plan(struct job *job, struct error *error)
{
    const struct input *keys = job_input(job, "keys"), *values = job_input(job, "values");
    if (!input_require_1d(keys, error) ||
        (values &&
         !(input_require_1d(values, error) && input_require_same_rows(values, keys, error))))
        return false;
    if (keys->info.rows > TABLE_MAX_ROWS)
        return error_invalid(error, "keys", "at most %" PRIu64 " keys can be sorted; split them",
                             TABLE_MAX_ROWS);
    bool in_order = keys->info.sorted && !job_boolean(job, "descending");
    bool small = keys->info.rows <= SMALL_ROWS && !(values && column_has_validity(&values->info));
    job->algorithm = small ? "ranking" : in_order ? "already_sorted" : "radix";
    if (small)
        job_set_batch(job, "%d %zu %d", keys->info.dtype,
                      values ? dtype_size(values->info.dtype) : 0, job_boolean(job, "descending"));
    return true;
}

static bool run_job(struct run *run, struct job *job)
{
    struct input *inputs[] = {job_input(job, "keys"), job_input(job, "values")};
    struct device_table table = inputs_load(run, inputs, job->input_count, 0, inputs[0]->info.rows);
    run_enter_stage(run, run->stage, 0, 0.9);
    table_replace(run, &table, sort_table(run, &table, 1, job_boolean(job, "descending")));
    return output_table(run, job, &table);
}

static bool run_batch(struct run *run, struct job **jobs, size_t count)
{
    struct program *program =
        run_program(run, "sort_small.cl", "#define MAX_ROWS %d\n", SMALL_ROWS);
    struct batch_layout layout = batch_lay_out(run, jobs, count, 0);
    struct device_column packed[2] = {0}, sorted[2] = {0};
    size_t given = jobs[0]->input_count;
    for (size_t i = 0; i < given; i++) {
        packed[i] = batch_pack(run, jobs, count, i);
        sorted[i] = column_alloc_like(run, &packed[i], packed[i].info.rows);
    }
    run_launch(run, program, "sort_jobs", count, run->gpu_shape ? 256 : 1,
               arg_buffer(layout.buffer), arg_buffer(packed[0].buffer),
               arg_u32(element_type(packed[0].info.dtype)),
               arg_u32(job_boolean(jobs[0], "descending")), arg_buffer(packed[1].buffer),
               arg_u32(given > 1 ? dtype_size(packed[1].info.dtype) : 0),
               arg_buffer(sorted[0].buffer), arg_buffer(sorted[1].buffer));
    for (size_t i = 0; i < given; i++)
        batch_deal(run, jobs, count, i, &sorted[i], layout.starts, NULL);
    return run_ok(run);
}

const struct kind sort_kind = {
    .name = "sort",
    .summary = "Sorts keys, and values with them. Equal keys keep their order.",
    .params =
        (const struct param[]){
            {.name = "keys", .type = PARAM_INPUT, .help = "Numbers or text.", .required = true},
            {.name = "values", .type = PARAM_INPUT, .help = "One for each key, to move with it."},
            {.name = "descending",
             .type = PARAM_BOOLEAN,
             .help = "Puts the highest key first. NaN comes last either way."},
            {0},
        },
    .example = "{\"kind\":\"sort\",\"keys\":[3,1,2,1],\"values\":[10,20,30,40]}",
    .example_result = "{\"keys\":[1,1,2,3],\"values\":[20,40,30,10]}",
    .check = check,
    .plan = plan,
    .run = run_job,
    .run_batch = run_batch,
};
