/* Compares every pair of a block, tile by tile: see tile.cl, tensor.cl and planes.cl. */
#include "engine/pace.h"
#include "kinds/pair_match/algorithms.h"

enum {
    GPU_TILE_COLUMNS = 1 << 13,
    THINNEST_TILE_COLUMNS = 8,
    TILES_PER_UNIT = 16,
    FEWEST_TILES_PER_UNIT = 2, /* that keep it busy */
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

static void narrow_tiles(const struct match_block *block, struct pair_tiling *tiling,
                         uint32_t narrowest, uint32_t tiles_per_unit)
{
    uint64_t enough = block->search->run->info->units * tiles_per_unit;
    while (tiling->columns > narrowest && count_tiles(block, tiling) < enough)
        tiling->columns /= 2;
}

/*
 * Wide tiles load their rows less often, but there must be enough of them to fill the device. A
 * contest's first rounds are short, and nearly every pair enters.
 */
static void size_tiles(const struct match_block *block, struct pair_tiling *tiling)
{
    const struct run *run = block->search->run;
    const struct match *match = block->search->match;
    tiling->rows = launch_tile_rows(run, match);
    tiling->columns =
        run->gpu_shape ? GPU_TILE_COLUMNS : CPU_TILE_WORDS >> bit_length(match->words - 1);
    narrow_tiles(block, tiling, MAX(tiling->rows, SHEET_COLUMNS), TILES_PER_UNIT);
    if (run->gpu_shape && block->asked.goal == GOAL_CONTESTS)
        narrow_tiles(block, tiling, THINNEST_TILE_COLUMNS, FEWEST_TILES_PER_UNIT);
}

static struct buffer *weigh(const struct match_block *block, const struct device_column *codes,
                            uint32_t count)
{
    struct buffer *weights = run_alloc(block->search->run, (uint64_t)count * sizeof(uint16_t));
    launch_rows(block, ((struct row_launch){"weigh_codes", .end = count}),
                arg_buffer(codes->buffer), arg_buffer(weights));
    return weights;
}

void all_pairs_begin(struct match_block *block)
{
    struct run *run = block->search->run;
    if (!run->gpu_shape)
        return;
    block->b_weights = weigh(block, &block->b, block->area.columns);
    block->a_weights = block->area.same ? run_hold(run, block->b_weights)
                                        : weigh(block, &block->a, block->area.rows);
}

void all_pairs_end(struct match_block *block)
{
    run_release(block->search->run, block->a_weights);
    run_release(block->search->run, block->b_weights);
    block->a_weights = block->b_weights = NULL;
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
    if (run->gpu_shape)
        return (struct pair_tiling){"match_tensor",
                                    .prepared = {block->a_weights, block->b_weights}, 2};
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

/* On a GPU, tiles that were narrowed are at most twice enough, and all go in one launch. */
static uint64_t shortest_slice(const struct run *run, const struct pair_tiling *tiling)
{
    if (!run->info->is_gpu)
        return run->info->units * FEWEST_TILES_PER_UNIT;
    return run->info->units * TILES_PER_UNIT * (tiling->columns < GPU_TILE_COLUMNS ? 2 : 1);
}

bool all_pairs_compare(struct match_block *part)
{
    struct run *run = part->search->run;
    struct pair_tiling tiling = prepare(part);
    size_tiles(part, &tiling);
    uint64_t tiles = count_tiles(part, &tiling);
    struct pace pace = pace_begin(shortest_slice(run, &tiling), 1 << 20);
    for (uint64_t first = 0, count; first < tiles && run_ok(run); first += count) {
        count = MIN(pace.step, tiles - first);
        part->done = (double)(first + count) / (double)tiles;
        if (launch_tiles(part, &tiling, first, count) && first + count < tiles)
            pace_checkpoint(run, &pace, count, part->done);
    }
    if (!run->gpu_shape)
        run_release(run, tiling.prepared[0]);
    return run_ok(run);
}

bool all_pairs_run(struct match_block *block)
{
    all_pairs_begin(block);
    all_pairs_compare(block);
    all_pairs_end(block);
    return run_ok(block->search->run);
}
