/*
 * A contest finds one row's nearest few columns, its leaders, in rounds over more and more columns.
 * During a round, any algorithm enters the matches that beat the row's bar in its slots. After it,
 * judge_round takes the best of those for leaders, and the last leader sets the next bar.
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
    ulong bar = atom_add(&contest->bar, 0UL);
    if (contest->next_column != round_column)
        return -1;
    return (int)(~bar >> 32) - ((uint)~bar <= round_column + j);
}

static inline void contest_enter(global ulong *found, uint row, uint j, uint distance)
{
    global struct match_contest *contest = contest_of(found, row);
    ulong rank = rank_of(distance, j);
    if (j >= contest->end_column || rank <= atom_add(&contest->bar, 0UL))
        return;
    global ulong *slots = found + contest->first + contest->wanted;
    uint entry = atomic_inc(&contest->entries), slot = entry % contest->room;
    atom_max(&slots[slot], rank);
    if (slot > 0 || entry == 0)
        return;

    /* Any `wanted` entries show a bar, which stems a flood of them. */
    ulong lowest = rank_of(0, 0);
    for (uint n = 0; n < contest->wanted; n++)
        lowest = min(lowest, atom_add(&slots[n], 0UL));
    if (lowest)
        atom_max(&contest->bar, lowest - 1);
}

/* Heaps have their lowest rank first. This one's place `at` is free, and `rank` is added. */
static inline void sift_down(global ulong *heap, uint count, uint at, ulong rank)
{
    for (uint child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && heap[child + 1] < heap[child])
            child++;
        if (rank < heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = rank;
}

/* Offers some ranks to a heap of up to `most`, and returns its count. They may lie in the heap. */
static inline uint keep_best(global ulong *heap, uint count, uint most, global const ulong *ranks,
                             uint offered)
{
    for (uint n = 0; n < offered; n++) {
        ulong rank = ranks[n];
        if (count < most) {
            uint at = count++;
            for (; at > 0 && rank < heap[(at - 1) / 2]; at = (at - 1) / 2)
                heap[at] = heap[(at - 1) / 2];
            heap[at] = rank;
        } else if (rank > heap[0]) {
            sift_down(heap, count, 0, rank);
        }
    }
    return count;
}

kernel void judge_round(ROWS, global ulong *found, uint end_column)
{
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        struct match_contest contest = *contest_of(found, row);
        global ulong *leaders = found + contest.first, *slots = leaders + contest.wanted;
        uint filled = min(contest.entries, contest.room);
        if (contest.entries > contest.room) {
            keep_best(slots, 0, contest.wanted, slots, filled);
            contest.bar = max(contest.bar, slots[0] - 1);
        } else {
            contest.leaders = keep_best(leaders, contest.leaders, contest.wanted, slots, filled);
            if (contest.leaders == contest.wanted)
                contest.bar = max(contest.bar, leaders[0]);
            contest.next_column = end_column;
        }
        for (uint n = 0; n < filled; n++)
            slots[n] = 0;
        atom_max(found, ((ulong)contest.entries * WHOLE_ROOM + contest.room - 1) / contest.room);
        contest.entries = 0;
        *contest_of(found, row) = contest;
    }
}

/* Puts each row's leaders together in `list`, best first. `found` begins with the list's length. */
kernel void list_leaders(ROWS, global ulong *found, global ulong *list)
{
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        global struct match_contest *contest = contest_of(found, row);
        global ulong *leaders = found + contest->first;
        uint start = contest->listed_at = (uint)atom_add(found, (ulong)contest->leaders);
        for (uint left = contest->leaders; left > 0; left--) {
            list[start + left - 1] = leaders[0];
            sift_down(leaders, left - 1, 0, leaders[left - 1]);
        }
    }
}
