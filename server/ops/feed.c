#include "ops/feed.h"

#include <string.h>

enum {
    QUICK_COST_PER_UNIT = 1 << 28
};

static struct range range_of_column(const struct column_info *info)
{
    if (info->dtype == DTYPE_TEXT)
        return (struct range){0, MAX(info->words, 1) - 1};
    if (dtype_is_float(info->dtype))
        return (struct range){info->min.f, info->max.f};
    if (dtype_is_signed(info->dtype))
        return (struct range){info->min.i, info->max.i};
    return (struct range){info->min.u, info->max.u};
}

struct variable feed_variable(struct input *input, bool uses_bounds)
{
    const struct column_info *info = &input->info;
    bool has_blank = info->dtype == DTYPE_TEXT && !info->keeps_blanks && info->words > 0 &&
                     info->spelling.shortest == 0;
    return (struct variable){
        .name = input_name(input),
        .dtype = info->dtype,
        .input = input,
        .range = uses_bounds ? range_of_column(info) : range_of_dtype(info->dtype),
        .may_be_missing =
            has_blank || info->missing > 0 || (dtype_is_float(info->dtype) && !uses_bounds),
        .has_present = column_has_validity(info),
        .blank_is_missing = has_blank,
    };
}

static struct footprint footprint_of(const struct feed *feed, uint64_t work_bytes)
{
    struct footprint footprint = {.row_bytes = work_bytes,
                                  .widest = MIN(work_bytes, sizeof(union scalar))};
    for (size_t i = 0; i < feed->read_count && !feed->columns; i++) {
        const struct variable *variable = &feed->variables[i];
        footprint.row_bytes += dtype_size(variable->dtype) + variable->has_present;
        footprint.widest = MAX(footprint.widest, dtype_size(variable->dtype));
    }
    return footprint;
}

uint64_t feed_row_bytes(const struct feed *feed)
{
    return footprint_of(feed, 0).row_bytes;
}

bool feed_fits(const struct run *run, const struct feed *feed, uint64_t work_bytes)
{
    return feed->rows <=
           MIN(slicer_rows_that_fit(run, footprint_of(feed, work_bytes)), TABLE_MAX_ROWS);
}

static void begin_slices(struct run *run, struct feeding *feeding, struct slicing slicing)
{
    const struct feed *feed = feeding->feed;
    if (feed->columns)
        return;
    for (size_t i = 0; i < feed->read_count; i++)
        feeding->inputs[i] = feed->variables[i].input;
    slicing.inputs = feeding->inputs;
    slicing.input_count = feed->read_count;
    feeding->slicer = slicer_begin(run, slicing);
}

void feed_begin(struct run *run, struct feeding *feeding, const struct feed *feed,
                uint64_t work_bytes, uint64_t most_rows)
{
    *feeding = (struct feeding){.slice = *feed, .feed = feed, .part_end = feed->rows};
    begin_slices(run, feeding,
                 (struct slicing){.rows = feed->rows,
                                  .footprint = footprint_of(feed, work_bytes),
                                  .most_rows = MIN(most_rows, TABLE_MAX_ROWS)});
}

static bool stays_on_device(const struct run *run, const struct feed *feed)
{
    for (size_t i = 0; i < feed->read_count; i++) {
        if (feed->variables[i].input && feed->variables[i].input->origin == INPUT_RANDOM)
            return false;
    }
    return feed_fits(run, feed, 0);
}

/* Only whole columns stay on the device. So they are loaded if they fit, for the parts to come. */
void feed_begin_part(struct run *run, struct feeding *feeding, const struct feed *feed,
                     uint64_t start, uint64_t end)
{
    bool loads_all = stays_on_device(run, feed);
    *feeding = (struct feeding){.slice = *feed, .feed = feed, .part_start = start, .part_end = end};
    begin_slices(run, feeding,
                 (struct slicing){.start = loads_all ? 0 : start,
                                  .rows = loads_all ? feed->rows : end,
                                  .footprint = footprint_of(feed, 0),
                                  .most_rows = TABLE_MAX_ROWS});
}

static bool load_slice(struct run *run, struct feeding *feeding)
{
    struct slicer *slicer = &feeding->slicer;
    if (!slicer_next(run, slicer))
        return false;
    feeding->offset = feeding->slice.first = slicer->first;
    feeding->slice.rows = slicer->end - slicer->first;
    feeding->slice.columns = slicer->slice.columns;
    feeding->slice.column_count = slicer->slice.count;
    return true;
}

bool feed_next(struct run *run, struct feeding *feeding)
{
    bool is_first = !feeding->has_begun;
    feeding->has_begun = true;
    if (feeding->part_start == feeding->part_end)
        return false;
    if (feeding->feed->columns ? !is_first || !run_ok(run) : !load_slice(run, feeding))
        return false;
    feeding->start = MAX(feeding->part_start, feeding->offset) - feeding->offset;
    feeding->end = MIN(feeding->part_end - feeding->offset, feeding->slice.rows);
    return true;
}

void feed_stop(struct run *run, struct feeding *feeding)
{
    if (!feeding->feed->columns) {
        feeding->slicer.end = feeding->slicer.slicing.rows;
        slicer_next(run, &feeding->slicer);
    }
}

