/*
 * A contest finds one row's nearest few columns, its leaders, in rounds over more and more columns.
 * During a round, any algorithm enters the matches that beat the row's bar in its slots. After it,
 * judge.cl takes the best of those for leaders, and the last leader sets the next bar.
 *
 * Where entries outnumber the slots, each slot keeps its best. That loses some, but shows a bar
 * close to the final one, with which the round is run again.
 */
#include "pair_match/code.cl"

static inline ulong rank_of(uint distance, uint j)
{
    return ~((ulong)distance << 32 | j);
}

static inline global struct match_contest *contest_of(global ulong *found, uint row)
{
    return (global struct match_contest *)(found + 1) + row;
}

/* The largest distance that can enter among the columns from j on, or -1. */
static inline int contest_limit(global struct match_contest *contest, uint round_column, uint j)
{
    ulong bar = peek_long(&contest->bar);
    if (contest->next_column != round_column)
        return -1;
    return (int)(~bar >> 32) - ((uint)~bar <= round_column + j);
}

static inline void contest_enter(global ulong *found, uint row, uint j, uint distance)
{
    global struct match_contest *contest = contest_of(found, row);
    ulong rank = rank_of(distance, j);
    if (j >= contest->end_column || rank <= peek_long(&contest->bar))
        return;
    global ulong *slots = found + contest->first + contest->wanted;
    uint entry = atomic_inc(&contest->entries), slot = entry % contest->room;
    atom_max(&slots[slot], rank);
    if (slot > 0 || entry == 0)
        return;

    /* Any `wanted` entries show a bar, which stems a flood of them. */
    ulong lowest = rank_of(0, 0);
    for (uint n = 0; n < contest->wanted; n++)
        lowest = min(lowest, peek_long(&slots[n]));
    if (lowest)
        atom_max(&contest->bar, lowest - 1);
}
