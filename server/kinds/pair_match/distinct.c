#include "kinds/pair_match/distinct.h"

#include "kinds/pair_match/launch.h"

enum {
    ROW_SCRATCH = 28 /* bytes: a row's origin, its twin, and its share of the slots */
};

uint64_t distinct_row_bytes(const struct match *match)
{
    return code_bytes(match) + ROW_SCRATCH;
}

static void find_distinct(struct match_block *block, const struct device_column *codes,
                          struct distinct_side *side)
{
    struct run *run = block->search->run;
    uint64_t count = side->count;
    uint32_t distinct = 0;
    unsigned slot_bits = bit_length(count + count / 2);
    side->codes = load_alloc(run, block->search->match, count);
    side->origins = run_alloc(run, count * sizeof(uint32_t));
    side->twins = run_alloc(run, count * sizeof(uint32_t[2]));
    struct buffer *slots = launch_zeros(run, sizeof(uint32_t) << slot_bits);
    struct buffer *counts = launch_zeros(run, sizeof(uint32_t[2]));
    launch_rows(block, ((struct row_launch){"find_distinct", .end = count}),
                arg_buffer(codes->buffer), arg_buffer(slots), arg_u32(slot_bits),
                arg_buffer(side->codes.buffer), arg_buffer(side->origins), arg_buffer(side->twins),
                arg_buffer(counts));
    run_read(run, counts, 0, sizeof distinct, &distinct);
    side->codes.info.rows = distinct;
    run_release(run, slots);
    run_release(run, counts);
}

struct distinct_block distinct_open(struct match_block *block)
{
    struct area area = block->area;
    struct distinct_block distinct = {
        .block = *block,
        .sides = {{.first = area.first_row, .count = area.rows},
                  {.first = area.first_column, .count = area.same ? 0 : area.columns}},
    };
    find_distinct(block, &block->a, &distinct.sides[0]);
    if (!area.same)
        find_distinct(block, &block->b, &distinct.sides[1]);
    distinct.block.a = distinct.sides[0].codes;
    distinct.block.b = distinct.sides[!area.same].codes;
    distinct.block.area.rows = distinct.block.a.info.rows;
    distinct.block.area.columns = distinct.block.b.info.rows;
    return distinct;
}

bool distinct_find_nodes(struct run *run, const struct distinct_side *side, uint32_t first_node,
                         uint32_t *room, uint32_t *nodes)
{
    uint32_t distinct = side->codes.info.rows;
    if (!run_read(run, side->origins, 0, distinct * sizeof *room, room))
        return false;
    for (uint32_t n = 0; n < distinct; n++)
        nodes[room[n]] = first_node + n;
    if (!run_read(run, side->twins, 0, distinct_twins(side) * sizeof(uint32_t[2]), room))
        return false;
    for (size_t n = 0; n < distinct_twins(side); n++)
        nodes[room[2 * n]] = nodes[room[2 * n + 1]];
    return true;
}

enum block_outcome distinct_close(struct distinct_block *distinct)
{
    struct run *run = distinct->block.search->run;
    run_release(run, distinct->block.found);
    for (struct distinct_side *side = distinct->sides; side < distinct->sides + 2; side++) {
        column_release(run, &side->codes);
        run_release(run, side->origins);
        run_release(run, side->twins);
    }
    return run_ok(run) ? BLOCK_DONE : BLOCK_FAILED;
}
