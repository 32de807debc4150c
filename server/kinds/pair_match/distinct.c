#include "kinds/pair_match/distinct.h"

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
    struct scratch drops; /* of each node: how far below it its parent is */
    struct scratch rows;  /* and its row in the input */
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

/* Adds `count` uint32s from the device to a scratch array, and returns them; or NULL. */
static uint32_t *fetch(struct run *run, struct buffer *buffer, uint64_t count, struct scratch *to)
{
    uint64_t start = to->bytes, bytes = count * sizeof(uint32_t);
    if (!run_ok(run) || count == 0 || !scratch_grow(to, start + bytes, &run->error))
        return NULL;
    uint32_t *numbers = (uint32_t *)((char *)to->data + start);
    return run_read(run, buffer, 0, bytes, numbers) ? numbers : NULL;
}

static bool fetch_nodes(struct match_block *block, const struct distinct_side sides[2],
                        struct node_forest *nodes)
{
    struct run *run = block->search->run;
    for (const struct distinct_side *side = sides; side < sides + 2; side++) {
        uint32_t count = side->codes.info.rows;
        uint32_t *rows = fetch(run, side->origins, count, &nodes->rows);
        for (uint32_t i = 0; rows && i < count; i++)
            rows[i] += side->first;
        nodes->count += count;
    }
    return fetch(run, block->found, nodes->count, &nodes->drops);
}

static void link_nodes(struct row_forest *forest, const struct node_forest *nodes)
{
    const uint32_t *drops = nodes->drops.data, *rows = nodes->rows.data;
    for (uint32_t node = 0; node < nodes->count; node++) {
        if (drops[node])
            forest_link(forest, rows[node], rows[node - drops[node]]);
    }
}

static void note_match(const struct distinct_side *side, bool *matched, uint32_t row)
{
    if (row - side->first < side->count)
        matched[row - side->first] = true;
}

static void note_matches(const struct distinct_side *side, const struct node_forest *nodes,
                         bool *matched)
{
    const uint32_t *drops = nodes->drops.data, *rows = nodes->rows.data;
    for (uint32_t node = 0; node < nodes->count; node++) {
        if (drops[node]) {
            note_match(side, matched, rows[node]);
            note_match(side, matched, rows[node - drops[node]]);
        }
    }
}

/* Equal codes match each other; where only a greater distance counts, they share their matches. */
static void link_twins(struct match_block *block, const struct distinct_side *side,
                       const struct node_forest *nodes, struct row_forest *forest)
{
    struct run *run = block->search->run;
    struct scratch fetched = {.folder = forest->drops.folder}, flags = fetched;
    uint64_t count = side->count - side->codes.info.rows;
    const uint32_t *twins = fetch(run, side->twins, 2 * count, &fetched);
    if (twins && scratch_grow(&flags, side->count * sizeof(bool), &run->error)) {
        bool *matched = flags.data;
        note_matches(side, nodes, matched);
        for (const uint32_t *twin = twins; twin < twins + 2 * count; twin += 2) {
            if (block->search->match->least == 0 || matched[twin[1]])
                forest_link(forest, side->first + twin[0], side->first + twin[1]);
        }
    }
    scratch_clear(&fetched);
    scratch_clear(&flags);
}

static void add_links(struct match_block *block, const struct distinct_side sides[2],
                      struct row_forest *forest)
{
    struct column_folder *folder = forest->drops.folder;
    struct node_forest nodes = {.drops.folder = folder, .rows.folder = folder};
    if (fetch_nodes(block, sides, &nodes)) {
        link_twins(block, &sides[0], &nodes, forest);
        link_twins(block, &sides[1], &nodes, forest);
        link_nodes(forest, &nodes);
    }
    scratch_clear(&nodes.drops);
    scratch_clear(&nodes.rows);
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
