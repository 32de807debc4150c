#include "engine/random.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "engine/param.h"

#define MAX_ELEMENTS (UINT64_C(1) << 40)
enum {
    GROUP_SIZE = 64,
    ITEMS = 16,
    MAX_WIDTH = 512,
    GPU_SLICE = 1 << 30,
    CPU_SLICE = 1 << 21
};

struct reader {
    const cJSON *fields;
    char path[200];
    struct error *error;
};

static bool refuse(struct reader *reader, const char *name, const char *should_be)
{
    char field[sizeof reader->error->field];
    snprintf(field, sizeof field, "%s.%s", reader->path, name);
    return error_invalid(reader->error, field, "%s must be %s", field, should_be);
}

static bool read_count(struct reader *reader, const char *name, uint64_t max, uint64_t *count)
{
    char range[64];
    const cJSON *node = json_member(reader->fields, name);
    union scalar value = {0};
    snprintf(range, sizeof range, "an integer from 0 to %" PRIu64, max);
    if (node && (!param_read_number(node, DTYPE_UINT64, &value) || value.u > max))
        return refuse(reader, name, range);
    *count = value.u;
    return true;
}

/* Without a dtype, the bounds choose one as they would in a list. */
static bool read_dtype(struct reader *reader, enum dtype *dtype)
{
    const cJSON *node = json_member(reader->fields, "dtype");
    if (node)
        return (cJSON_IsString(node) && dtype_parse(node->valuestring, dtype) &&
                dtype_is_number(*dtype)) ||
               refuse(reader, "dtype", "int8 to int64, uint8 to uint64, float32 or float64");
    *dtype = DTYPE_INT64;
    for (int i = 0; i < 2; i++) {
        struct number bound;
        node = json_member(reader->fields, i ? "max" : "min");
        if (node && json_number(node, &bound, reader->error))
            *dtype = MAX(*dtype, bound.dtype);
    }
    return true;
}

static bool read_bound(struct reader *reader, const char *name, enum dtype dtype,
                       union scalar *bound)
{
    const cJSON *node = json_member(reader->fields, name);
    if (!node)
        return true;
    if (!param_read_number(node, dtype, bound) || (dtype_is_float(dtype) && !isfinite(bound->f)))
        return refuse(reader, name, "a finite number that the dtype holds");
    if (dtype == DTYPE_FLOAT32)
        bound->f = (float)bound->f;
    return true;
}

static bool read_bounds(struct reader *reader, struct column_info *info)
{
    enum dtype dtype = info->dtype;
    bool is_float = dtype_is_float(dtype);
    info->min =
        is_float || json_member(reader->fields, "max") ? (union scalar){0} : dtype_lowest(dtype);
    info->max = is_float ? (union scalar){.f = 1} : dtype_highest(dtype);
    if (!read_bound(reader, "min", dtype, &info->min) ||
        !read_bound(reader, "max", dtype, &info->max))
        return false;
    bool ordered = is_float                 ? info->min.f <= info->max.f
                   : dtype_is_signed(dtype) ? info->min.i <= info->max.i
                                            : info->min.u <= info->max.u;
    return ordered || refuse(reader, "max", "at least min");
}

bool random_parse(struct input *input, const cJSON *fields, struct error *error)
{
    static const char *const names[] = {"n", "min", "max", "seed", "dtype", "width", NULL};
    struct column_info *info = &input->info;
    struct reader reader = {.fields = fields, .error = error};
    uint64_t width;
    snprintf(reader.path, sizeof reader.path, "%s.random", input->field);
    if (!json_member(fields, "n"))
        return refuse(&reader, "n", "given: the number of values");
    if (!param_check_members(fields, names, reader.path, error) ||
        !read_count(&reader, "width", MAX_WIDTH, &width) ||
        !read_count(&reader, "n", MAX_ELEMENTS / MAX(width, 1), &info->rows) ||
        !read_count(&reader, "seed", UINT64_MAX, &input->seed) ||
        !read_dtype(&reader, &info->dtype) || !read_bounds(&reader, info))
        return false;
    info->width = (uint32_t)width;
    info->sorted = width == 0 && (info->rows <= 1 || info->min.u == info->max.u);
    return true;
}

struct buffer *random_generate(struct run *run, const struct input *input, uint64_t first,
                               uint64_t count)
{
    const struct column_info *info = &input->info;
    uint64_t width = MAX(info->width, 1), elements = count * width;
    struct program *program = run_program(run, "random.cl", "#define ITEMS %d", ITEMS);
    struct buffer *buffer = run_alloc(run, count * column_row_bytes(info));

    /* Making an input stands in for uploading it. */
    run_pause_clock(run);
    double compute = run->timings.compute;
    uint64_t slice = run->info->is_gpu ? GPU_SLICE : CPU_SLICE;
    for (uint64_t done = 0; done < elements && (done == 0 || run_checkpoint(run, 0)); done += slice)
        run_launch(run, program, "random_fill",
                   divide_up(MIN(slice, elements - done), GROUP_SIZE * ITEMS), GROUP_SIZE,
                   arg_buffer(buffer), arg_u64(first * width), arg_u64(done), arg_u64(elements),
                   arg_u64(input->seed), arg_scalar(info->min), arg_scalar(info->max),
                   arg_u32(dtype_size(info->dtype)), arg_u32(dtype_is_float(info->dtype)));
    run_count_as_upload(run, compute);
    return run_ok(run) ? buffer : NULL;
}
