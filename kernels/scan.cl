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
kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
scan(global ulong *chain, global const VALUE *restrict values, uint rows,
     global RESULT *restrict results, uint exclusive, uint continued, ulong first, ulong second,
     ulong third)
{
    local uint ticket;
    local struct fold shared;
    global const ulong *constants = 0;
    struct tile tile = lookback_take_tile(chain, &ticket);
    uint tile_first = tile.number * TILE_ROWS;
    uint item_first = tile_first + get_local_id(0) * ITEMS;
    uint count = tile_rows_from(item_first, ITEMS, rows);
    struct fold total = IDENTITY;

#if GPU_SHAPE
    local struct fold scratch[SCAN_SCRATCH];
    local RESULT staged[TILE_ROWS];
    VALUE items[ITEMS];
    TILE_LOAD(VALUE, items, values + item_first, count);
    tile_prefetch(values, sizeof(VALUE), tile.number, rows);
    EACH_ITEM(i) total = JOIN(total, lift(items[i]));
    struct fold in_tile = folds_scan(total, IDENTITY, &total, scratch JOIN_ARGUMENTS);
#else
    for (size_t i = 0; i < count; i++)
        total = JOIN(total, lift(values[item_first + i]));
#endif

    if (!folds_publish(chain, tile, total))
        return;
    struct fold start = continued ? fold_of_words(first, second, third) : fold_lift(RULE, first);
    struct fold fold = folds_lookback(chain, tile, total, start, &shared JOIN_ARGUMENTS);
    if (get_local_id(0) == 0 && tile.number == get_num_groups(0) - 1)
        ((global struct report *)chain)->last = folds_carry(chain, tile);
    bool overflowed = false;

#if GPU_SHAPE
    fold = JOIN(fold, in_tile);
    EACH_ITEM(i)
    {
        struct fold shown = advance(&fold, items[i], exclusive JOIN_ARGUMENTS);
        staged[tile_place(get_local_id(0) * ITEMS + i)] = finish(shown);
        overflowed |= i < count && fold_overflows(RULE, shown);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM(i)
    {
        uint row = i * GROUP_SIZE + get_local_id(0);
        if (tile_first + row < rows)
            results[tile_first + row] = staged[tile_place(row)];
    }
#else
    for (size_t i = item_first; i < item_first + count; i++) {
        struct fold shown = advance(&fold, values[i], exclusive JOIN_ARGUMENTS);
        results[i] = finish(shown);
        overflowed |= fold_overflows(RULE, shown);
    }
#endif
    report_overflow(chain, overflowed);
}
