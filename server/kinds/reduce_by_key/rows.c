#include "kinds/reduce_by_key/rows.h"

struct rows rows_load(struct run *run, const struct plan *plan, uint64_t first, uint64_t count)
{
    struct rows rows = {.count = count};
    for (size_t i = 0; i < plan->column_count; i++)
        rows.columns[i] = input_slice(run, plan->columns[i], first, count);
    if (!plan->filter.expression)
        return rows;
    struct selection selection = selection_find(run, &plan->filter, first, count);
    struct rows kept = rows_gather(run, plan, &rows, selection.rows, selection.count);
    run_release(run, selection.rows);
    rows_release(run, &rows);
    return kept;
}

struct rows rows_gather(struct run *run, const struct plan *plan, const struct rows *rows,
                        struct buffer *list, uint64_t count)
{
    struct rows gathered = {.count = count};
    for (size_t i = 0; i < plan->column_count; i++)
        gathered.columns[i] =
            selection_gather(run, rows->columns[i], plan_dtype(plan, i), list, count);
    return gathered;
}

struct rows rows_concatenate(struct run *run, const struct plan *plan, const struct rows *a,
                             uint64_t first, const struct rows *b)
{
    uint64_t from_a = a->count - first;
    struct rows both = {.count = from_a + b->count};
    for (size_t i = 0; i < plan->column_count; i++) {
        size_t size = dtype_size(plan_dtype(plan, i));
        both.columns[i] = run_alloc(run, both.count * size);
        if (from_a)
            run_copy(run, both.columns[i], 0, a->columns[i], first * size, from_a * size);
        if (b->count)
            run_copy(run, both.columns[i], from_a * size, b->columns[i], 0, b->count * size);
    }
    return both;
}

void rows_release(struct run *run, struct rows *rows)
{
    for (size_t i = 0; i < PLAN_MAX_COLUMNS; i++)
        run_release(run, rows->columns[i]);
    *rows = (struct rows){0};
}

void rows_output_keys(struct run *run, const struct plan *plan, const struct rows *rows,
                      struct buffer *list, uint64_t count, const struct outputs *outputs)
{
    for (size_t k = 0; k < plan->key_count; k++) {
        struct buffer *keys =
            selection_gather(run, rows->columns[k], plan_dtype(plan, k), list, count);
        output_append_buffer(run, outputs->keys[k], keys, 0, count);
        run_release(run, keys);
    }
}

bool rows_launch_with(struct run *run, const struct plan *plan, const char *kernel,
                      const struct argument *arguments, size_t count)
{
    struct tiling tiling = run->gpu_shape ? (struct tiling){256, 4} : (struct tiling){1, 4096};
    struct program *program =
        run_program(run, "reduce_by_key/keys.cl", TILING_FORMAT "%s", TILING_ARGUMENTS(tiling),
                    plan_source(plan->same_key_source));
    return run_launch_with(run, program, kernel,
                           divide_up(arguments[0].value.u, tiling_rows(tiling)), tiling.group_size,
                           arguments, count);
}
