/* Compares only the codes that agree on a piece: see index.cl. */
#include <stdlib.h>

#include "engine/pace.h"
#include "kinds/pair_match/algorithms.h"

enum {
    SAMPLES_PER_UNIT = 256,
    FEWEST_SAMPLES = 4096,
    FEWEST_TRIPLES = 8 /* in the sample; fewer may be chance */
};

struct code_pieces {
    uint32_t count, bucket_bits;
    struct buffer *masks;
};

/* The rows or the columns, in the buckets of one piece. */
struct piece_index {
    uint32_t count;
    struct buffer *codes, *buckets, *sorted, *origins;
};

/* With too few bits to go round, there is one piece of no bits, which all pairs agree on. */
uint32_t multi_index_pieces(const struct match *match, uint32_t varying_bits)
{
    return match->most < varying_bits ? match->most + 1 : 1;
}

bool multi_index_fits(const struct match_block *block)
{
    const struct match *match = block->search->match;
    uint64_t masks = (uint64_t)(match->most + 1) * match->words * sizeof(uint32_t);
    return block->a.buffer && masks <= block->search->spare_bytes / 3;
}

/* Bits are dealt in turn, since neighbouring ones tend to vary together. */
static struct code_pieces deal_pieces(const struct match_block *block,
                                      const struct varying_bits *varying)
{
    struct run *run = block->search->run;
    const struct match *match = block->search->match;
    struct code_pieces pieces = {.count = multi_index_pieces(match, varying->count)};
    unsigned sparse = MIN(divide_up(varying->count, pieces.count) + 4, 32);
    pieces.bucket_bits = MAX(MIN(sparse, bit_length(block->area.columns / 2)), 4);
    uint32_t *masks = calloc(pieces.count, match->words * sizeof *masks);
    if (!masks) {
        error_memory(&run->error);
        return pieces;
    }
    for (uint32_t bit = 0, dealt = 0; match->most < varying->count && bit < match->words * 32;
         bit++) {
        if (varying->mask[bit / 32] >> bit % 32 & 1)
            masks[dealt++ % pieces.count * match->words + bit / 32] |= 1U << bit % 32;
    }
    pieces.masks = run_upload(run, masks, (uint64_t)pieces.count * match->words * sizeof *masks);
    free(masks);
    return pieces;
}

static uint64_t buckets_bytes(const struct code_pieces *pieces)
{
    return sizeof(struct index_bucket) << pieces->bucket_bits;
}

static struct piece_index open_index(const struct match_block *block,
                                     const struct code_pieces *pieces,
                                     const struct device_column *codes)
{
    uint32_t count = codes->info.rows;
    struct run *run = block->search->run;
    uint64_t bytes = (uint64_t)count * sizeof(uint32_t);
    struct piece_index index = {.count = count, .codes = codes->buffer};
    index.buckets = run_alloc(run, buckets_bytes(pieces) + sizeof(struct index_bucket));
    index.sorted = run_alloc(run, bytes * block->search->match->words);
    index.origins = run_alloc(run, bytes);
    return index;
}

static void close_index(struct run *run, const struct piece_index *index)
{
    run_release(run, index->buckets);
    run_release(run, index->sorted);
    run_release(run, index->origins);
}

static void fill_index(const struct match_block *block, const struct code_pieces *pieces,
                       uint32_t piece, const struct piece_index *index)
{
    struct run *run = block->search->run;
    struct buffer *ranks = run_alloc(run, (uint64_t)index->count * sizeof(uint32_t));
    struct row_launch buckets = {"place_buckets",
                                 .end = (1U << pieces->bucket_bits) / PLACED_TOGETHER,
                                 .cost = PLACED_TOGETHER};
    run_fill(run, index->buckets, 0, buckets_bytes(pieces) + sizeof(struct index_bucket), 0);
    launch_rows(block, ((struct row_launch){"rank_codes", .end = index->count}),
                arg_buffer(index->codes), arg_buffer(pieces->masks), arg_u32(piece),
                arg_u32(pieces->bucket_bits), arg_buffer(index->buckets), arg_buffer(ranks));
    launch_rows(block, buckets, arg_buffer(index->buckets), arg_u32(pieces->bucket_bits));
    launch_rows(block, ((struct row_launch){"fill_buckets", .end = index->count}),
                arg_buffer(index->codes), arg_buffer(pieces->masks), arg_u32(piece),
                arg_u32(pieces->bucket_bits), arg_buffer(index->buckets), arg_buffer(ranks),
                arg_buffer(index->sorted), arg_buffer(index->origins));
    run_release(run, ranks);
}

