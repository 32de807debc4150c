/*
 * Folds each run of equal keys in one pass. A head is the first row of a run. It writes its own
 * key, and the result of the run that it ends; a look-back tells a tile how many heads came before
 * it, and the fold of the run that is still open.
 *
 * With MARKED, the keys are marks that say which rows are heads, and a head writes its row number.
 */
#include "lib/fold_rule.cl"
#include "lib/lookback.cl"
#include "lib/tile.cl"

#if MARKED
typedef uint label;
#define IS_HEAD(previous, key) ((key) != 0)
#define LABEL(key, row) (row)
#else
typedef KEY label;
#define IS_HEAD(previous, key) \
    (((previous) != (key)) & (((previous) == (previous)) | ((key) == (key))))
#define LABEL(key, row) (key)
#endif

/* Some neighbouring rows: how many heads they have, and the fold from the last head onward. */
struct span {
    struct fold open;
    uint heads;
};

static inline struct span span_join(struct span a, struct span b JOIN_PARAMETERS)
{
    struct span span = {b.heads ? b.open : JOIN(a.open, b.open), a.heads + b.heads};
    return span;
}

#define JOIN_SPANS(a, b) span_join(a, b JOIN_ARGUMENTS)
DEFINE_SCAN(spans, struct span, JOIN_SPANS)
DEFINE_CHAIN(spans, struct span, JOIN_SPANS)

/*
 * A slice that continues another has its `last_key` and its open fold. The results then start with
 * that run's, one place ahead of the labels. Only the final slice may end within a tile; it has
 * room for one row more, which the GPU shape makes a head, to end the last run.
 */
#define RUNS_PARAMETERS                                                                        \
    global ulong *chain, global const KEY *restrict keys, global const VALUE *restrict values, \
        uint rows, global label *restrict labels, global RESULT *restrict results,             \
        global const KEY *last_key, ulong first, ulong second, ulong third, uint continued,    \
        uint final JOIN_PARAMETERS

static inline struct span span_at_start(uint continued, ulong first, ulong second, ulong third)
{
    struct span span = {continued ? fold_of_words(first, second, third) : IDENTITY, 0};
    return span;
}

/* Writes the result of a run, counted from 1. Before the very first head there is none. */
static inline void end_run(global ulong *chain, global RESULT *results, uint run, struct fold fold)
{
    if (run == 0)
        return;
    results[run - 1] = finish(fold);
    report_overflow(chain, fold_overflows(RULE, fold));
}

static inline void report_slice(global ulong *chain, struct fold open, uint runs)
{
    ((global struct fold_report *)chain)->runs = runs;
    report_last(chain, open);
}

static inline KEY key_before(global const KEY *keys, uint row, global const KEY *last_key)
{
    return row ? keys[row - 1] : last_key ? *last_key : 0;
}

#if GPU_SHAPE

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void fold_runs(RUNS_PARAMETERS)
{
    local uint ticket;
    local struct span scratch[SCAN_SCRATCH], shared;
    local struct fold first_ended;
    local RESULT staged_results[TILE_ROWS];
    local label staged_labels[TILE_ROWS];
    struct tile tile = lookback_take_tile(chain, &ticket);
    uint row = tile.number * TILE_ROWS + get_local_id(0) * ITEMS;
    uint count = tile_rows_from(row, ITEMS, rows);

    KEY own_keys[ITEMS];
    VALUE own_values[ITEMS];
    TILE_LOAD(KEY, own_keys, keys + row, count);
    TILE_LOAD(VALUE, own_values, values + row, count);
    KEY previous = count ? key_before(keys, row, last_key) : 0;
    tile_prefetch(keys, sizeof(KEY), tile.number, rows);
    tile_prefetch(values, sizeof(VALUE), tile.number, rows);

    uint heads = row == 0 && !continued;
    EACH_ITEM(i) heads |= (uint)IS_HEAD(i ? own_keys[i - 1] : previous, own_keys[i]) << i;
    heads &= (1UL << count) - 1;
    if (final && rows - row < ITEMS)
        heads |= 1U << count;
    struct span none = {IDENTITY, 0}, own = {IDENTITY, popcount(heads)}, total;
    EACH_ITEM(i) own.open = JOIN(heads >> i & 1 ? IDENTITY : own.open, lift(own_values[i]));
    struct span at = spans_scan(own, none, &total, scratch JOIN_ARGUMENTS);
    if (!spans_publish(chain, tile, total))
        return;

    /* Only the tile's first head needs the look-back, so the rest are staged meanwhile. */
    bool overflowed = false;
    if (heads) {
        EACH_ITEM(i)
        {
            if (heads >> i & 1) {
                if (at.heads == 0)
                    first_ended = at.open;
                else
                    overflowed |= fold_overflows(RULE, at.open);
                staged_results[tile_place(at.heads)] = finish(at.open);
                staged_labels[tile_place(at.heads)] = LABEL(own_keys[i], row + i);
                at.heads++;
                at.open = IDENTITY;
            }
            at.open = JOIN(at.open, lift(own_values[i]));
        }
    }
    report_overflow(chain, overflowed);

    struct span start = span_at_start(continued, first, second, third);
    struct span before = spans_lookback(chain, tile, total, start, &shared JOIN_ARGUMENTS);
    for (uint head = get_local_id(0); head < total.heads; head += GROUP_SIZE) {
        labels[before.heads + head] = staged_labels[tile_place(head)];
        if (head)
            results[before.heads + continued + head - 1] = staged_results[tile_place(head)];
    }
    if (get_local_id(0) == 0 && total.heads)
        end_run(chain, results, before.heads + continued, JOIN(before.open, first_ended));
    if (get_local_id(0) == 0 && tile_is_last(tile.number, rows + final))
        report_slice(chain, spans_carry(chain, tile).open, before.heads + total.heads - final);
}

