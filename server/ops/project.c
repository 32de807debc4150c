/* An output that is one variable is only gathered. It needs no program, so there may be many. */
#include "ops/project.h"

#include "ops/selection.h"
#include "ops/tiling.h"

static struct program *plain_program(struct run *run)
{
    return run_program(run, "project_plain.cl", TILING_FORMAT,
                       TILING_ARGUMENTS(tiling_by_row(run)));
}

struct projector project_begin(struct run *run, const struct feed *feed, struct formulas formulas)
{
    struct projector projector = {.formulas = formulas};
    size_t all = formulas.count * MAX(feed->owner_count, 1), unused;
    struct expression **computed = run_host_alloc(run, all, sizeof *computed);
    if (!computed)
        return projector;
    bool computes = false;
    for (size_t i = 0; i < all; i++) {
        if (i % formulas.count == 0 || !expression_is_variable(formulas.list[i], &unused))
            computed[i] = formulas.list[i];
        computes |= computed[i] != NULL;
    }
    if (!computes)
        return projector;

    struct bytes source = {0};
    bytes_printf(&source, TILING_FORMAT "#define WHERE %s\n#define EACH_OUTPUT(X)",
                 TILING_ARGUMENTS(tiling_by_row(run)), computed[0] ? "holds(VALUE_0)" : "true");
    for (size_t n = 1; n < formulas.count; n++)
        if (computed[n])
            bytes_printf(&source, " X(%zu, %u)", n,
                         element_type(expression_result(computed[n]).dtype));
    bytes_putc(&source, '\n');
    projector.program = row_program_build(run, feed, (struct formulas){computed, formulas.count},
                                          "project.cl", &source);
    bytes_free(&source);
    return projector;
}

static struct expression *computed_output(const struct projector *projector, size_t output)
{
    const struct formulas *computed = &projector->program.formulas;
    return computed->list ? computed->list[1 + output] : NULL;
}

uint64_t project_row_bytes(const struct projector *projector)
{
    /* The selection and its marks, and one variable both loaded and gathered. */
    uint64_t bytes = sizeof(uint32_t) + 1 + 2 * (sizeof(union scalar) + 1);
    for (size_t i = 0; i + 1 < projector->formulas.count; i++)
        bytes += computed_output(projector, i) ? sizeof(union scalar) + 1 : 0;
    return bytes;
}

uint64_t project_quick_rows(const struct run *run, const struct projector *projector)
{
    return formulas_quick_rows(run, projector->program.formulas, 0);
}

struct device_column project_keep(struct run *run, const struct projector *projector,
                                  const struct feed *slice)
{
    struct device_column all = {.info.rows = slice->rows};
    if (!projector->formulas.list[0])
        return all;
    struct marking marking = selection_marking(run, slice->rows);
    struct argument own[] = {arg_u32(slice->rows), arg_u32(marking.share),
                             arg_buffer(marking.marks)};
    row_program_launch(run, &projector->program, slice, "mark_rows", marking.groups,
                       marking.group_size, own, COUNT_OF(own));
    struct device_column kept = selection_list_marks(run, marking.marks, slice->rows);
    row_program_check(run, &projector->program, &(struct faults){0});
    if (kept.info.rows < slice->rows)
        return kept;
    column_release(run, &kept);
    return all;
}

static void gather_within(struct run *run, const struct device_column *selection,
                          const struct feeding *feeding, struct buffer *from, size_t size,
                          struct buffer *to)
{
    launch_by_row(run, plain_program(run), "gather_within", selection->info.rows,
                  arg_u64(selection->info.rows), arg_buffer(selection->buffer),
                  arg_u64(feeding->offset), arg_u64(feeding->slice.rows), arg_buffer(from),
                  arg_u32(size), arg_buffer(to));
}

