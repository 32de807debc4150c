/* Brings both sides into order and into one type on the device, and drives kernels/set_op.cl. */
#include "kinds/set_op/set_op.h"
#include "ops/lookback.h"
#include "ops/order.h"
#include "ops/radix_sort.h"
#include "ops/selection.h"

enum {
    GROUP_SIZE = 256,
    SEARCH_GROUP_SIZE = 64,
    STRETCH_BYTES = 1 << 14,      /* a CPU's tile */
    WAVE_ROWS_PER_UNIT = 1 << 23, /* between checkpoints */
    SPARE_BYTES = 1 << 12
};

struct side {
    struct buffer *keys;
    uint64_t rows;
};

struct walk {
    struct run *run;
    const struct set_plan *plan;
    struct program *program;
    size_t group_size, search_group_size;
    uint64_t tile_rows, base;
    struct side sides[2];
    double progress_before, progress_after;
};

uint64_t set_rows_that_fit(const struct run *run, const struct set_plan *plan)
{
    uint64_t size = dtype_size(plan->dtype), spare = SPARE_BYTES;
    /* Converting holds two copies, and so does walking: the input and the result. */
    uint64_t widest = size, row_bytes = 1 + (plan->inexact ? 20 : plan->counts ? 8 : 0);
    for (unsigned side = 0; side < 2; side++) {
        widest = MAX(widest, dtype_size(plan->sides[side]->info.dtype));
        spare += plan->sides[side]->info.words * sizeof(uint32_t);
    }
    row_bytes += 2 * widest;
    uint64_t left = run_memory_left(run), room = left - MIN(left / 2, spare);
    uint64_t in_one_buffer = run->info->largest_buffer / (plan->counts ? sizeof(int64_t) : widest);
    return MAX(MIN(MIN(room / row_bytes, in_one_buffer), RADIX_SORT_MAX_ROWS), 2);
}

/* On a GPU, an odd number keeps neighbouring work-items in different banks of local memory. */
static unsigned choose_items(const struct run *run, size_t size)
{
    if (!run->gpu_shape)
        return STRETCH_BYTES / size;
    uint64_t room = MIN(run->info->local_memory, 44 * KIB) - 2 * KIB;
    return (MIN(room / (GROUP_SIZE * size), 31) - 1) | 1;
}

static void build(struct walk *walk)
{
    struct run *run = walk->run;
    enum dtype dtype = walk->plan->dtype;
    unsigned items = choose_items(run, dtype_size(dtype));
    walk->group_size = run->gpu_shape ? GROUP_SIZE : 1;
    walk->search_group_size = run->gpu_shape ? SEARCH_GROUP_SIZE : 1;
    walk->tile_rows = walk->group_size * items;
    walk->base = order_of_dtype(dtype).base;
    walk->program =
        run_program(run, "set_op.cl", ORDER_FORMAT "#define GROUP_SIZE %zu\n#define ITEMS %u\n",
                    ORDER_ARGUMENTS(dtype), walk->group_size, items);
}

static void replace_keys(struct run *run, struct side *side, struct buffer *keys)
{
    run_release(run, side->keys);
    side->keys = keys;
}

static void sort_side(struct walk *walk, unsigned which)
{
    struct side *side = &walk->sides[which];
    struct radix_sort sort = {
        .keys = side->keys,
        .rows = side->rows,
        .info = &walk->plan->sides[which]->info,
        .progress_before = walk->progress_before,
        .progress_after = walk->progress_before + 0.4,
    };
    replace_keys(walk->run, side, radix_sort(walk->run, &sort).keys);
    walk->progress_before = sort.progress_after;
}

static void drop_misfits(struct walk *walk, unsigned which, enum dtype dtype)
{
    struct run *run = walk->run;
    struct side *side = &walk->sides[which];
    struct selection fitting =
        selection_fitting(run, side->keys, dtype, walk->plan->dtype, side->rows);
    if (run_ok(run) && fitting.count < side->rows) {
        if (walk->plan->rule & (which ? RULE_ONLY_B : RULE_ONLY_A))
            set_overflow(run, walk->plan, which);
        side->rows = fitting.count;
        replace_keys(run, side, selection_gather(run, side->keys, dtype, fitting.rows, side->rows));
    }
    run_release(run, fitting.rows);
}

/* Neither new codes nor a new type change the order, so sorting comes first, on the old ones. */
static void prepare_side(struct walk *walk, unsigned which)
{
    struct run *run = walk->run;
    const struct set_plan *plan = walk->plan;
    const struct column_info *info = &plan->sides[which]->info;
    struct side *side = &walk->sides[which];
    if (side->rows == 0)
        return;
    if (!info->sorted)
        sort_side(walk, which);
    if (info->dtype == DTYPE_TEXT) {
        struct buffer *codes = run_upload(run, plan->codes[which], info->words * sizeof(uint32_t));
        replace_keys(run, side, selection_gather(run, codes, DTYPE_TEXT, side->keys, side->rows));
        run_release(run, codes);
    } else if (info->dtype != plan->dtype) {
        if (plan->inexact)
            drop_misfits(walk, which, info->dtype);
        replace_keys(run, side,
                     selection_convert(run, side->keys, info->dtype, plan->dtype, side->rows));
    }
}

