/* A job's `where`: its variables, its checks and its program. Declared in selection.h. */
#include <string.h>

#include "ops/selection.h"

enum {
    GROUP_SIZE = 256,
    SLICE_COST_PER_UNIT = 1 << 26
};

bool filter_check(struct filter *filter, const struct job *job, struct error *error)
{
    struct input *values = job_input(job, "values"), *columns;
    size_t column_count = job_inputs(job, "columns", &columns);
    if (values)
        filter->variables[filter->count++] = (struct variable){.name = "x", .input = values};
    for (struct input *column = columns; column_count--; column++) {
        if (values && strcmp(column->name, "x") == 0)
            return error_invalid(error, column->field,
                                 "x already stands for values; give this column another name");
        filter->variables[filter->count++] =
            (struct variable){.name = column->name, .input = column};
    }
    if (filter->count == 0)
        return error_invalid(error, "values",
                             "where needs something to look at; give values or columns");
    filter->expression = expression_parse(job_text(job, "where"), "where", error);
    return filter->expression &&
           expression_check_names(filter->expression, filter->variables, filter->count, error);
}

bool filter_plan(struct filter *filter, struct error *error)
{
    const struct input *first = filter->variables[0].input;
    for (struct variable *each = filter->variables; each < filter->variables + filter->count;
         each++) {
        if (!input_require_1d(each->input, error) ||
            !input_require_same_rows(each->input, first, error))
            return false;
        each->dtype = each->input->info.dtype;
    }
    filter->rows = first->info.rows;
    return expression_compile(filter->expression, "where", filter->variables, filter->count, error);
}

void filter_free(struct filter *filter)
{
    expression_free(filter->expression);
}

uint64_t filter_slice_rows(const struct run *run, const struct filter *filter)
{
    uint64_t cost = (uint64_t)run->info->units * SLICE_COST_PER_UNIT;
    return MIN(round_up(cost / expression_cost(filter->expression), KIB), SELECTION_MAX_ROWS);
}

struct filter_kernels filter_kernels(struct run *run, const struct filter *filter)
{
    struct filter_kernels kernels = {.group_size = run->gpu_shape ? GROUP_SIZE : 1,
                                     .count = filter->count};
    struct bytes columns = {0};
    size_t widest = 1;
    for (size_t i = 0; i < filter->count; i++) {
        enum dtype dtype = filter->variables[i].dtype;
        bool used = expression_uses(filter->expression, i);
        bytes_printf(&columns, " X(column%zu, %s, %d)", i, dtype_opencl_name(dtype), used);
        widest = MAX(widest, used * dtype_size(dtype));
    }
    if (run_ok(run) && bytes_check(&columns, &run->error))
        kernels.program = run_program(run, "where.cl",
                                      "%s#define EACH_COLUMN(X)%s\n#define CONSTANT_COUNT %zu\n"
                                      "#define GROUP_SIZE %zu\n#define VECTOR %zu\n",
                                      expression_source(filter->expression), columns.data,
                                      expression_constant_count(filter->expression),
                                      kernels.group_size, 16 / widest);
    bytes_free(&columns);
    return kernels;
}

bool filter_launch(struct run *run, const struct filter_kernels *kernels, const char *kernel,
                   uint64_t groups, const struct argument own[3])
{
    struct argument arguments[4 + COUNT_OF(kernels->columns)] = {own[0], own[1], own[2],
                                                                 arg_buffer(kernels->constants)};
    for (size_t i = 0; i < kernels->count; i++)
        arguments[4 + i] = arg_buffer(kernels->columns[i]);
    return run_launch_with(run, kernels->program, kernel, groups, kernels->group_size, arguments,
                           4 + kernels->count);
}
