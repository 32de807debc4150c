/*
 * Moves rows of any type. A group takes GROUP_SIZE * ITEMS elements, or as many words of marks: a
 * bit for each row.
 */
#include "lib/element.cl"
#include "lib/lookback.cl"
#include "lib/tile.cl"

DEFINE_SCAN(marked, uint, JOIN_ADD)
DEFINE_CHAIN(marked, uint, JOIN_ADD)

kernel void gather(global const void *restrict column, uint size, global const uint *restrict rows,
                   ulong count, global void *restrict gathered)
{
    EACH_OWN_ROW(i, count)
    {
        element_set_bits(gathered, size, i, element_bits(column, size, rows[i]));
    }
}

kernel void mark_fitting(global const void *column, uint from, uint to, ulong count,
                         global uint *marks)
{
    EACH_OWN_ROW(word, (count + 31) / 32)
    {
        uint bits = 0;
        for (ulong row = word * 32; row < min(word * 32 + 32, count); row++)
            bits |= (uint)scalar_fits(element_load(column, from, row), from, to) << row % 32;
        marks[word] = bits;
    }
}

/* Marks the rows that differ from the one `gap` before. With `adds`, old marks stay. */
kernel void mark_changes(global const void *column, uint size, ulong count, ulong gap, uint adds,
                         global uint *marks)
{
    EACH_OWN_ROW(word, (count + 31) / 32)
    {
        uint bits = adds ? marks[word] : 0;
        for (ulong row = word * 32; row < min(word * 32 + 32, count); row++) {
            bool differs = row < gap ||
                           element_bits(column, size, row) != element_bits(column, size, row - gap);
            bits |= (uint)differs << row % 32;
        }
        marks[word] = bits;
    }
}

/* Each run has a row at least, so a work-item's next row is at most GROUP_SIZE runs further. */
kernel void number_runs(ulong rows, global const uint *starts, uint count, global uint *numbers)
{
    uint low = 0, high = count;
    EACH_OWN_ROW(row, rows)
    {
        while (high - low > 1) {
            uint middle = low + (high - low) / 2;
            if (starts[middle] <= row)
                low = middle;
            else
                high = middle;
        }
        numbers[row] = low;
        high = min(low + GROUP_SIZE + 1, count);
    }
}

kernel void list_marks(global ulong *chain, global const uint *marks, uint words, global uint *rows,
                       global uint *found)
{
    local uint scratch[SCAN_SCRATCH], ticket, shared;
    struct tile tile = lookback_take_tile(chain, &ticket);
    uint first = (tile.number * GROUP_SIZE + get_local_id(0)) * ITEMS;
    uint end = min(first + ITEMS, words), count = 0, total;
    for (uint word = first; word < end; word++)
        count += popcount(marks[word]);
    uint next = marked_scan(count, 0, &total, scratch);
    if (!marked_publish(chain, tile, total))
        return;
    next += marked_lookback(chain, tile, total, 0, &shared);
    if (first < words && end == words)
        *found = next + count;

#if GPU_SHAPE
    /* Neighbouring work-items take neighbouring bits, so that their writes are neighbours too. */
    local uint starts[TILE_ROWS];
    uint tile_first = tile.number * TILE_ROWS, bit = get_local_id(0) % 32;
    for (uint word = first; word < end; next += popcount(marks[word++]))
        starts[word - tile_first] = next;
    barrier(CLK_LOCAL_MEM_FENCE);
    end = min(tile_first + TILE_ROWS, words);
    for (uint word = tile_first + get_local_id(0) / 32; word < end; word += GROUP_SIZE / 32)
        if (marks[word] >> bit & 1)
            rows[starts[word - tile_first] + popcount(marks[word] & ((1U << bit) - 1))] =
                word * 32 + bit;
#else
    for (uint word = first; word < end; word++)
        for (uint bits = marks[word]; bits; bits &= bits - 1)
            rows[next++] = word * 32 + popcount(~bits & (bits - 1));
#endif
}