static uint64_t most_values(const struct walk *walk)
{
    uint64_t a = walk->sides[0].rows, b = walk->sides[1].rows;
    uint32_t rule = walk->plan->rule;
    return rule & RULE_ONLY_B ? a + b : rule & RULE_ONLY_A ? a : MIN(a, b);
}

/* Returns the number of values. */
static uint32_t find_values(struct walk *walk, struct buffer *values)
{
    struct run *run = walk->run;
    struct side a = walk->sides[0], b = walk->sides[1];
    uint64_t tiles = divide_up(a.rows + b.rows, walk->tile_rows);
    uint64_t wave = MIN(tiles, (uint64_t)run->info->units * WAVE_ROWS_PER_UNIT / walk->tile_rows);
    uint32_t count = 0;
    struct buffer *cuts = run_alloc(run, (wave + 1) * 2 * sizeof(uint32_t));
    struct buffer *chain = run_alloc(run, lookback_chain_bytes(wave, sizeof count));
    struct buffer *found = run_alloc(run, sizeof count);
    for (uint64_t first = 0; first < tiles && run_ok(run); first += wave) {
        uint64_t now = MIN(wave, tiles - first);
        double share = (walk->progress_after - walk->progress_before) / (double)tiles;
        if (first > 0)
            run_checkpoint(run, walk->progress_before + share * (double)first);
        run_launch(run, walk->program, "cut_tiles", divide_up(now + 1, walk->search_group_size),
                   walk->search_group_size, arg_buffer(a.keys), arg_u32(a.rows), arg_buffer(b.keys),
                   arg_u32(b.rows), arg_u64(walk->base), arg_u32(first), arg_u32(now + 1),
                   arg_buffer(cuts));
        lookback_launch(run, walk->program, "walk_tiles", now, walk->group_size, sizeof count,
                        arg_buffer(chain), arg_buffer(a.keys), arg_buffer(b.keys),
                        arg_u64(walk->base), arg_buffer(cuts), arg_u32(walk->plan->rule),
                        arg_u32(count), arg_buffer(values), arg_buffer(found));
        if (!run->gpu_shape)
            run_launch(run, walk->program, "close_gaps", 1, 1, arg_buffer(chain), arg_buffer(cuts),
                       arg_u32(now), arg_u32(walk->plan->rule), arg_u32(count), arg_buffer(values),
                       arg_buffer(found));
        run_read(run, found, 0, sizeof count, &count);
    }
    run_release(run, found);
    run_release(run, chain);
    run_release(run, cuts);
    return count;
}

static void append_copies(struct walk *walk, unsigned which, struct buffer *values, uint32_t count)
{
    struct run *run = walk->run;
    unsigned share = run->gpu_shape ? 1 : 4096;
    struct buffer *copies = run_alloc(run, count * sizeof(int64_t));
    run_launch(run, walk->program, "count_copies", divide_up(count, share * walk->group_size),
               walk->group_size, arg_buffer(walk->sides[which].keys),
               arg_u32(walk->sides[which].rows), arg_u64(walk->base), arg_buffer(values),
               arg_u32(count), arg_u32(share), arg_buffer(copies));
    output_append_buffer(run, walk->plan->copies[which], copies, 0, count);
    run_release(run, copies);
}

bool set_walk(struct run *run, const struct set_plan *plan, struct set_slice slice)
{
    struct walk walk = {.run = run, .plan = plan};
    double all = (double)(plan->sides[0]->info.rows + plan->sides[1]->info.rows);
    walk.progress_before = (double)(slice.first[0] + slice.first[1]) / all;
    walk.progress_after = walk.progress_before + (double)(slice.rows[0] + slice.rows[1]) / all;
    build(&walk);
    for (unsigned side = 0; side < 2; side++)
        walk.sides[side] =
            (struct side){input_slice(run, plan->sides[side], slice.first[side], slice.rows[side]),
                          slice.rows[side]};
    for (unsigned side = 0; side < 2; side++)
        prepare_side(&walk, side);

    struct buffer *values = run_alloc(run, most_values(&walk) * dtype_size(plan->dtype));
    uint32_t count = find_values(&walk, values);
    output_append_buffer(run, plan->values, values, 0, count);
    for (unsigned side = 0; side < 2; side++) {
        if (plan->counts)
            append_copies(&walk, side, values, count);
        run_release(run, walk.sides[side].keys);
    }
    run_release(run, values);
    return run_ok(run);
}