static struct device_column gather_from_input(struct run *run, const struct variable *variable,
                                              uint64_t rows, const struct device_column *selection)
{
    struct device_column gathered = column_of_variable(run, variable, selection->info.rows);
    struct feed one = {.variables = variable, .read_count = 1, .rows = rows};
    struct feeding feeding;
    for (feed_begin(run, &feeding, &one, 0, UINT64_MAX); feed_next(run, &feeding);) {
        const struct device_column *column = feeding.slice.columns;
        gather_within(run, selection, &feeding, column->buffer, dtype_size(variable->dtype),
                      gathered.buffer);
        if (gathered.present)
            gather_within(run, selection, &feeding, column->present, 1, gathered.present);
    }
    return gathered;
}

static struct device_column gather_from_slice(struct run *run, const struct feed *slice,
                                              size_t variable,
                                              const struct device_column *selection)
{
    struct device_column column =
        variable < slice->column_count
            ? column_hold(run, &slice->columns[variable])
            : input_load(run, slice->variables[variable].input, slice->first, slice->rows);
    if (selection->buffer)
        column_replace(run, &column, gather_column(run, &column, selection));
    column.info.rows = selection->info.rows;
    return column;
}

static struct device_column gather_variable(struct run *run, const struct feed *feed, size_t number,
                                            const struct device_column *selection)
{
    const struct variable *variable = &feed->variables[number];
    struct device_column column = feed->columns
                                      ? gather_from_slice(run, feed, number, selection)
                                      : gather_from_input(run, variable, feed->rows, selection);
    if (variable->blank_is_missing) {
        uint64_t rows = column.info.rows;
        struct buffer *present = run_alloc(run, rows);
        launch_by_row(run, plain_program(run), "hide_blanks", rows, arg_u64(rows),
                      arg_buffer(column.buffer), arg_buffer(column.present), arg_buffer(present));
        run_release(run, column.present);
        column.present = present;
    }
    return column;
}

static void compute(struct run *run, const struct projector *projector, const struct feed *feed,
                    const struct device_column *selection, const struct device_column *outputs,
                    size_t count)
{
    struct tiling tiling = tiling_by_row(run);
    struct argument own[4 + 2 * PROJECT_MAX_COMPUTED] = {arg_buffer(selection->buffer),
                                                         arg_u64(selection->info.rows)};
    for (size_t i = 0; i < count; i++) {
        own[4 + 2 * i] = arg_buffer(outputs[i].buffer);
        own[5 + 2 * i] = arg_buffer(outputs[i].present);
    }
    struct feeding feeding;
    feed_begin(run, &feeding, feed, 0, project_quick_rows(run, projector));
    while (feed_next(run, &feeding)) {
        own[2] = arg_u64(feeding.offset);
        own[3] = arg_u64(feeding.slice.rows);
        row_program_launch(run, &projector->program, &feeding.slice, "compute",
                           divide_up(selection->info.rows, tiling_rows(tiling)), tiling.group_size,
                           own, 4 + 2 * count);
    }
    row_program_check(run, &projector->program, &(struct faults){0});
}

bool project_rows(struct run *run, const struct projector *projector, const struct feed *feed,
                  const struct device_column *selection, const bool *wanted,
                  struct column_taker *taker)
{
    size_t output_count = projector->formulas.count - 1, variable;
    if (selection->info.rows == 0)
        return run_ok(run);
    for (size_t i = 0; i < output_count && run_ok(run); i++)
        if ((!wanted || wanted[i]) &&
            expression_is_variable(projector->formulas.list[1 + i], &variable))
            taker->take(run, taker, i, gather_variable(run, feed, variable, selection));

    struct device_column columns[PROJECT_MAX_COMPUTED] = {0};
    size_t outputs[PROJECT_MAX_COMPUTED], count = 0;
    bool computes = false;
    for (size_t i = 0; i < output_count; i++) {
        if (!computed_output(projector, i))
            continue;
        struct variable result = expression_result(computed_output(projector, i));
        if (!wanted || wanted[i])
            columns[count] = column_of_variable(run, &result, selection->info.rows);
        computes |= columns[count].buffer != NULL;
        outputs[count++] = i;
    }
    if (computes)
        compute(run, projector, feed, selection, columns, count);
    for (size_t i = 0; i < count && run_ok(run); i++)
        if (columns[i].buffer)
            taker->take(run, taker, outputs[i], columns[i]);
    return run_ok(run);
}
