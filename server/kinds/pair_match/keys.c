#include "kinds/pair_match/keys.h"

#include <stdlib.h>

#include "ops/sort.h"

enum {
    PAIR_BYTES = 4 * sizeof(uint64_t), /* on the device, with the room to sort it */
    MOST_LISTED = 1 << 27,             /* in a block */
    FEW_PAIRS = 1 << 12                /* the host sorts these sooner than the device could start */
};

struct key_reading {
    const struct match *match;
    struct area area;
    struct pair_taker taker;
};

uint64_t keys_found_bytes(const struct match_query *query)
{
    return (1 + query->capacity) * sizeof(uint64_t);
}

bool keys_can_span(const struct match *match, struct area area)
{
    return area_query(match, area, 0).row_shift + bit_length(area.rows) <= 64;
}

uint64_t keys_room(const struct match_search *search)
{
    uint64_t room = MIN(search->spare_bytes, search->run->info->largest_buffer) / PAIR_BYTES;
    return MIN(MAX(room, 1), MOST_LISTED);
}

uint64_t keys_search(struct match_block *block, uint64_t capacity)
{
    uint64_t count = 0;
    block_search(block, capacity);
    run_read(block->search->run, block->found, 0, sizeof count, &count);
    return count;
}

static bool read_keys(void *context, const void *piece, size_t bytes, struct error *error)
{
    (void)error;
    const struct key_reading *reading = context;
    struct match_query query = area_query(reading->match, reading->area, 0);
    const uint64_t *keys = piece;
    for (size_t n = 0; n < bytes / sizeof *keys; n++) {
        uint64_t rest = keys[n] & ((UINT64_C(1) << query.row_shift) - 1);
        struct listed_row pair = {
            .i = reading->area.first_row + (keys[n] >> query.row_shift),
            .j = reading->area.first_column + (rest >> query.column_shift),
            .number = rest & ((1U << query.column_shift) - 1),
        };
        reading->taker.take(reading->taker.context, pair);
    }
    return true;
}

/* One work-item finds its pairs in order. */
void keys_take(const struct match *match, struct area area, uint64_t *keys, size_t count,
               struct pair_taker taker)
{
    size_t ordered = 1;
    while (ordered < count && keys[ordered - 1] < keys[ordered])
        ordered++;
    if (ordered < count)
        qsort(keys, count, sizeof *keys, compare_uint64);
    read_keys(&(struct key_reading){match, area, taker}, keys, count * sizeof *keys, NULL);
}

static void take_many(struct match_block *block, uint64_t count, struct pair_taker taker)
{
    struct run *run = block->search->run;
    struct key_reading reading = {block->search->match, block->area, taker};
    struct device_column keys = column_alloc(run, NULL, DTYPE_UINT64, count);
    uint64_t bytes = column_data_bytes(&keys.info);
    keys.info.max.u = ((uint64_t)block->asked.rows << block->asked.row_shift) - 1;
    run_copy(run, keys.buffer, 0, block->found, sizeof(uint64_t), bytes);
    run_release(run, block->found);
    block->found = NULL;

    run_enter_stage(run, run->stage, 1, 1);
    column_replace(run, &keys, sort_column(run, &keys));
    transfer_receive(run, keys.buffer, 0, bytes, read_keys, &reading);
    column_release(run, &keys);
}

bool keys_take_block(struct match_block *block, uint64_t count, struct pair_taker taker)
{
    struct run *run = block->search->run;
    uint64_t keys[FEW_PAIRS];
    if (count > FEW_PAIRS)
        take_many(block, count, taker);
    else if (run_read(run, block->found, sizeof count, count * sizeof *keys, keys))
        keys_take(block->search->match, block->area, keys, count, taker);
    return run_ok(run);
}