#else

/* A bit for each head among `count` rows, 64 at most. The key before the first must be readable. */
static inline ulong find_heads(global const KEY *keys, uint count)
{
    ulong heads = 0;
    for (long i = 0; i < count; i++)
        heads |= (ulong)IS_HEAD(keys[i - 1], keys[i]) << i;
    return heads;
}

/* Notes the open fold before each row. Without a branch, short runs cost no missed predictions. */
static inline struct fold note_folds(struct fold *before, struct fold fold,
                                     global const VALUE *values, ulong heads,
                                     size_t count JOIN_PARAMETERS)
{
#pragma unroll 8
    for (size_t i = 0; i < count; i++, heads >>= 1) {
        before[i] = fold;
        for (uint word = 0; word < FOLD_WORDS; word++)
            fold.words[word] = bitselect(IDENTITY.words[word], fold.words[word], (heads & 1) - 1);
        fold = JOIN(fold, lift(values[i]));
    }
    return fold;
}

/*
 * A tile's total, and a bit for each of its heads. `opens` is whether the slice's first row is one.
 */
static inline struct span survey(uint tile, global const KEY *keys, global const VALUE *values,
                                 uint rows, bool opens, local ulong *heads,
                                 size_t *last_head JOIN_PARAMETERS)
{
    size_t begin = *last_head = tile * TILE_ROWS;
    uint count = tile_rows_from(begin, TILE_ROWS, rows);
    struct span total = {IDENTITY, 0};
    for (uint word = 0; word * 64 < count; word++) {
        size_t row = begin + word * 64;
        uint left = min(count - word * 64, 64U);
        ulong bits;
        if (row == 0)
            bits = find_heads(keys + 1, left - 1) << 1 | opens;
        else if (left == 64)
            bits = find_heads(keys + row, 64);
        else
            bits = find_heads(keys + row, left);
        heads[word] = bits;
        total.heads += popcount(bits);
        *last_head = bits ? row + 63 - clz(bits) : *last_head;
    }
    total.open = fold_rows(IDENTITY, values, *last_head, begin + count JOIN_ARGUMENTS);
    return total;
}

DEFINE_STAND_IN(spans, struct span)

/* A tile is one work-item's. It folds its last run before the look-back, and the others after. */
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void fold_runs(RUNS_PARAMETERS)
{
    local uint ticket;
    local ulong heads[TILE_ROWS / 64], unused_heads[TILE_ROWS / 64];
    local struct span shared;
    struct tile tile = lookback_take_tile(chain, &ticket);
    size_t begin = tile.number * TILE_ROWS, last_head, unused;
    bool opens = rows && (!continued || IS_HEAD(key_before(keys, 0, last_key), keys[0]));
    struct span total =
        survey(tile.number, keys, values, rows, opens, heads, &last_head JOIN_ARGUMENTS);
    if (!spans_publish(chain, tile, total))
        return;
    for (int late; (late = spans_overdue(chain, tile)) >= 0;)
        spans_stand_in(
            chain, late,
            survey(late, keys, values, rows, opens, unused_heads, &unused JOIN_ARGUMENTS));

    struct span start = span_at_start(continued, first, second, third);
    struct span at = spans_lookback(chain, tile, total, start, &shared JOIN_ARGUMENTS);
    if (tile_is_last(tile.number, rows + final)) {
        struct span all = JOIN_SPANS(at, total);
        report_slice(chain, all.open, all.heads);
        if (final)
            end_run(chain, results, all.heads + continued, all.open);
    }
    for (size_t word = 0, row = begin; total.heads && row <= last_head; word++, row += 64) {
        if (!heads[word]) {
            at.open = fold_rows(at.open, values, row, row + 64 JOIN_ARGUMENTS);
            continue;
        }
        struct fold before[64];
        if (last_head - row >= 63)
            at.open = note_folds(before, at.open, values + row, heads[word], 64 JOIN_ARGUMENTS);
        else
            note_folds(before, at.open, values + row, heads[word],
                       last_head - row + 1 JOIN_ARGUMENTS);
        for (ulong bits = heads[word]; bits; bits &= bits - 1) {
            size_t i = popcount(~bits & (bits - 1));
            end_run(chain, results, at.heads + continued, before[i]);
            labels[at.heads++] = LABEL(keys[row + i], row + i);
        }
    }
}

#endif
