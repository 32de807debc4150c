#include "engine/table.h"

struct device_column column_alloc(struct run *run, const char *name, enum dtype dtype,
                                  uint64_t rows)
{
    struct column_info any = {
        .dtype = dtype,
        .missing = dtype_is_float(dtype) ? rows : 0,
        .min = dtype_lowest(dtype),
        .max = dtype_highest(dtype),
    };
    return column_alloc_like(run, &(struct device_column){.name = name, .info = any}, rows);
}

struct device_column column_alloc_like(struct run *run, const struct device_column *model,
                                       uint64_t rows)
{
    struct device_column column = *model;
    column.info.rows = rows;
    column.info.sorted = false;
    column.buffer = run_alloc(run, column_data_bytes(&column.info));
    column.present = model->present ? run_alloc(run, rows) : NULL;
    return column;
}

struct device_column column_hold(struct run *run, const struct device_column *column)
{
    struct device_column held = *column;
    held.buffer = run_hold(run, column->buffer);
    held.present = run_hold(run, column->present);
    return held;
}

void column_release(struct run *run, struct device_column *column)
{
    run_release(run, column->buffer);
    run_release(run, column->present);
    column->buffer = column->present = NULL;
}

void column_replace(struct run *run, struct device_column *column, struct device_column next)
{
    column_release(run, column);
    *column = next;
}

struct device_table table_hold(struct run *run, const struct device_table *table, size_t first,
                               size_t count)
{
    struct device_table held = {0};
    for (size_t i = 0; i < count; i++)
        table_add(&held, column_hold(run, &table->columns[first + i]));
    return held;
}

struct device_table table_concatenate(struct run *run, const struct device_table *a, uint64_t first,
                                      const struct device_table *b)
{
    uint64_t from_a = table_rows(a) - first, from_b = b ? table_rows(b) : 0;
    struct device_table both = {0};
    for (size_t i = 0; i < a->count; i++) {
        struct device_column column = column_alloc_like(run, &a->columns[i], from_a + from_b);
        uint64_t size = column_row_bytes(&column.info);
        run_copy(run, column.buffer, 0, a->columns[i].buffer, first * size, from_a * size);
        if (b)
            run_copy(run, column.buffer, from_a * size, b->columns[i].buffer, 0, from_b * size);
        table_add(&both, column);
    }
    return both;
}

void table_release(struct run *run, struct device_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        column_release(run, &table->columns[i]);
    table->count = 0;
}

void table_replace(struct run *run, struct device_table *table, struct device_table next)
{
    table_release(run, table);
    *table = next;
}
