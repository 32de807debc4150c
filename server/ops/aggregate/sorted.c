/*
 * Where a good part of the rows have keys of their own, a hash table is as large as the input, and
 * each row lands somewhere else in it. Sorting is quicker, and the passes then go in that order.
 */
#include "ops/aggregate/groups.h"
#include "ops/selection.h"
#include "ops/sort.h"

/* The worst case, in which no two rows share a group. */
bool sorted_rows_fit(const struct run *run, const struct groups *groups, const struct pass *pass)
{
    const struct aggregation *aggregation = groups->aggregation;
    uint64_t table_bytes = pass->cell_count * sizeof(uint64_t);
    uint64_t sort_bytes = (groups->packing.word_count + 5) * sizeof(uint64_t);
    uint64_t result_bytes =
        (aggregation->key_count + aggregation->call_count) * (sizeof(union scalar) + 1);
    /* As with a hash table, half the memory is left for the later passes. */
    return feed_fits(run, groups->feed, 2 * (sort_bytes + table_bytes) + result_bytes) &&
           groups->feed->rows <= run->info->largest_buffer / table_bytes;
}

uint64_t sorted_rows_make(struct run *run, struct groups *groups, struct pass *pass)
{
    struct sorted_rows *sorted = &groups->sorted;
    struct device_column *words = sorted->words;
    size_t word_count = groups->packing.word_count;
    uint64_t rows = groups->feed->rows;
    feed_begin(run, &sorted->whole, groups->feed, 0, UINT64_MAX);
    if (!feed_next(run, &sorted->whole))
        return 0;
    groups->feed = &sorted->whole.slice;

    for (size_t i = 0; i < word_count; i++)
        words[i] = pass_pack_word(run, groups, pass, i);
    sorted->order = sort_order(run, words, word_count, false);
    gather_in_place(run, words, word_count, &sorted->order);
    struct device_column starts = selection_of_changes(run, words, word_count, 1);
    uint64_t count = starts.info.rows;
    if (count < rows)
        gather_in_place(run, words, word_count, &starts);

    sorted->slots = selection_number_runs(run, &starts, rows).buffer;
    column_release(run, &starts);
    return count;
}

void sorted_rows_free(struct run *run, struct groups *groups)
{
    struct sorted_rows *sorted = &groups->sorted;
    if (groups->slot_rule != SLOT_BY_SORT)
        return;
    column_release(run, &sorted->order);
    run_release(run, sorted->slots);
    for (size_t i = 0; i < groups->packing.word_count; i++)
        column_release(run, &sorted->words[i]);
    feed_stop(run, &sorted->whole);
}
