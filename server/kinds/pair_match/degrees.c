#include "kinds/pair_match/degrees.h"

#include "kinds/pair_match/distinct.h"

static void tally(struct distinct_block *distinct, struct scratch *room, uint32_t *degrees)
{
    struct match_block *block = &distinct->block;
    struct run *run = block->search->run;
    const struct distinct_side *a = &distinct->sides[0], *b = &distinct->sides[1];
    uint64_t rows = (uint64_t)a->count + b->count;
    uint64_t bytes = distinct_nodes(distinct) * sizeof(struct match_tally);
    if (!run_ok(run) || !scratch_grow(room, bytes + 3 * rows * sizeof(uint32_t), &run->error))
        return;
    struct match_tally *tallies = room->data;
    uint32_t *nodes = (uint32_t *)(tallies + distinct_nodes(distinct));
    if (!distinct_find_nodes(run, a, 0, nodes + rows, nodes) ||
        !distinct_find_nodes(run, b, a->codes.info.rows, nodes + rows, nodes + a->count))
        return;
    for (uint64_t row = 0; row < rows; row++)
        tallies[nodes[row]].copies++;

    block->found = run_upload(run, tallies, bytes);
    block_search(block, 0);
    if (!run_read(run, block->found, 0, bytes, tallies))
        return;
    for (uint64_t row = 0; row < rows; row++) {
        struct match_tally own = tallies[nodes[row]];
        degrees[row < a->count ? a->first + row : b->first + row - a->count] +=
            own.neighbours + (block->area.same ? own.copies - 1 : 0);
    }
}

enum block_outcome degrees_add_block(struct match_block *block, struct scratch *degrees)
{
    struct scratch room = {.folder = degrees->folder};
    struct distinct_block distinct = distinct_open(block);
    tally(&distinct, &room, degrees->data);
    scratch_clear(&room);
    scratch_note_use(degrees, area_codes(block->area) * sizeof(uint32_t));
    return distinct_close(&distinct);
}
