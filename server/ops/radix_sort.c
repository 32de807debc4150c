/* Drives kernels/radix_sort.cl: a pass for each byte that varies, between two pairs of buffers. */
#include "ops/radix_sort.h"

#include <inttypes.h>

#include "ops/lookback.h"
#include "ops/order.h"

enum {
    DIGITS = 256,
    GROUP_SIZE = 256,
    TILE_BYTES = 38 << 10, /* what the counters leave of NVIDIA's 48 KiB of local memory */
    PORTABLE_ITEMS = 8,    /* fit the 32 KiB that every device has */
    COUNT_GROUPS_PER_UNIT = 8,
    STRETCH_ROWS = 1 << 18,
    STRETCHES_PER_UNIT = 16,      /* between checkpoints */
    QUICK_ROWS_PER_UNIT = 1 << 22 /* a GPU's pass over these needs no checkpoint */
};

struct buffer_pair {
    struct buffer *keys, *payload;
};

struct sorter {
    struct run *run;
    const struct device_column *keys;
    uint64_t rows;
    struct order order;
    unsigned passes;
    size_t payload_size;
    struct program *program;
    uint64_t tiles; /* or stretches */
    struct buffer *table, *chain;
};

/* Rows for each work-item: as many as its registers and the group's local memory hold. */
static unsigned choose_items(const struct run *run, size_t key_size, size_t payload_size)
{
    if (!run->gpu_shape)
        return STRETCH_ROWS;
    if (run->info->ptx_arch < 70)
        return PORTABLE_ITEMS;
    size_t row_bytes = MAX(MAX(key_size, payload_size), 4);
    return MIN(TILE_BYTES / (GROUP_SIZE * row_bytes), payload_size ? 32 : 38);
}

static void prepare(struct sorter *sorter)
{
    struct run *run = sorter->run;
    enum dtype dtype = sorter->keys->info.dtype;
    unsigned items = choose_items(run, dtype_size(dtype), sorter->payload_size);
    unsigned group_size = run->gpu_shape ? GROUP_SIZE : 1;
    sorter->tiles = divide_up(sorter->rows, items * group_size);
    sorter->program =
        run_program(run, "radix_sort.cl",
                    ORDER_FORMAT "#define GROUP_SIZE %u\n#define ITEMS %u\n"
                                 "#define PAYLOAD %s\n#define HAS_PAYLOAD %d\n",
                    ORDER_ARGUMENTS(dtype), group_size, items,
                    order_bits_name(MAX(sorter->payload_size, 1)), sorter->payload_size > 0);
    uint64_t table_rows = run->gpu_shape ? sorter->passes : sorter->tiles;
    sorter->table = run_alloc(run, table_rows * DIGITS * sizeof(uint32_t));
    if (run->gpu_shape)
        sorter->chain = run_alloc(run, lookback_chain_bytes(sorter->tiles, 2 * DIGITS));
}

static void count_all_digits(struct sorter *sorter)
{
    struct run *run = sorter->run;
    uint64_t groups = MIN(sorter->tiles, run->info->units * COUNT_GROUPS_PER_UNIT);
    run_fill(run, sorter->table, 0, sorter->passes * DIGITS * sizeof(uint32_t), 0);
    run_launch(run, sorter->program, "count_digits", groups, GROUP_SIZE,
               arg_buffer(sorter->keys->buffer), arg_u32(sorter->rows),
               arg_u64(sorter->order.direction), arg_u64(sorter->order.base),
               arg_u32(sorter->passes), arg_buffer(sorter->table));
    run_launch(run, sorter->program, "start_digits", sorter->passes, GROUP_SIZE,
               arg_buffer(sorter->table));
}

