/* A scan in one pass: each work-group folds a tile, looks back for its prefix, and writes. */
#include "lib/fold_rule.cl"
#include "lib/lookback.cl"
#include "lib/tile.cl"

DEFINE_SCAN(folds, struct fold, JOIN)
DEFINE_CHAIN(folds, struct fold, JOIN)

/* Moves a fold past one value, and gives the fold that this row shows. */
static inline struct fold advance(struct fold *fold, VALUE value, bool exclusive JOIN_PARAMETERS)
{
    struct fold before = *fold;
    *fold = JOIN(before, lift(value));
    return exclusive ? before : *fold;
}

/*
 * The first slice starts from the cell `first`, and the others from the fold that the one before
 * reported. Only the final slice may end within a tile.
 */
#define SCAN_PARAMETERS                                                               \
    global ulong *chain, global const VALUE *restrict values, uint rows,              \
        global RESULT *restrict results, uint exclusive, uint continued, ulong first, \
        ulong second, ulong third JOIN_PARAMETERS
#define START (continued ? fold_of_words(first, second, third) : fold_lift(RULE, first))

static inline void report_carry(global ulong *chain, struct tile tile, uint rows)
{
    if (get_local_id(0) == 0 && tile_is_last(tile.number, rows))
        report_last(chain, folds_carry(chain, tile));
}

#if GPU_SHAPE

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void scan(SCAN_PARAMETERS)
{
    local uint ticket;
    local struct fold scratch[SCAN_SCRATCH], shared;
    local RESULT staged[TILE_ROWS];
    struct tile tile = lookback_take_tile(chain, &ticket);
    uint begin = tile.number * TILE_ROWS, own = get_local_id(0) * ITEMS;
    uint count = tile_rows_from(begin + own, ITEMS, rows);

    VALUE items[ITEMS];
    TILE_LOAD(VALUE, items, values + begin + own, count);
    tile_prefetch(values, sizeof(VALUE), tile.number, rows);
    struct fold total = IDENTITY;
    EACH_ITEM(i) total = JOIN(total, lift(items[i]));
    struct fold in_tile = folds_scan(total, IDENTITY, &total, scratch JOIN_ARGUMENTS);
    if (!folds_publish(chain, tile, total))
        return;
    struct fold fold = folds_lookback(chain, tile, total, START, &shared JOIN_ARGUMENTS);
    report_carry(chain, tile, rows);

    bool overflowed = false;
    fold = JOIN(fold, in_tile);
    EACH_ITEM(i)
    {
        struct fold shown = advance(&fold, items[i], exclusive JOIN_ARGUMENTS);
        staged[tile_place(own + i)] = finish(shown);
        overflowed |= i < count && fold_overflows(RULE, shown);
    }
    report_overflow(chain, overflowed);
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM(i)
    {
        uint row = i * GROUP_SIZE + get_local_id(0);
        if (begin + row < rows)
            results[begin + row] = staged[tile_place(row)];
    }
}

#else

DEFINE_STAND_IN(folds, struct fold)

static inline struct fold tile_total(uint tile, global const VALUE *values,
                                     uint rows JOIN_PARAMETERS)
{
    size_t begin = tile * TILE_ROWS;
    return fold_rows(IDENTITY, values, begin,
                     begin + tile_rows_from(begin, TILE_ROWS, rows) JOIN_ARGUMENTS);
}

/* A tile is one work-item's, and is still in its cache when it is read again. */
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void scan(SCAN_PARAMETERS)
{
    local uint ticket;
    local struct fold shared;
    struct tile tile = lookback_take_tile(chain, &ticket);
    struct fold total = tile_total(tile.number, values, rows JOIN_ARGUMENTS);
    if (!folds_publish(chain, tile, total))
        return;
    for (int late; (late = folds_overdue(chain, tile)) >= 0;)
        folds_stand_in(chain, late, tile_total(late, values, rows JOIN_ARGUMENTS));
    struct fold fold = folds_lookback(chain, tile, total, START, &shared JOIN_ARGUMENTS);
    report_carry(chain, tile, rows);

    bool overflowed = false;
    size_t begin = tile.number * TILE_ROWS, end = begin + tile_rows_from(begin, TILE_ROWS, rows);
    for (size_t row = begin; row < end; row++) {
        struct fold shown = advance(&fold, values[row], exclusive JOIN_ARGUMENTS);
        results[row] = finish(shown);
        overflowed |= fold_overflows(RULE, shown);
    }
    report_overflow(chain, overflowed);
}

#endif
