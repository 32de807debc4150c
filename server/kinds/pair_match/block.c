#include "kinds/pair_match/algorithms.h"

static void run_algorithm(struct match_block *block, enum algorithm algorithm,
                          const struct varying_bits *varying)
{
    struct run *run = block->search->run;
    const struct match_query *query = &block->asked;
    if (algorithm == ALGORITHM_TRANSFORM) {
        transform_run(block, varying);
        return;
    }
    uint64_t bytes = block->search->match->output->found_bytes(query);
    if (!block->found) {
        block->found = run_alloc(run, bytes);
        run_fill(run, block->found, 0, bytes - query->capacity * sizeof(uint64_t), 0);
    }
    if (algorithm == ALGORITHM_MULTI_INDEX)
        multi_index_run(block, varying);
    else
        all_pairs_run(block);
}

bool block_search(struct match_block *block, uint64_t capacity)
{
    struct run *run = block->search->run;
    struct varying_bits varying;
    launch_ask(block, area_query(block->search->match, block->area, capacity));
    enum algorithm algorithm = choose_algorithm(block, &varying);
    if (run_ok(run))
        run_algorithm(block, algorithm, &varying);
    run_release(run, block->query);
    return run_ok(run);
}

enum block_outcome block_collect(struct match_block *block, transfer_sink *sink, void *context)
{
    struct run *run = block->search->run;
    const struct match *match = block->search->match;
    struct match_query query = area_query(match, block->area, 0);
    if (block_search(block, 0) && block->found)
        transfer_receive(run, block->found, 0, match->output->found_bytes(&query), sink, context);
    run_release(run, block->found);
    return run_ok(run) ? BLOCK_DONE : BLOCK_FAILED;
}
