/* Groups never need a list of pairs: the kernels link matches in a forest as they find them. */
#include "kinds/pair_match/forest.h"

#include <string.h>

#include "kinds/pair_match/distinct.h"

/* A block's forest on the host. Its nodes are the distinct codes of both sides. */
struct node_forest {
    uint32_t count;
    uint32_t *drops;      /* of each node: how far below it its parent is, */
    uint32_t *rows;       /* and its row in the input */
    uint32_t (*twins)[2]; /* of one side at a time, */
    bool *matched;        /* and for each of its rows */
};

/* In one piece, which the allocator keeps for the next job. */
static bool make_room(struct node_forest *nodes, const struct distinct_side sides[2],
                      struct scratch *room, struct error *error)
{
    uint64_t count = sides[0].codes.info.rows + sides[1].codes.info.rows;
    uint64_t twins = MAX(distinct_twins(&sides[0]), distinct_twins(&sides[1]));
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
    uint32_t count = distinct_twins(side);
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

enum block_outcome forest_link_block(struct row_forest *forest, struct match_block *block)
{
    struct distinct_block distinct = distinct_open(block);
    if (run_ok(block->search->run) && block_search(&distinct.block, 0))
        add_links(&distinct.block, distinct.sides, forest);
    return distinct_close(&distinct);
}
