/* Runs the chosen algorithm on a block, and brings what it found to the host. */
#include <stdlib.h>

#include "kinds/pair_match/search.h"
#include "ops/sort.h"

enum {
    PAIR_BYTES = 4 * sizeof(uint64_t), /* of a listed pair, with the room to sort it */
    MOST_LISTED = 1 << 27,
    FEW_PAIRS = 1 << 12 /* the host sorts these sooner than the device could start to */
};

static bool run_algorithm(struct block *block, enum algorithm algorithm,
                          const struct varying *varying, const struct query *query)
{
    struct run *run = block->search->run;
    uint64_t bytes = query_found_bytes(query);
    block->found = run_alloc(run, bytes);
    run_fill(run, block->found, 0, bytes - query->capacity * sizeof(uint64_t), 0);
    return algorithm == ALGORITHM_MULTI_INDEX ? multi_index_run(block, varying)
                                              : all_pairs_run(block);
}

/* Leaves no `found` if the transform was chosen, which adds to the findings itself. */
bool collect_run(struct block *block, uint64_t capacity)
{
    struct run *run = block->search->run;
    struct query query = query_make(block->search->match, block->area, capacity);
    struct varying varying;
    block->query = run_upload(run, &query, sizeof query);
    enum algorithm algorithm = choose_algorithm(block, &varying);
    if (run_ok(run) && algorithm == ALGORITHM_TRANSFORM)
        transform_run(block, &varying);
    else if (run_ok(run))
        run_algorithm(block, algorithm, &varying, &query);
    run_release(run, block->query);
    return run_ok(run);
}

static uint64_t pairs_allowed(const struct search *search)
{
    uint64_t so_far = *(const uint64_t *)search->findings->data;
    return search->match->max_pairs - MIN(so_far, search->match->max_pairs);
}

static uint64_t list_capacity(const struct block *block)
{
    const struct search *search = block->search;
    uint64_t room = MIN(search->memory / 3, search->run->info->largest_buffer) / PAIR_BYTES;
    uint64_t wanted = MIN(pairs_allowed(search), area_pairs(search->match, block->area));
    return MIN(wanted, MIN(MAX(room, 1), MOST_LISTED));
}

static void sort_pairs(struct block *block, uint64_t count)
{
    struct run *run = block->search->run;
    struct query query = query_make(block->search->match, block->area, count);
    struct device_column keys = column_alloc(run, NULL, DTYPE_UINT64, count);
    keys.info.max.u = ((uint64_t)query.rows << query.row_shift) - 1;
    run_copy(run, keys.buffer, 0, block->found, sizeof(uint64_t), column_data_bytes(&keys.info));
    run_release(run, block->found);

    struct stage whole = run->stage;
    run_enter_stage(run, whole, block_progress(block), block_progress(block));
    block->found = sort_column(run, &keys).buffer;
    run->stage = whole;
    column_release(run, &keys);
}

/* Adds `bytes` of the block's `found`, from `offset`, to the findings; a count may go first. */
static bool read_found(struct block *block, uint64_t offset, uint64_t bytes, const uint64_t *count)
{
    struct search *search = block->search;
    uint64_t *found = malloc(sizeof *found + bytes);
    if (!found)
        return error_memory(&search->run->error);
    *found = count ? *count : 0;
    bool ok =
        run_read(search->run, block->found, offset, bytes, count ? found + 1 : found) &&
        findings_add(search->match, search->findings, block->area, found, &search->run->error);
    free(found);
    return ok;
}

static enum collected collect_pairs(struct block *block)
{
    uint64_t capacity = list_capacity(block), count, offset = sizeof count;
    if (!collect_run(block, capacity) ||
        !run_read(block->search->run, block->found, 0, sizeof count, &count))
        return COLLECT_FAILED;
    uint64_t listed = count <= pairs_allowed(block->search) ? count : 0;
    if (listed > capacity)
        return COLLECT_CROWDED;
    if (listed > FEW_PAIRS) {
        sort_pairs(block, listed);
        offset = 0;
    }
    return read_found(block, offset, listed * sizeof count, &count) ? COLLECT_DONE : COLLECT_FAILED;
}

enum collected collect_block(struct block *block)
{
    struct query query = query_make(block->search->match, block->area, 0);
    enum collected collected = COLLECT_DONE;
    if (query.goal == GOAL_PAIRS)
        collected = collect_pairs(block);
    else if (!collect_run(block, 0) ||
             (block->found && !read_found(block, 0, query_found_bytes(&query), NULL)))
        collected = COLLECT_FAILED;
    run_release(block->search->run, block->found);
    return collected;
}
