#include "ops/join/pairs.h"

#include "ops/join/program.h"
#include "ops/lookback.h"
#include "ops/radix_sort.h"
#include "ops/selection.h"

struct partners partners_none(struct run *run, const struct key_index *index)
{
    struct partners partners = {.counts = run_alloc(run, index->rows * sizeof(uint32_t))};
    run_fill(run, partners.counts, 0, index->rows * sizeof(uint32_t), 0);
    return partners;
}

void partners_mark(struct run *run, struct partners *partners, const struct device_column *groups)
{
    launch_by_row(run, join_program(run), "mark_groups", groups->info.rows,
                  arg_buffer(groups->buffer), arg_u64(groups->info.rows),
                  arg_buffer(partners->counts));
}

struct partners partners_list(struct run *run, const struct key_index *index,
                              const struct device_column *groups)
{
    uint64_t rows = groups->info.rows;
    struct device_table sorted =
        radix_sort(run, (struct radix_sort){.keys = groups, .numbers_rows = true});
    struct partners partners = partners_none(run, index);
    partners.starts = run_alloc(run, index->rows * sizeof(uint32_t));
    partners.members = sorted.columns[1].buffer;
    for (unsigned at_ends = 0; at_ends < 2; at_ends++)
        launch_by_row(run, join_program(run), "bound_groups", rows,
                      arg_buffer(sorted.columns[0].buffer), arg_u64(rows), arg_u32(at_ends),
                      arg_buffer(partners.starts), arg_buffer(partners.counts));
    column_release(run, &sorted.columns[0]);
    return partners;
}

static void tally(struct run *run, struct pairing *pairing, enum join_rule rule)
{
    struct tiling tiling = tiling_by_row(run);
    struct join_totals totals = {0};
    uint64_t rows = pairing->groups.info.rows, tiles = divide_up(rows, tiling_rows(tiling));
    struct buffer *chain = run_alloc(run, lookback_chain_bytes(tiles, sizeof totals.rows));
    struct buffer *report = run_alloc(run, sizeof totals);
    run_fill(run, report, 0, sizeof totals, 0);
    lookback_launch(run, join_program(run), "tally_rows", tiles, tiling.group_size,
                    sizeof totals.rows, arg_buffer(chain), arg_buffer(pairing->groups.buffer),
                    arg_u32(rows), arg_buffer(pairing->partners.counts), arg_u32(rule),
                    arg_buffer(pairing->offsets), arg_buffer(pairing->kept), arg_buffer(report));
    run_read(run, report, 0, sizeof totals, &totals);
    run_release(run, report);
    run_release(run, chain);
    pairing->count = totals.rows;
    pairing->has_unmatched = totals.has_unmatched;
}

uint64_t pairing_count(struct run *run, const struct device_column *groups,
                       const struct partners *partners, enum join_rule rule)
{
    struct pairing pairing = {.groups = *groups, .partners = *partners};
    tally(run, &pairing, rule);
    return pairing.count;
}

struct pairing pairing_begin(struct run *run, const struct device_column *groups,
                             const struct partners *partners, enum join_rule rule)
{
    struct pairing pairing = {.groups = *groups, .partners = *partners};
    if (partners->starts)
        pairing.offsets = run_alloc(run, groups->info.rows * sizeof(uint64_t));
    else if (rule != JOIN_EACH_MATCH_OR_ONE)
        pairing.kept = run_alloc(run, groups->info.rows * sizeof(uint32_t));
    tally(run, &pairing, rule);
    return pairing;
}

void pairing_end(struct run *run, struct pairing *pairing)
{
    run_release(run, pairing->offsets);
    run_release(run, pairing->kept);
    pairing->offsets = pairing->kept = NULL;
}

/* Where no row yields more than one. */
static struct pairs list_kept(struct run *run, const struct pairing *pairing)
{
    struct pairs pairs = {.own.info = {.dtype = DTYPE_UINT32, .rows = pairing->count}};
    if (pairing->count == pairing->groups.info.rows) {
        pairs.partners = column_hold(run, &pairing->groups);
    } else {
        pairs.own.buffer = run_hold(run, pairing->kept);
        pairs.partners = gather_column(run, &pairing->groups, &pairs.own);
    }
    return pairs;
}

struct pairs pairing_list(struct run *run, const struct pairing *pairing, uint64_t first,
                          uint64_t most)
{
    if (!pairing->offsets)
        return list_kept(run, pairing);
    const struct partners *partners = &pairing->partners;
    uint64_t count = MIN(most, pairing->count - first);
    struct pairs pairs = {.own = column_alloc(run, NULL, DTYPE_UINT32, count)};
    pairs.partners = column_alloc(run, NULL, DTYPE_UINT32, count);
    launch_by_row(run, join_program(run), "list_pairs", count, arg_buffer(pairing->offsets),
                  arg_buffer(pairing->groups.buffer), arg_u32(pairing->groups.info.rows),
                  arg_buffer(partners->counts), arg_buffer(partners->starts),
                  arg_buffer(partners->members), arg_u64(first), arg_u64(count),
                  arg_buffer(pairs.own.buffer), arg_buffer(pairs.partners.buffer));
    return pairs;
}
