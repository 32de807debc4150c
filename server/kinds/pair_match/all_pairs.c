/* Compares every pair of a block, tile by tile: see tile.cl, tensor.cl and planes.cl. */
#include "engine/pace.h"
#include "kinds/pair_match/algorithms.h"

enum {
    GPU_TILE_COLUMNS = 1 << 13,
    CONTEST_TILE_COLUMNS = 64, /* its first rounds are short, and nearly every pair enters */
    CPU_TILE_WORDS = 1 << 17,
    FEW_ROWS = 16 /* too few to repay transposing the columns */
};

struct pair_tiling {
    const char *kernel;
    uint32_t rows, columns; /* of a tile */
    struct buffer *prepared[2];
    size_t prepared_count;
};

static uint64_t count_tiles(const struct match_block *block, const struct pair_tiling *tiling)
{
    uint64_t height = divide_up(block->area.rows, tiling->rows);
    uint64_t strips = divide_up(block->area.columns, tiling->columns);
    if (!area_is_triangle(block->search->match, block->area))
        return strips * height;
    return (strips - 1) * strips / 2 * (tiling->columns / tiling->rows) + height;
}

/* Wide tiles load their rows less often, but there must be enough of them to fill the device. */
static void size_tiles(const struct match_block *block, struct pair_tiling *tiling)
{
    const struct run *run = block->search->run;
    const struct match *match = block->search->match;
    tiling->rows = launch_tile_rows(run, match);
    tiling->columns =
        run->gpu_shape ? GPU_TILE_COLUMNS : CPU_TILE_WORDS >> bit_length(match->words - 1);
    bool may_narrow = run->gpu_shape && block->asked.goal == GOAL_CONTESTS;
    uint32_t narrowest = may_narrow ? CONTEST_TILE_COLUMNS : MAX(tiling->rows, SHEET_COLUMNS);
    while (tiling->columns > narrowest && count_tiles(block, tiling) < run->info->units * 16)
        tiling->columns /= 2;
}

static struct buffer *weigh(const struct match_block *block, const struct device_column *codes,
                            uint32_t first, uint32_t count)
{
    struct buffer *weights = run_alloc(block->search->run, (uint64_t)count * sizeof(uint16_t));
    launch_rows(block, ((struct row_launch){"weigh_codes", .end = count}),
                arg_buffer(codes->buffer), arg_u32(first), arg_buffer(weights));
    return weights;
}

static uint64_t sheets_bytes(const struct match_block *block)
{
    return round_up(block->area.columns, SHEET_COLUMNS) * (block->search->match->words + 1) *
           sizeof(uint32_t);
}

static struct buffer *transpose(const struct match_block *block)
{
    uint32_t columns = block->area.columns;
    struct buffer *sheets = run_alloc(block->search->run, sheets_bytes(block));
    struct row_launch rows = {"make_sheets", .end = divide_up(columns, SHEET_COLUMNS),
                              .cost = SHEET_COLUMNS * block->search->match->words};
    launch_rows(block, rows, arg_buffer(block->query), arg_buffer(block->b.buffer),
                arg_buffer(sheets));
    return sheets;
}

static struct pair_tiling prepare(const struct match_block *block)
{
    const struct run *run = block->search->run;
    struct area area = block->area;
    if (run->gpu_shape) {
        struct buffer *a = weigh(block, &block->a, block->asked.first_row, area.rows);
        struct buffer *b =
            area.same ? a : weigh(block, &block->b, block->asked.first_column, area.columns);
        return (struct pair_tiling){"match_tensor", .prepared = {a, b}, 2};
    }
    if (block->search->match->output->takes_every_pair || area.rows < FEW_ROWS ||
        sheets_bytes(block) > run_memory_left(run))
        return (struct pair_tiling){.kernel = "match_plain"};
    return (struct pair_tiling){"match_planes", .prepared = {transpose(block)}, 1};
}

static bool launch_tiles(const struct match_block *block, const struct pair_tiling *tiling,
                         uint64_t first, uint64_t count)
{
    struct run *run = block->search->run;
    struct argument arguments[] = {
        arg_u64(first),
        arg_u32(tiling->columns),
        arg_buffer(block->query),
        arg_buffer(block->a.buffer),
        arg_buffer(block->b.buffer),
        arg_buffer(block->found),
        arg_buffer(tiling->prepared[0]),
        arg_buffer(tiling->prepared[1]),
    };
    return run_launch_with(run, block->search->program, tiling->kernel, count,
                           launch_group_size(run), arguments, 6 + tiling->prepared_count);
}

bool all_pairs_run(struct match_block *block)
{
    struct run *run = block->search->run;
    struct pair_tiling tiling = prepare(block);
    size_tiles(block, &tiling);
    uint64_t tiles = count_tiles(block, &tiling);
    struct pace pace = pace_begin(run->info->units * (run->info->is_gpu ? 12 : 2), 1 << 20);
    for (uint64_t first = 0, count; first < tiles && run_ok(run); first += count) {
        count = MIN(pace.step, tiles - first);
        block->done = (double)(first + count) / (double)tiles;
        if (launch_tiles(block, &tiling, first, count) && first + count < tiles)
            pace_checkpoint(run, &pace, count, block->done);
    }
    run_release(run, tiling.prepared[0]);
    if (!block->area.same)
        run_release(run, tiling.prepared[1]);
    return run_ok(run);
}