static void pass_in_tiles(struct sorter *sorter, unsigned pass, struct buffer_pair from,
                          struct buffer_pair to)
{
    struct run *run = sorter->run;
    if (pass == 0)
        count_all_digits(sorter);
    /* A link has two bytes for each byte of its value, and ours are a uint32 for each digit. */
    lookback_launch(run, sorter->program, "move_keys", sorter->tiles, GROUP_SIZE, 2 * DIGITS,
                    arg_buffer(sorter->chain), arg_buffer(from.keys), arg_buffer(from.payload),
                    arg_u32(sorter->rows), arg_u64(sorter->order.direction),
                    arg_u64(sorter->order.base), arg_u32(pass), arg_buffer(sorter->table),
                    arg_buffer(to.keys), arg_buffer(to.payload));
    if (sorter->rows > (uint64_t)run->info->units * QUICK_ROWS_PER_UNIT)
        run_checkpoint(run, (pass + 1.0) / sorter->passes);
}

static void pass_in_stretches(struct sorter *sorter, unsigned pass, struct buffer_pair from,
                              struct buffer_pair to)
{
    struct run *run = sorter->run;
    uint64_t stretches = sorter->tiles, step = run->info->units * STRETCHES_PER_UNIT;
    for (unsigned moving = 0; moving < 2; moving++) {
        if (moving)
            run_launch(run, sorter->program, "start_stretches", 1, 1, arg_buffer(sorter->table),
                       arg_u32(stretches));
        for (uint64_t first = 0; first < stretches && run_ok(run); first += step) {
            double of_pass = (moving + (double)first / (double)stretches) / 2;
            if (stretches > run->info->units)
                run_checkpoint(run, (pass + of_pass) / sorter->passes);
            run_launch(run, sorter->program, moving ? "move_stretch" : "count_stretch",
                       MIN(step, stretches - first), 1, arg_u32(first), arg_buffer(from.keys),
                       arg_buffer(from.payload), arg_u32(sorter->rows),
                       arg_u64(sorter->order.direction), arg_u64(sorter->order.base), arg_u32(pass),
                       arg_buffer(sorter->table), arg_buffer(to.keys), arg_buffer(to.payload));
        }
    }
}

static struct device_table allocate_result(struct run *run, const struct radix_sort *sort)
{
    uint64_t rows = sort->keys->info.rows;
    struct device_table table = {0};
    table_add(&table, column_alloc_like(run, sort->keys, rows));
    if (sort->payload)
        table_add(&table, column_alloc_like(run, sort->payload, rows));
    else if (sort->numbers_rows)
        table_add(&table, column_alloc(run, NULL, DTYPE_UINT32, rows));
    return table;
}

struct device_table radix_sort(struct run *run, struct radix_sort sort)
{
    struct sorter sorter = {
        .run = run,
        .keys = sort.keys,
        .rows = sort.keys->info.rows,
        .order = order_within(&sort.keys->info, sort.descending),
    };
    if (run_ok(run) && sorter.rows > TABLE_MAX_ROWS)
        error_fill(&run->error, ERROR_TOO_LARGE, "",
                   "at most %" PRIu64 " rows can be sorted; split the input", TABLE_MAX_ROWS);
    struct device_table result = allocate_result(run, &sort), spare = {0};
    result.columns[0].info.sorted = !sort.descending;
    if (sorter.rows == 0)
        return result;

    sorter.passes = MAX(divide_up(sorter.order.bits, 8), 1);
    sorter.payload_size = result.count > 1 ? dtype_size(result.columns[1].info.dtype) : 0;
    if (sorter.passes > 1)
        spare = allocate_result(run, &sort);
    prepare(&sorter);
    struct buffer_pair from = {sort.keys->buffer, sort.payload ? sort.payload->buffer : NULL};
    for (unsigned pass = 0; pass < sorter.passes && run_ok(run); pass++) {
        const struct device_table *next = (sorter.passes - pass) % 2 ? &result : &spare;
        struct buffer_pair to = {next->columns[0].buffer, next->columns[1].buffer};
        (run->gpu_shape ? pass_in_tiles : pass_in_stretches)(&sorter, pass, from, to);
        from = to;
    }
    table_release(run, &spare);
    run_release(run, sorter.table);
    run_release(run, sorter.chain);
    return result;
}
