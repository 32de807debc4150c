/*
 * Groups never need a list of pairs: the kernels link matches in a forest as they find them. Only
 * distinct codes are searched, so a million equal ones cost no more than one.
 */
#include <stdlib.h>

#include "kinds/pair_match/search.h"

/* The rows or the columns of a block. */
struct side {
    uint32_t first, count; /* in the input */
    uint32_t distinct;
    struct buffer *codes, *origins, *twins;
};

static void find_distinct(struct block *block, struct buffer *codes, struct side *side)
{
    struct run *run = block->search->run;
    uint64_t count = side->count;
    unsigned slot_bits = bit_length(count + count / 2);
    side->codes = run_alloc(run, count * block->search->match->words * sizeof(uint32_t));
    side->origins = run_alloc(run, count * sizeof(uint32_t));
    side->twins = run_alloc(run, count * sizeof(uint32_t[2]));
    struct buffer *slots = block_zeros(block, sizeof(uint32_t) << slot_bits);
    struct buffer *counts = block_zeros(block, sizeof(uint32_t[2]));
    block_launch(block, ((struct rows){"find_distinct", .end = count}), arg_buffer(codes),
                 arg_buffer(slots), arg_u32(slot_bits), arg_buffer(side->codes),
                 arg_buffer(side->origins), arg_buffer(side->twins), arg_buffer(counts));
    run_read(run, counts, 0, sizeof side->distinct, &side->distinct);
    run_release(run, slots);
    run_release(run, counts);
}

/* Host memory for a block's forest. */
struct forest {
    uint32_t nodes;
    uint32_t *drops,
        *rows;            /* of each node: how far below its parent is, and its row in the input */
    uint32_t (*twins)[2]; /* of one side at a time */
    bool *matched;        /* for each row of that side */
};

static bool read_forest(struct block *block, const struct side *sides, struct forest *forest)
{
    struct run *run = block->search->run;
    uint32_t *rows = forest->rows;
    for (const struct side *side = sides; side < sides + 2; rows += side++->distinct) {
        if (side->count && !run_read(run, side->origins, 0, side->distinct * sizeof *rows, rows))
            return false;
        for (uint32_t i = 0; i < side->distinct; i++)
            rows[i] += side->first;
    }
    return run_read(run, block->found, 0, forest->nodes * sizeof *rows, forest->drops);
}

static void link_forest(struct bytes *findings, const struct forest *forest)
{
    for (uint32_t node = 0; node < forest->nodes; node++) {
        if (forest->drops[node])
            findings_link(findings, forest->rows[node], forest->rows[node - forest->drops[node]]);
    }
}

static void note_match(const struct side *side, bool *matched, uint32_t row)
{
    if (row - side->first < side->count)
        matched[row - side->first] = true;
}

/* Equal codes match each other; where only a greater distance counts, they share their matches. */
static bool link_twins(struct block *block, const struct side *side, const struct forest *forest)
{
    struct search *search = block->search;
    uint32_t twins = side->count - side->distinct;
    if (twins == 0)
        return true;
    if (!run_read(search->run, side->twins, 0, twins * sizeof *forest->twins, forest->twins))
        return false;
    for (uint32_t row = 0; row < side->count; row++)
        forest->matched[row] = search->match->least == 0;
    for (uint32_t node = 0; node < forest->nodes; node++) {
        if (forest->drops[node]) {
            note_match(side, forest->matched, forest->rows[node]);
            note_match(side, forest->matched, forest->rows[node - forest->drops[node]]);
        }
    }
    for (uint32_t i = 0; i < twins; i++) {
        const uint32_t *twin = forest->twins[i];
        if (forest->matched[twin[1]])
            findings_link(search->findings, side->first + twin[0], side->first + twin[1]);
    }
    return true;
}

static bool add_links(struct block *block, const struct side sides[2])
{
    size_t nodes = (size_t)sides[0].distinct + sides[1].distinct;
    size_t longer = MAX(sides[0].count, sides[1].count);
    uint32_t *memory = calloc(2 * nodes + 2 * longer + divide_up(longer, 4), sizeof *memory);
    if (!memory)
        return error_memory(&block->search->run->error);
    struct forest forest = {nodes, memory, memory + nodes, (void *)(memory + 2 * nodes),
                            (void *)(memory + 2 * nodes + 2 * longer)};
    bool ok = read_forest(block, sides, &forest) && link_twins(block, &sides[0], &forest) &&
              link_twins(block, &sides[1], &forest);
    if (ok)
        link_forest(block->search->findings, &forest);
    free(memory);
    return ok;
}

bool collect_groups(struct block *block)
{
    struct run *run = block->search->run;
    struct area area = block->area;
    struct side sides[2] = {{.first = area.first_row, .count = area.rows},
                            {.first = area.first_column, .count = area.same ? 0 : area.columns}};
    struct side *columns = &sides[!area.same];
    find_distinct(block, block->a, &sides[0]);
    if (!area.same)
        find_distinct(block, block->b, columns);

    struct block distinct = *block;
    distinct.a = sides[0].codes;
    distinct.b = columns->codes;
    distinct.area.rows = sides[0].distinct;
    distinct.area.columns = columns->distinct;
    if (run_ok(run) && collect_run(&distinct, 0))
        add_links(&distinct, sides);
    run_release(run, distinct.found);
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        run_release(run, sides[i].codes);
        run_release(run, sides[i].origins);
        run_release(run, sides[i].twins);
    }
    return run_ok(run);
}
