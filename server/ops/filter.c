#include "ops/filter.h"

#include <string.h>

#include "ops/selection.h"

enum {
    GROUP_SIZE = 256,
    SLICE_COST_PER_UNIT = 1 << 26,
    GROUPS_PER_UNIT = 64,
    ROWS_PER_GROUP = 1 << 14 /* at least */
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
    if (!filter->expression ||
        !expression_check_names(filter->expression, filter->variables, filter->count, error))
        return false;
    for (size_t i = values ? 1 : 0; i < filter->count; i++)
        filter->variables[i].input->may_be_missing = !expression_uses(filter->expression, i);
    return true;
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
    return expression_compile(filter->expression, "where", filter->variables, filter->count,
                              error) &&
           expression_check_dates(filter->expression, error);
}

void filter_free(struct filter *filter)
{
    expression_free(filter->expression);
}

struct input *filter_input(const struct filter *filter, size_t variable)
{
    return expression_uses(filter->expression, variable) ? filter->variables[variable].input : NULL;
}

uint64_t filter_slice_rows(const struct run *run, const struct filter *filter)
{
    uint64_t cost = (uint64_t)run->info->units * SLICE_COST_PER_UNIT;
    return MIN(round_up(cost / expression_cost(filter->expression), KIB), TABLE_MAX_ROWS);
}

static size_t group_size(const struct run *run)
{
    return run->gpu_shape ? GROUP_SIZE : 1;
}

struct filtering filter_begin(struct run *run, const struct filter *filter,
                              struct expression *const *expressions, size_t count)
{
    struct filtering filtering = {.filter = filter};
    struct bytes columns = {0};
    size_t widest = 1;
    for (size_t i = 0; i < filter->count; i++) {
        enum dtype dtype = filter->variables[i].dtype;
        bool used = expression_uses(filter->expression, i);
        bytes_printf(&columns, " X(column%zu, %s, %d)", i, dtype_opencl_name(dtype), used);
        widest = MAX(widest, used * dtype_size(dtype));
    }
    if (run_ok(run) && bytes_check(&columns, &run->error)) {
        filtering.program = run_program(run, "where.cl",
                                        "%s#define EACH_COLUMN(X)%s\n#define CONSTANT_COUNT %zu\n"
                                        "#define GROUP_SIZE %zu\n#define VECTOR %zu\n",
                                        expression_source(filter->expression), columns.data,
                                        expression_constant_count(filter->expression),
                                        group_size(run), 16 / widest);
        filtering.constants = expression_constants(run, expressions, count);
    }
    bytes_free(&columns);
    return filtering;
}

/* `own` is the kernel's first three arguments. */
static void launch(struct run *run, const struct filtering *filtering, const char *kernel,
                   uint64_t groups, const struct device_column *variables,
                   const struct argument own[3])
{
    size_t count = filtering->filter->count;
    struct argument arguments[4 + FILTER_MAX_VARIABLES] = {own[0], own[1], own[2],
                                                           arg_buffer(filtering->constants)};
    for (size_t i = 0; i < count; i++)
        arguments[4 + i] = arg_buffer(variables[i].buffer);
    run_launch_with(run, filtering->program, kernel, groups, group_size(run), arguments, 4 + count);
}

uint64_t filter_count(struct run *run, const struct filtering *filtering,
                      const struct device_column *variables)
{
    uint64_t rows = variables->info.rows, step = filter_slice_rows(run, filtering->filter);
    uint64_t most_groups = (uint64_t)run->info->units * GROUPS_PER_UNIT;
    uint64_t groups = MIN(divide_up(MIN(rows, step), ROWS_PER_GROUP), most_groups), total = 0;
    uint32_t *counts = run_host_alloc(run, groups, sizeof *counts);
    struct buffer *counted = run_alloc(run, groups * sizeof *counts);
    for (uint64_t first = 0; first < rows; first += step) {
        if (first > 0)
            run_checkpoint(run, (double)first / (double)rows);
        launch(run, filtering, "count_rows", groups, variables,
               (struct argument[]){arg_u64(first), arg_u64(MIN(first + step, rows)),
                                   arg_buffer(counted)});
        if (!run_read(run, counted, 0, groups * sizeof *counts, counts))
            break;
        for (uint64_t i = 0; i < groups; i++)
            total += counts[i];
    }
    run_release(run, counted);
    return total;
}

struct device_column filter_rows(struct run *run, const struct filtering *filtering,
                                 const struct device_column *variables)
{
    uint64_t rows = variables->info.rows;
    struct marking marking = selection_marking(run, rows);
    launch(run, filtering, "mark_rows", marking.groups, variables,
           (struct argument[]){arg_u32(rows), arg_u32(marking.share), arg_buffer(marking.marks)});
    return selection_list_marks(run, marking.marks, rows);
}

const uint32_t *filter_batch(struct run *run, const struct filtering *filtering,
                             const struct device_column *variables, struct batch_layout layout,
                             size_t job_count, const struct device_column *selection)
{
    struct buffer *counted = run_alloc(run, job_count * sizeof(uint32_t));
    launch(run, filtering, "partition_jobs", job_count, variables,
           (struct argument[]){arg_buffer(layout.buffer), arg_buffer(counted),
                               arg_buffer(selection->buffer)});
    return batch_fetch(run, counted, job_count * sizeof(uint32_t));
}
