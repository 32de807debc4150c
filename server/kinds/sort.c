/* sort: keys, and values with them, stably. Text sorts as its codes, which follow its bytes. */
#include <inttypes.h>

#include "engine/batch.h"
#include "engine/output.h"
#include "ops/order.h"
#include "ops/radix_sort.h"

enum {
    SMALL_ROWS = 1024
};

static const char *const fields[] = {"keys", "values"};

static size_t field_count(const struct job *job)
{
    return job_has(job, "values") ? 2 : 1;
}

static bool in_order(const struct job *job)
{
    return job_input(job, "keys")->info.sorted && !job_boolean(job, "descending");
}

static bool plan(struct job *job, struct error *error)
{
    const struct input *keys = job_input(job, "keys"), *values = job_input(job, "values");
    if (!input_require_1d(keys, error) ||
        (values &&
         !(input_require_1d(values, error) && input_require_same_rows(values, keys, error))))
        return false;
    if (keys->info.rows > RADIX_SORT_MAX_ROWS)
        return error_invalid(error, "keys", "at most %" PRIu64 " keys can be sorted; split them",
                             RADIX_SORT_MAX_ROWS);
    bool small = keys->info.rows <= SMALL_ROWS;
    job->algorithm = small ? "ranking" : in_order(job) ? "already_sorted" : "radix";
    if (small)
        job_set_batch(job, "%d %zu %d", keys->info.dtype,
                      values ? dtype_size(values->info.dtype) : 0, job_boolean(job, "descending"));
    return true;
}

static bool run_job(struct run *run, struct job *job)
{
    struct input *keys = job_input(job, "keys"), *values = job_input(job, "values");
    struct radix_sort sort = {
        .keys = input_buffer(run, keys),
        .rows = keys->info.rows,
        .info = &keys->info,
        .descending = job_boolean(job, "descending"),
        .payload = values ? input_buffer(run, values) : NULL,
        .payload_size = values ? dtype_size(values->info.dtype) : 0,
        .progress_after = 0.9,
    };
    struct sorted sorted =
        in_order(job) ? (struct sorted){sort.keys, sort.payload} : radix_sort(run, &sort);
    output_append_buffer(run, output_open_like(run, job, "keys", keys), sorted.keys, 0, sort.rows);
    if (values)
        output_append_buffer(run, output_open_like(run, job, "values", values), sorted.payload, 0,
                             sort.rows);
    return run_ok(run);
}

static void deal_out(struct run *run, struct job **jobs, size_t count, const char *field,
                     struct packed packed, struct buffer *sorted, size_t size)
{
    char *rows = run_host_alloc(run, packed.rows, size);
    run_read(run, sorted, 0, packed.rows * size, rows);
    for (size_t j = 0; j < count && run_ok(run); j++)
        output_append(run, output_open_like(run, jobs[j], field, job_input(jobs[j], field)),
                      rows + packed.starts[j] * size, packed.starts[j + 1] - packed.starts[j]);
}

static bool run_batch(struct run *run, struct job **jobs, size_t count)
{
    size_t group_size = run->gpu_shape ? 256 : 1, sizes[2] = {0}, given = field_count(jobs[0]);
    struct program *program =
        run_program(run, "sort_small.cl", "#define MAX_ROWS %d\n", SMALL_ROWS);
    struct packed packed[2] = {0};
    struct buffer *sorted[2] = {0};
    for (size_t i = 0; i < given; i++) {
        sizes[i] = dtype_size(job_input(jobs[0], fields[i])->info.dtype);
        packed[i] = batch_pack(run, jobs, count, fields[i], 0);
        sorted[i] = run_alloc(run, packed[i].rows * sizes[i]);
    }
    run_launch(run, program, "sort_jobs", count, group_size, arg_buffer(packed[0].offsets),
               arg_buffer(packed[0].elements),
               arg_u32(element_type(job_input(jobs[0], "keys")->info.dtype)),
               arg_u32(job_boolean(jobs[0], "descending")), arg_buffer(packed[1].elements),
               arg_u32(sizes[1]), arg_buffer(sorted[0]), arg_buffer(sorted[1]));
    for (size_t i = 0; i < given; i++)
        deal_out(run, jobs, count, fields[i], packed[i], sorted[i], sizes[i]);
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
    .plan = plan,
    .run = run_job,
    .run_batch = run_batch,
};