/* Any rows may lie in the fullest bucket, so that one sets the bounds of a slice. */
static struct pace pace_buckets(const struct match_block *block, const struct code_pieces *pieces,
                                const struct piece_index *columns)
{
    struct run *run = block->search->run;
    struct index_bucket totals = {0};
    run_read(run, columns->buckets, buckets_bytes(pieces), sizeof totals, &totals);
    uint64_t words = (uint64_t)run->info->units << (run->info->is_gpu ? 27 : 23);
    uint64_t rows = words / block->search->match->words / MAX(totals.size, 1);
    return pace_begin(rows, 16 * rows);
}

static bool search_piece(struct match_block *block, const struct code_pieces *pieces,
                         uint32_t piece, const struct piece_index *rows,
                         const struct piece_index *columns)
{
    struct run *run = block->search->run;
    struct pace pace = pace_buckets(block, pieces, columns);
    for (uint32_t first = 0, count; first < rows->count; first += count) {
        count = MIN(pace.step, rows->count - first);
        uint32_t item_rows = run->gpu_shape ? 1 : divide_up(count, run->info->units * 16);
        launch_rows(block,
                    ((struct row_launch){"search_buckets", first, first + count, 1, item_rows}),
                    arg_buffer(block->query), arg_buffer(block->found), arg_buffer(pieces->masks),
                    arg_u32(piece), arg_u32(pieces->bucket_bits), arg_buffer(rows->sorted),
                    arg_buffer(rows->origins), arg_buffer(columns->sorted),
                    arg_buffer(columns->origins), arg_buffer(columns->buckets));
        block->done = (piece + (double)(first + count) / rows->count) / pieces->count;
        if (!pace_checkpoint(run, &pace, count, block->done))
            return false;
    }
    return true;
}

bool multi_index_run(struct match_block *block, const struct varying_bits *varying)
{
    struct run *run = block->search->run;
    struct area area = block->area;
    struct code_pieces pieces = deal_pieces(block, varying);
    struct piece_index columns = open_index(block, &pieces, &block->b);
    struct piece_index rows = area.same ? columns : open_index(block, &pieces, &block->a);
    for (uint32_t piece = 0; piece < pieces.count && run_ok(run); piece++) {
        fill_index(block, &pieces, piece, &columns);
        if (!area.same)
            fill_index(block, &pieces, piece, &rows);
        search_piece(block, &pieces, piece, &rows, &columns);
    }
    close_index(run, &columns);
    if (!area.same)
        close_index(run, &rows);
    run_release(run, pieces.masks);
    return run_ok(run);
}

struct agreement multi_index_sample(struct match_block *block, const struct varying_bits *varying)
{
    struct run *run = block->search->run;
    struct code_pieces pieces = deal_pieces(block, varying);
    uint32_t samples = MAX(run->info->units * SAMPLES_PER_UNIT, FEWEST_SAMPLES), totals[4] = {0};
    struct buffer *counted = launch_zeros(run, sizeof totals);
    struct row_launch rows = {"sample_pairs", .end = samples,
                              .cost = pieces.count * block->search->match->words};
    launch_rows(block, rows, arg_buffer(block->query), arg_buffer(block->a.buffer),
                arg_buffer(block->b.buffer), arg_buffer(pieces.masks), arg_u32(pieces.count),
                arg_buffer(counted));
    run_read(run, counted, 0, sizeof totals, totals);
    run_release(run, counted);
    run_release(run, pieces.masks);
    return (struct agreement){
        .misses = (double)totals[0] / samples,
        .matches = (double)totals[1] / samples,
        .density = (double)totals[2] / samples,
        .crowd = totals[3] < FEWEST_TRIPLES ? 0 : (double)totals[3] / (totals[0] + totals[1]),
    };
}
