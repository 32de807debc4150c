#include "ops/join/take.h"

#include "ops/join/program.h"
#include "ops/selection.h"

bool join_has_missing_blanks(const struct column_info *info, const struct dictionary *words)
{
    return words && !info->keeps_blanks && words->count > 0 && words->starts[1] == words->starts[0];
}

static void take_into(struct run *run, const struct device_column *column, struct buffer *selection,
                      bool has_blanks, const struct device_column *taken)
{
    enum dtype dtype = column->info.dtype;
    uint64_t nan = dtype == DTYPE_FLOAT32 ? 0x7FC00000 : 0x7FF8000000000000;
    launch_by_row(run, join_program(run), "take_rows", taken->info.rows, arg_buffer(column->buffer),
                  arg_buffer(column->present), arg_u32(dtype_size(dtype)), arg_u32(has_blanks),
                  arg_u64(dtype_is_float(dtype) ? nan : 0), arg_buffer(selection),
                  arg_u64(taken->info.rows), arg_buffer(taken->buffer), arg_buffer(taken->present));
}

struct device_column join_take(struct run *run, const struct device_column *column,
                               const struct device_column *selection, bool has_gaps)
{
    bool has_blanks = join_has_missing_blanks(&column->info, column->words);
    if (!selection->buffer && !has_blanks)
        return column_hold(run, column);

    uint64_t rows = selection->info.rows;
    struct device_column taken = column_alloc_like(run, column, rows);
    if (has_gaps || has_blanks || column->info.missing > 0)
        taken.info.missing = rows;
    if (column_has_validity(&taken.info) && !taken.present)
        taken.present = run_alloc(run, rows);
    take_into(run, column, selection->buffer, has_blanks, &taken);
    return taken;
}

struct device_column join_gaps(struct run *run, enum dtype dtype, uint64_t rows)
{
    struct device_column nothing = {.info.dtype = dtype};
    struct device_column selection = column_alloc(run, NULL, DTYPE_UINT32, rows);
    run_fill(run, selection.buffer, 0, rows * sizeof(uint32_t), 0xFF);
    struct device_column gaps = join_take(run, &nothing, &selection, true);
    column_release(run, &selection);
    return gaps;
}

/* A column for other values in the same rows, which are missing where these are. */
static struct device_column alloc_beside(struct run *run, const struct device_column *column,
                                         enum dtype dtype)
{
    struct device_column other = column_alloc(run, column->name, dtype, column->info.rows);
    other.info.missing = column->info.missing;
    other.present = run_hold(run, column->present);
    return other;
}

static struct device_column widen(struct run *run, const struct device_column *column,
                                  enum dtype dtype, int64_t multiplier,
                                  const struct device_column *insertions)
{
    uint64_t rows = column->info.rows;
    struct device_column widened = alloc_beside(run, column, dtype);
    launch_by_row(run, join_program(run), "widen_keys", rows, arg_buffer(column->buffer),
                  arg_u32(element_type(column->info.dtype)), arg_u32(element_type(dtype)),
                  arg_u64(multiplier), arg_buffer(insertions->buffer),
                  arg_u32(insertions->info.rows), arg_u64(rows), arg_buffer(widened.buffer));
    return widened;
}

struct device_column join_widen(struct run *run, const struct device_column *column,
                                const struct column_info *type)
{
    int64_t multiplier = join_units_in_day(type) / join_units_in_day(&column->info);
    if (column->info.dtype == type->dtype && multiplier == 1)
        return column_hold(run, column);
    struct device_column widened =
        widen(run, column, type->dtype, multiplier, &(struct device_column){0});
    widened.info.time_digits = type->time_digits;
    if (widened.present && dtype_is_float(type->dtype)) { /* whose missing value is NaN */
        struct device_column nans = column_alloc(run, column->name, type->dtype, widened.info.rows);
        take_into(run, &widened, NULL, false, &nans);
        column_replace(run, &widened, nans);
    }
    return widened;
}

struct device_column join_make_room(struct run *run, const struct device_column *column,
                                    const struct device_column *insertions)
{
    return widen(run, column, DTYPE_TEXT, 1, insertions);
}

struct device_column join_recode(struct run *run, const struct device_column *column,
                                 const struct device_column *codes)
{
    struct device_column recoded = gather_column(run, codes, column);
    recoded.info.missing = column->info.missing;
    recoded.present = run_hold(run, column->present);
    return recoded;
}