uint64_t formulas_cost(struct formulas formulas, unsigned other_cost)
{
    uint64_t cost = other_cost + 1;
    for (size_t i = 0; i < formulas.count; i++)
        cost += formulas.list[i] ? expression_cost(formulas.list[i]) : 0;
    return cost;
}

uint64_t formulas_quick_rows(const struct run *run, struct formulas formulas, unsigned other_cost)
{
    return round_up((uint64_t)run->info->units * QUICK_COST_PER_UNIT /
                        formulas_cost(formulas, other_cost),
                    KIB);
}

static bool is_read(const struct feed *feed, struct formulas formulas, size_t variable)
{
    bool is_read = feed->owner_count > 0 && variable == feed->owner_variable;
    for (size_t i = 0; i < formulas.count; i++)
        is_read |= formulas.list[i] && expression_uses(formulas.list[i], variable);
    return is_read;
}

static void write_columns(struct bytes *out, const struct feed *feed, struct formulas formulas)
{
    bytes_puts(out, "#define EACH_COLUMN(X)");
    for (size_t i = 0; i < feed->read_count; i++)
        if (is_read(feed, formulas, i))
            bytes_printf(out, " X(%zu, %s)", i, dtype_opencl_name(feed->variables[i].dtype));
    bytes_puts(out, "\n#define EACH_PRESENT(X)");
    for (size_t i = 0; i < feed->read_count; i++)
        if (is_read(feed, formulas, i) && feed->variables[i].has_present)
            bytes_printf(out, " X(%zu)", i);
    bytes_printf(out, feed->owner_count ? "\n#define OWNER row.v%zu\n" : "\n#define OWNER 0\n",
                 feed->owner_variable);
    bytes_puts(out, "#include \"lib/row.cl\"\n");
}

static void write_functions(struct bytes *out, struct formulas formulas)
{
    size_t constants = 0;
    for (size_t n = 0; n < formulas.count; n++) {
        if (!formulas.list[n])
            continue;
        bytes_printf(out, "#define FUNCTION function%zu\n%s#undef FUNCTION\n", n,
                     expression_source(formulas.list[n]));
        bytes_printf(out,
                     "#define VALUE_%zu checked(function%zu(OWN_CONSTANTS + %zu, &row), %zu, "
                     "faults)\n",
                     n, n, constants, n);
        constants += expression_constant_count(formulas.list[n]);
    }
    bytes_printf(out, "#define CONSTANT_COUNT %zu\n", constants);
}

static struct buffer *send_constants(struct run *run, const struct feed *feed,
                                     struct formulas formulas)
{
    size_t all = formulas.count * MAX(feed->owner_count, 1), count = 0;
    struct expression **expressions = run_host_alloc(run, all, sizeof *expressions);
    for (size_t i = 0; expressions && i < all; i++)
        if (formulas.list[i])
            expressions[count++] = formulas.list[i];
    return expression_constants(run, expressions, count);
}

struct row_program row_program_build(struct run *run, const struct feed *feed,
                                     struct formulas formulas, const char *file,
                                     const struct bytes *source)
{
    struct row_program built = {.formulas = formulas};
    struct bytes head = {0};
    write_columns(&head, feed, formulas);
    write_functions(&head, formulas);
    if (run_ok(run) && bytes_check(&head, &run->error) && bytes_check(source, &run->error)) {
        built.program = run_program(run, file, "%s%s", head.data, source->data);
        built.constants = send_constants(run, feed, formulas);
        built.faults = run_upload(run, &(struct faults){0}, sizeof(struct faults));
    }
    bytes_free(&head);
    return built;
}

bool row_program_launch(struct run *run, const struct row_program *program,
                        const struct feed *slice, const char *kernel, uint64_t groups,
                        size_t group_size, const struct argument *own, size_t own_count)
{
    struct argument arguments[own_count + 2 + 2 * slice->read_count];
    struct argument *next = mempcpy(arguments, own, own_count * sizeof *own);
    *next++ = arg_buffer(program->faults);
    *next++ = arg_buffer(program->constants);
    for (size_t i = 0; i < slice->read_count; i++)
        if (is_read(slice, program->formulas, i))
            *next++ = arg_buffer(slice->columns[i].buffer);
    for (size_t i = 0; i < slice->read_count; i++)
        if (is_read(slice, program->formulas, i) && slice->variables[i].has_present)
            *next++ = arg_buffer(slice->columns[i].present);
    return run_launch_with(run, program->program, kernel, groups, group_size, arguments,
                           (size_t)(next - arguments));
}

bool row_program_check(struct run *run, const struct row_program *program, struct faults *faults)
{
    if (!run_read(run, program->faults, 0, sizeof *faults, faults))
        return false;
    return !faults->overflowed ||
           expression_overflowed(program->formulas.list[faults->overflowed - 1], &run->error);
}

void row_program_release(struct run *run, struct row_program *program)
{
    run_release(run, program->constants);
    run_release(run, program->faults);
    *program = (struct row_program){0};
}

struct device_column column_of_variable(struct run *run, const struct variable *variable,
                                        uint64_t rows)
{
    struct device_column column = column_alloc(run, variable->name, variable->dtype, rows);
    column.present = variable->has_present ? run_alloc(run, rows) : NULL;
    return column;
}
