#include "ops/selection.h"

#include "ops/lookback.h"
#include "ops/tiling.h"

static struct program *program(struct run *run)
{
    return run_program(run, "selection.cl", TILING_FORMAT, TILING_ARGUMENTS(tiling_by_row(run)));
}

struct buffer *selection_alloc_marks(struct run *run, uint64_t rows)
{
    return run_alloc(run, divide_up(rows, 32) * sizeof(uint32_t));
}

struct marking selection_marking(struct run *run, uint64_t rows)
{
    unsigned group_size = tiling_by_row(run).group_size, share = run->gpu_shape ? 1 : 1024;
    return (struct marking){selection_alloc_marks(run, rows),
                            divide_up(rows, 32 * share * group_size), group_size, share};
}

struct device_column selection_list_marks(struct run *run, struct buffer *marks, uint64_t rows)
{
    struct tiling tiling = tiling_by_row(run);
    uint64_t words = divide_up(rows, 32), tiles = divide_up(words, tiling_rows(tiling));
    uint32_t count = 0;
    struct device_column selection = column_alloc(run, NULL, DTYPE_UINT32, rows);
    struct buffer *chain = run_alloc(run, lookback_chain_bytes(tiles, sizeof count));
    struct buffer *found = run_alloc(run, sizeof count);
    if (rows > 0) {
        lookback_launch(run, program(run), "list_marks", tiles, tiling.group_size, sizeof count,
                        arg_buffer(chain), arg_buffer(marks), arg_u32(words),
                        arg_buffer(selection.buffer), arg_buffer(found));
        run_read(run, found, 0, sizeof count, &count);
    }
    run_release(run, found);
    run_release(run, chain);
    run_release(run, marks);
    selection.info.rows = count;
    return selection;
}

struct device_column selection_of_fitting(struct run *run, const struct device_column *column,
                                          enum dtype dtype)
{
    uint64_t rows = column->info.rows;
    struct buffer *marks = selection_alloc_marks(run, rows);
    launch_by_row(run, program(run), "mark_fitting", divide_up(rows, 32),
                  arg_buffer(column->buffer), arg_u32(element_type(column->info.dtype)),
                  arg_u32(element_type(dtype)), arg_u64(rows), arg_buffer(marks));
    return selection_list_marks(run, marks, rows);
}

struct device_column selection_of_changes(struct run *run, const struct device_column *columns,
                                          size_t count, uint64_t gap)
{
    uint64_t rows = columns->info.rows;
    struct buffer *marks = selection_alloc_marks(run, rows);
    for (size_t i = 0; i < count; i++)
        launch_by_row(run, program(run), "mark_changes", divide_up(rows, 32),
                      arg_buffer(columns[i].buffer), arg_u32(dtype_size(columns[i].info.dtype)),
                      arg_u64(rows), arg_u64(gap), arg_u32(i > 0), arg_buffer(marks));
    return selection_list_marks(run, marks, rows);
}

struct device_column selection_number_runs(struct run *run, const struct device_column *starts,
                                           uint64_t rows)
{
    struct device_column numbers = column_alloc(run, NULL, DTYPE_UINT32, rows);
    launch_by_row(run, program(run), "number_runs", rows, arg_u64(rows), arg_buffer(starts->buffer),
                  arg_u32(starts->info.rows), arg_buffer(numbers.buffer));
    return numbers;
}

static void gather(struct run *run, struct buffer *from, size_t size,
                   const struct device_column *selection, struct buffer *to)
{
    uint64_t rows = selection->info.rows;
    launch_by_row(run, program(run), "gather", rows, arg_buffer(from), arg_u32(size),
                  arg_buffer(selection->buffer), arg_u64(rows), arg_buffer(to));
}

struct device_column gather_column(struct run *run, const struct device_column *column,
                                   const struct device_column *selection)
{
    struct device_column gathered = column_alloc_like(run, column, selection->info.rows);
    gather(run, column->buffer, dtype_size(column->info.dtype), selection, gathered.buffer);
    if (column->present)
        gather(run, column->present, 1, selection, gathered.present);
    return gathered;
}

void gather_in_place(struct run *run, struct device_column *columns, size_t count,
                     const struct device_column *selection)
{
    for (size_t i = 0; i < count; i++)
        column_replace(run, &columns[i], gather_column(run, &columns[i], selection));
}

struct device_table gather_table(struct run *run, const struct device_table *table, size_t count,
                                 const struct device_column *selection)
{
    struct device_table gathered = {0};
    for (size_t i = 0; i < count; i++)
        table_add(&gathered, gather_column(run, &table->columns[i], selection));
    return gathered;
}
