#include "kinds/pair_match/distinct.h"

#include <string.h>

#include "kinds/pair_match/launch.h"

enum {
    ROW_SCRATCH = 28 /* bytes: a row's origin, its twin, and its share of the slots */
};

/* The rows or the columns of a block. */
struct distinct_side {
    uint32_t first, count;      /* in the input */
    struct device_column codes; /* one of each */
    struct buffer *origins, *twins;
};

/* A block's forest on the host. Its nodes are the distinct codes of both sides. */
struct node_forest {
    uint32_t count;
    uint32_t *drops;      /* of each node: how far below it its parent is, */
    uint32_t *rows;       /* and its row in the input */
    uint32_t (*twins)[2]; /* of one side at a time, */
    bool *matched;        /* and for each of its rows */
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

static uint32_t count_twins(const struct distinct_side *side)
{
    return side->count - side->codes.info.rows;
}

/* In one piece, which the allocator keeps for the next job. */
static bool make_room(struct node_forest *nodes, const struct distinct_side sides[2],
                      struct scratch *room, struct error *error)
{
    uint64_t count = sides[0].codes.info.rows + sides[1].codes.info.rows;
    uint64_t twins = MAX(count_twins(&sides[0]), count_twins(&sides[1]));
    uint64_t rows = MAX(sides[0].count, sides[1].count);
    if (!scratch_grow(room, 2 * (count + twins) * sizeof(uint32_t) + rows * sizeof(bool), error))
        return false;
    nodes->count = count;
    nodes->drops = room->data;
    nodes->rows = nodes->drops + count;
    nodes->twins = (void *)(nodes->rows + count);
    nodes->matched = (void *)(nodes->twins + twins);
    return true;
}

static bool read_nodes(struct match_block *block, const struct distinct_side sides[2],
                       const struct node_forest *nodes)
{
    struct run *run = block->search->run;
    uint32_t *rows = nodes->rows;
    for (const struct distinct_side *side = sides; side < sides + 2; side++) {
        uint32_t count = side->codes.info.rows;
        run_read(run, side->origins, 0, count * sizeof *rows, rows);
        for (uint32_t i = 0; i < count; i++)
            rows[i] += side->first;
        rows += count;
    }
    return run_read(run, block->found, 0, nodes->count * sizeof *nodes->drops, nodes->drops);
}

static void link_nodes(struct row_forest *forest, const struct node_forest *nodes)
{
    for (uint32_t node = 0; node < nodes->count; node++) {
        if (nodes->drops[node])
            forest_link(forest, nodes->rows[node], nodes->rows[node - nodes->drops[node]]);
    }
}

static void note_match(const struct distinct_side *side, bool *matched, uint32_t row)
{
    if (row - side->first < side->count)
        matched[row - side->first] = true;
}

/* Equal codes match each other; where only a greater distance counts, they share their matches. */
static void link_twins(struct match_block *block, const struct distinct_side *side,
                       const struct node_forest *nodes, struct row_forest *forest)
{
    uint32_t count = count_twins(side);
    if (count == 0 ||
        !run_read(block->search->run, side->twins, 0, count * sizeof *nodes->twins, nodes->twins))
        return;
    memset(nodes->matched, block->search->match->least == 0, side->count);
    for (uint32_t node = 0; node < nodes->count; node++) {
        if (nodes->drops[node]) {
            note_match(side, nodes->matched, nodes->rows[node]);
            note_match(side, nodes->matched, nodes->rows[node - nodes->drops[node]]);
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *twin = nodes->twins[i];
        if (nodes->matched[twin[1]])
            forest_link(forest, side->first + twin[0], side->first + twin[1]);
    }
}

static void add_links(struct match_block *block, const struct distinct_side sides[2],
                      struct row_forest *forest)
{
    struct scratch room = {.folder = forest->drops.folder};
    struct node_forest nodes;
    if (make_room(&nodes, sides, &room, &block->search->run->error) &&
        read_nodes(block, sides, &nodes)) {
        link_twins(block, &sides[0], &nodes, forest);
        link_twins(block, &sides[1], &nodes, forest);
        link_nodes(forest, &nodes);
    }
    scratch_clear(&room);
    scratch_note_use(&forest->drops,
                     ((uint64_t)sides[0].count + sides[1].count) * sizeof(uint32_t));
}

bool distinct_link_block(struct match_block *block, struct row_forest *forest)
{
    struct run *run = block->search->run;
    struct area area = block->area;
    struct distinct_side sides[2] = {
        {.first = area.first_row, .count = area.rows},
        {.first = area.first_column, .count = area.same ? 0 : area.columns},
    };
    find_distinct(block, &block->a, &sides[0]);
    if (!area.same)
        find_distinct(block, &block->b, &sides[1]);

    struct match_block distinct = *block;
    distinct.a = sides[0].codes;
    distinct.b = sides[!area.same].codes;
    distinct.area.rows = distinct.a.info.rows;
    distinct.area.columns = distinct.b.info.rows;
    if (run_ok(run) && block_search(&distinct, 0))
        add_links(&distinct, sides, forest);
    run_release(run, distinct.found);
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        column_release(run, &sides[i].codes);
        run_release(run, sides[i].origins);
        run_release(run, sides[i].twins);
    }
    return run_ok(run);
}
