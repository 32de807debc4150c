/*
 * Joins. server/ops/join/index.h explains groups and the table that finds them, and pairs.h how
 * rows come of those. Types are known at run time alone, so one program serves every join.
 */
#include "lib/element.cl"
#include "lib/lookback.cl"
#include "lib/mix.cl"
#include "lib/tile.cl"
#include "shared/join.h"

DEFINE_SCAN(placed, ulong, JOIN_ADD)
DEFINE_CHAIN(placed, ulong, JOIN_ADD)

/* A key column of type `from`, and the indexed one: its type, unit and bounds. */
#define KEY_PARAMETERS                                                                            \
    global const void *restrict column, global const uchar *restrict present, uint from, uint to, \
        long multiplier, long divisor, ulong low, ulong span
#define KEY_ARGUMENTS column, present, from, to, multiplier, divisor, low, span

/* How far above `low` a key lies, as an indexed one. False if no indexed key can equal it. */
static inline bool key_offset(KEY_PARAMETERS, size_t row, ulong *offset)
{
    ulong key = element_load(column, from, row);
    bool fits = !present || present[row];
    if (TYPE_FLOAT(from)) {
        fits = as_double(key) == as_double(key);
        key = key << 1 ? key : 0;
    }
    if (from != to) {
        fits &= scalar_fits(key, from, to);
        key = scalar_convert(key, from, to);
    }
    if (divisor > 1) {
        fits &= (long)key % divisor == 0;
        key = (long)key / divisor;
    }
    if (multiplier > 1) {
        fits &= mul_hi((long)key, multiplier) == (long)(key * multiplier) >> 63;
        key *= multiplier;
    }
    *offset = key - low;
    return fits && *offset <= span;
}

/* Adds a key to a word of each row. A row that can match nothing gets JOIN_NONE in `groups`. */
kernel void pack_key(KEY_PARAMETERS, ulong rows, uint is_first_key, uint word, uint starts_word,
                     ulong stride, global ulong *restrict words, global uint *restrict groups)
{
    words += word * rows;
    EACH_OWN_ROW(row, rows)
    {
        ulong offset;
        bool fits = key_offset(KEY_ARGUMENTS, row, &offset);
        words[row] = offset * stride + (starts_word ? 0 : words[row]);
        if (is_first_key || !fits)
            groups[row] = fits ? 0 : JOIN_NONE;
    }
}

/* Rows of packed keys: all their first words, then all their second ones, and so on. */
static inline bool keys_equal(global const ulong *a, ulong a_rows, size_t a_row,
                              global const ulong *b, ulong b_rows, size_t b_row, uint word_count)
{
    for (uint word = 0; word < word_count; word++) {
        if (a[word * a_rows + a_row] != b[word * b_rows + b_row])
            return false;
    }
    return true;
}

static inline ulong first_slot(global const ulong *words, ulong rows, size_t row, uint word_count,
                               ulong seed, ulong slots)
{
    ulong hash = seed;
    for (uint word = 0; word < word_count; word++)
        hash = mix_bits(hash ^ words[word * rows + row]);
    return mul_hi(hash, slots);
}

#define TABLE_PARAMETERS uint word_count, uint is_direct, ulong seed, ulong slots

/* Of the rows with one key, whichever comes first takes the slot. */
kernel void insert_keys(global const ulong *words, global const uint *groups, ulong rows,
                        TABLE_PARAMETERS, global uint *table, global uint *has_repeats)
{
    bool met_twin = false;
    EACH_OWN_ROW(row, rows)
    {
        if (groups[row] == JOIN_NONE)
            continue;
        /* This keeps most rows of a giant key from queueing for its slot. */
        if (row > 0 && groups[row - 1] != JOIN_NONE &&
            keys_equal(words, rows, row, words, rows, row - 1, word_count)) {
            met_twin = true;
            continue;
        }
        ulong slot = is_direct ? words[row] : first_slot(words, rows, row, word_count, seed, slots);
        uint holder;
        while ((holder = atomic_cmpxchg(table + slot, JOIN_NONE, (uint)row)) != JOIN_NONE) {
            if (is_direct || keys_equal(words, rows, row, words, rows, holder, word_count))
                break;
            slot = slot + 1 < slots ? slot + 1 : 0;
        }
        met_twin |= holder != JOIN_NONE;
    }
    if (met_twin)
        *has_repeats = 1;
}

kernel void find_packed(global const ulong *restrict words, ulong rows, TABLE_PARAMETERS,
                        global const uint *restrict table, global const ulong *restrict indexed,
                        ulong indexed_rows, global uint *restrict groups)
{
    EACH_OWN_ROW(row, rows)
    {
        if (groups[row] == JOIN_NONE)
            continue;
        ulong slot = is_direct ? words[row] : first_slot(words, rows, row, word_count, seed, slots);
        uint holder;
        while ((holder = table[slot]) != JOIN_NONE && !is_direct &&
               !keys_equal(words, rows, row, indexed, indexed_rows, holder, word_count))
            slot = slot + 1 < slots ? slot + 1 : 0;
        groups[row] = holder;
    }
}

/* One key and a direct table need no packing. */
kernel void find_direct(KEY_PARAMETERS, ulong rows, global const uint *restrict table,
                        global uint *restrict groups)
{
    EACH_OWN_ROW(row, rows)
    {
        ulong offset;
        groups[row] = key_offset(KEY_ARGUMENTS, row, &offset) ? table[offset] : JOIN_NONE;
    }
}

