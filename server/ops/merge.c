#include "ops/merge.h"

#include "ops/lookback.h"
#include "ops/order.h"
#include "ops/tiling.h"

enum {
    GROUP_SIZE = 256,
    SEARCH_GROUP_SIZE = 64,
    STRETCH_BYTES = 1 << 14,     /* a CPU's tile */
    WAVE_ROWS_PER_UNIT = 1 << 23 /* between checkpoints */
};

/* On a GPU, an odd number keeps neighbouring work-items in different banks of local memory. */
static struct tiling choose_tiling(const struct run *run, enum dtype dtype)
{
    if (!run->gpu_shape)
        return (struct tiling){1, STRETCH_BYTES / dtype_size(dtype)};
    uint64_t room = MIN(run->info->local_memory, 44 * KIB) - 2 * KIB;
    return (struct tiling){GROUP_SIZE, (MIN(room / (GROUP_SIZE * dtype_size(dtype)), 31) - 1) | 1};
}

static struct program *program_for(struct run *run, enum dtype dtype)
{
    return run_program(run, "merge.cl", ORDER_FORMAT TILING_FORMAT, ORDER_ARGUMENTS(dtype),
                       TILING_ARGUMENTS(choose_tiling(run, dtype)));
}

/* Returns the number of values. */
static uint32_t walk(struct run *run, uint32_t rule, const struct device_column *a,
                     const struct device_column *b, struct buffer *values)
{
    enum dtype dtype = a->info.dtype;
    struct program *program = program_for(run, dtype);
    struct tiling tiling = choose_tiling(run, dtype);
    size_t search_group_size = run->gpu_shape ? SEARCH_GROUP_SIZE : 1;
    uint64_t base = order_of_dtype(dtype).base;
    uint64_t tiles = divide_up(a->info.rows + b->info.rows, tiling_rows(tiling));
    uint64_t wave =
        MIN(tiles, (uint64_t)run->info->units * WAVE_ROWS_PER_UNIT / tiling_rows(tiling));
    uint32_t count = 0;
    struct buffer *cuts = run_alloc(run, (wave + 1) * 2 * sizeof(uint32_t));
    struct buffer *chain = run_alloc(run, lookback_chain_bytes(wave, sizeof count));
    struct buffer *found = run_alloc(run, sizeof count);
    for (uint64_t first = 0; first < tiles && run_ok(run); first += wave) {
        uint64_t now = MIN(wave, tiles - first);
        if (first > 0)
            run_checkpoint(run, (double)first / (double)tiles);
        run_launch(run, program, "cut_tiles", divide_up(now + 1, search_group_size),
                   search_group_size, arg_buffer(a->buffer), arg_u32(a->info.rows),
                   arg_buffer(b->buffer), arg_u32(b->info.rows), arg_u64(base), arg_u32(first),
                   arg_u32(now + 1), arg_buffer(cuts));
        lookback_launch(run, program, "walk_tiles", now, tiling.group_size, sizeof count,
                        arg_buffer(chain), arg_buffer(a->buffer), arg_buffer(b->buffer),
                        arg_u64(base), arg_buffer(cuts), arg_u32(rule), arg_u32(count),
                        arg_buffer(values), arg_buffer(found));
        if (!run->gpu_shape)
            run_launch(run, program, "close_gaps", 1, 1, arg_buffer(chain), arg_buffer(cuts),
                       arg_u32(now), arg_u32(rule), arg_u32(count), arg_buffer(values),
                       arg_buffer(found));
        run_read(run, found, 0, sizeof count, &count);
    }
    run_release(run, found);
    run_release(run, chain);
    run_release(run, cuts);
    return count;
}

struct device_column merge_columns(struct run *run, const char *name, uint32_t rule,
                                   const struct device_column *a, const struct device_column *b)
{
    uint64_t most = MIN(a->info.rows, b->info.rows);
    if (rule & RULE_ONLY_B)
        most = a->info.rows + b->info.rows;
    else if (rule & RULE_ONLY_A)
        most = a->info.rows;
    struct device_column values = column_alloc(run, name, a->info.dtype, most);
    values.words = a->words;
    values.info.words = a->info.words;
    values.info.rows = walk(run, rule, a, b, values.buffer);
    values.info.sorted = true;
    return values;
}

struct device_column merge_count_copies(struct run *run, const char *name,
                                        const struct device_column *values,
                                        const struct device_column *side)
{
    enum dtype dtype = values->info.dtype;
    uint64_t rows = values->info.rows;
    unsigned share = run->gpu_shape ? 1 : 4096, group_size = choose_tiling(run, dtype).group_size;
    struct device_column copies = column_alloc(run, name, DTYPE_INT64, rows);
    run_launch(run, program_for(run, dtype), "count_copies", divide_up(rows, share * group_size),
               group_size, arg_buffer(side->buffer), arg_u32(side->info.rows),
               arg_u64(order_of_dtype(dtype).base), arg_buffer(values->buffer), arg_u32(rows),
               arg_u32(share), arg_buffer(copies.buffer));
    return copies;
}
