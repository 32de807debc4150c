#include "ops/map.h"

#include "ops/selection.h"
#include "ops/tiling.h"

static struct program *program(struct run *run)
{
    return run_program(run, "map.cl", TILING_FORMAT, TILING_ARGUMENTS(tiling_by_row(run)));
}

struct device_column map_convert(struct run *run, const struct device_column *column,
                                 enum dtype dtype)
{
    uint64_t rows = column->info.rows;
    struct device_column converted = column_alloc(run, column->name, dtype, rows);
    launch_by_row(run, program(run), "convert", rows, arg_buffer(column->buffer),
                  arg_u32(element_type(column->info.dtype)), arg_u32(element_type(dtype)),
                  arg_u64(rows), arg_buffer(converted.buffer));
    return converted;
}

struct device_column map_scale(struct run *run, const struct device_column *column, int64_t factor)
{
    uint64_t rows = column->info.rows;
    struct device_column scaled = column_alloc(run, column->name, column->info.dtype, rows);
    launch_by_row(run, program(run), "scale", rows, arg_buffer(column->buffer), arg_u64(factor),
                  arg_u64(rows), arg_buffer(scaled.buffer));
    return scaled;
}

struct device_column map_recode(struct run *run, const struct device_column *column,
                                const uint32_t *codes, const struct dictionary *words)
{
    struct device_column by_word = column_alloc(run, column->name, DTYPE_TEXT, column->info.words);
    by_word.words = words;
    by_word.info.words = words->count;
    run_write(run, by_word.buffer, 0, column_data_bytes(&by_word.info), codes);
    struct device_column recoded = gather_column(run, &by_word, column);
    column_release(run, &by_word);
    return recoded;
}

struct device_column map_positions(struct run *run, const char *name,
                                   const struct device_column *selection, uint64_t first)
{
    uint64_t rows = selection->info.rows;
    struct device_column positions = column_alloc(run, name, DTYPE_INT64, rows);
    launch_by_row(run, program(run), "widen_rows", rows, arg_buffer(selection->buffer),
                  arg_u64(rows), arg_u64(first), arg_buffer(positions.buffer));
    return positions;
}