kernel void mark_groups(global const uint *restrict groups, ulong rows,
                        global uint *restrict counts)
{
    uint marked = JOIN_NONE;
    EACH_OWN_ROW(row, rows)
    {
        uint group = groups[row];
        if (group != JOIN_NONE && group != marked)
            counts[marked = group] = 1;
    }
}

/* Two launches over the sorted groups: the first rows of each, and then the last. */
kernel void bound_groups(global const uint *restrict sorted, ulong rows, uint at_ends,
                         global uint *restrict starts, global uint *restrict counts)
{
    EACH_OWN_ROW(row, rows)
    {
        uint group = sorted[row];
        if (group == JOIN_NONE)
            continue;
        if (!at_ends && (row == 0 || sorted[row - 1] != group))
            starts[group] = row;
        if (at_ends && (row + 1 == rows || sorted[row + 1] != group))
            counts[group] = row + 1 - starts[group];
    }
}

static inline uint matches_of(uint group, global const uint *counts)
{
    return group == JOIN_NONE ? 0 : counts ? counts[group] : 1;
}

static inline uint yield_of(uint matches, uint rule)
{
    return rule == JOIN_EACH_MATCH          ? matches
           : rule == JOIN_EACH_MATCH_OR_ONE ? max(matches, 1U)
                                            : (matches > 0) == (rule == JOIN_ONE_IF_MATCHED);
}

/* Counts what comes out. If asked, notes where each row's share starts, or lists those with one. */
kernel void tally_rows(global ulong *chain, global const uint *restrict groups, uint rows,
                       global const uint *restrict counts, uint rule,
                       global ulong *restrict offsets, global uint *restrict kept,
                       global struct join_totals *totals)
{
    local ulong scratch[SCAN_SCRATCH], shared;
    local uint ticket;
    struct tile tile = lookback_take_tile(chain, &ticket);
    uint first = (tile.number * GROUP_SIZE + get_local_id(0)) * ITEMS;
    uint end = min(first + ITEMS, rows), fewest = 1;
    ulong sum = 0, total;
    for (uint row = first; row < end; row++) {
        uint matches = matches_of(groups[row], counts);
        fewest = min(fewest, matches);
        sum += yield_of(matches, rule);
    }
    ulong next = placed_scan(sum, 0, &total, scratch);
    if (!placed_publish(chain, tile, total))
        return;
    next += placed_lookback(chain, tile, total, 0, &shared);

    if (fewest == 0)
        totals->has_unmatched = 1;
    if (first < rows && end == rows)
        totals->rows = next + sum;
    for (uint row = first; row < end && (offsets || kept); row++) {
        uint yield = yield_of(matches_of(groups[row], counts), rule);
        if (offsets)
            offsets[row] = next;
        else if (yield)
            kept[next] = row;
        next += yield;
    }
}

/* The last row from `low` and before `high` whose share starts at or before a place. */
static inline uint bisect(global const ulong *offsets, uint low, uint high, ulong place)
{
    while (high - low > 1) {
        uint middle = low + (high - low) / 2;
        if (offsets[middle] <= place)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Work is dealt by the pairs that come out, so a row with many matches holds nobody up. */
kernel void list_pairs(global const ulong *restrict offsets, global const uint *restrict groups,
                       uint rows, global const uint *restrict counts,
                       global const uint *restrict starts, global const uint *restrict members,
                       ulong first, ulong count, global uint *restrict own_rows,
                       global uint *restrict partners)
{
    uint row = bisect(offsets, 0, rows, first + get_group_id(0) * TILE_ROWS);
    EACH_OWN_ROW(i, count)
    {
        ulong place = first + i, leap = GROUP_SIZE;
        for (; row + leap < rows && offsets[row + leap] <= place; leap *= 2)
            row += leap;
        row = bisect(offsets, row, min(row + leap, (ulong)rows), place);

        uint group = groups[row], partner = JOIN_NONE;
        if (matches_of(group, counts) > 0) {
            partner = starts[group] + (uint)(place - offsets[row]);
            partner = members ? members[partner] : partner;
        }
        own_rows[i] = row;
        partners[i] = partner;
    }
}

/* Without `selection`, rows stay in place. `gap` is what a missing element holds. */
kernel void take_rows(global const void *restrict column, global const uchar *restrict present,
                      uint size, uint first_is_missing, ulong gap,
                      global const uint *restrict selection, ulong count,
                      global void *restrict taken, global uchar *restrict taken_present)
{
    EACH_OWN_ROW(i, count)
    {
        uint row = selection ? selection[i] : i;
        bool has_value = row != JOIN_NONE && (!present || present[row]);
        ulong bits = has_value ? element_bits(column, size, row) : gap;
        element_set_bits(taken, size, i, bits);
        if (taken_present)
            taken_present[i] = has_value && !(first_is_missing && bits == 0);
    }
}

/* Each code rises by the number of `insertions`, which ascend, that are not above it. */
kernel void widen_keys(global const void *restrict column, uint from, uint to, ulong multiplier,
                       global const uint *restrict insertions, uint insertion_count, ulong rows,
                       global void *restrict widened)
{
    EACH_OWN_ROW(row, rows)
    {
        ulong key = scalar_convert(element_load(column, from, row), from, to) * multiplier;
        uint low = 0;
        for (uint high = insertion_count; low < high;) {
            uint middle = low + (high - low) / 2;
            if (insertions[middle] <= key)
                low = middle + 1;
            else
                high = middle;
        }
        element_store(widened, to, row, key + low);
    }
}
