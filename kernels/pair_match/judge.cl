/* What follows each round of a contest, and its last. */
#include "lib/reduce.cl"
#include "pair_match/contest.cl"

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

/*
 * judge() makes the best entries leaders, unless some were lost. It raises the bar, and empties the
 * slots, which follow the leaders in `ranks`.
 */
#if GPU_SHAPE

DEFINE_SCAN(ranks, uint, JOIN_ADD)
DEFINE_REDUCE(ranks, uint)

/* The lowest of the best `wanted` ranks, by halving; but no lower than the bar. */
static inline ulong find_cut(const struct match_contest *contest, global const ulong *ranks,
                             uint count, local uint *scratch)
{
    ulong low = contest->bar, high = contest->entries ? ULONG_MAX : low;
    while (low < high) {
        ulong middle = high - (high - low) / 2;
        uint reaching = 0;
        for (uint n = (uint)get_local_id(0); n < count; n += GROUP_SIZE)
            reaching += ranks[n] >= middle;
        bool is_enough = ranks_reduce(reaching, scratch) >= contest->wanted;
        barrier(CLK_LOCAL_MEM_FENCE);
        low = is_enough ? middle : low;
        high = is_enough ? high : middle - 1;
    }
    return low;
}

static inline void judge(struct match_contest *contest, global ulong *ranks, local uint *scratch)
{
    bool has_lost = contest->entries > contest->room;
    uint count = contest->wanted + min(contest->entries, contest->room), kept = 0;
    ulong cut = find_cut(contest, ranks, count, scratch);
    for (uint first = 0; first < count; first += GROUP_SIZE) {
        uint n = first + (uint)get_local_id(0), more;
        ulong rank = n < count ? ranks[n] : 0;
        if (n < count)
            ranks[n] = 0;
        bool stays = has_lost ? n < contest->leaders : rank >= cut;
        uint place = kept + ranks_scan(stays, 0, &more, scratch);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (stays)
            ranks[place] = rank;
        kept += more;
    }
    contest->leaders = kept;
    contest->bar = cut - has_lost; /* a round that is run again must admit the cut itself */
}

#else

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

static inline void judge(struct match_contest *contest, global ulong *ranks, local uint *scratch)
{
    global ulong *slots = ranks + contest->wanted;
    uint filled = min(contest->entries, contest->room);
    if (contest->entries > contest->room) {
        keep_best(slots, 0, contest->wanted, slots, filled);
        contest->bar = max(contest->bar, slots[0] - 1);
    } else {
        contest->leaders = keep_best(ranks, contest->leaders, contest->wanted, slots, filled);
        if (contest->leaders == contest->wanted)
            contest->bar = max(contest->bar, ranks[0]);
    }
    for (uint n = 0; n < filled; n++)
        slots[n] = 0;
}

#endif

/* A work-group takes a row. */
kernel void judge_round(global ulong *found, uint end_column)
{
    local uint scratch[SCAN_SCRATCH];
    global struct match_contest *stored = contest_of(found, (uint)get_group_id(0));
    struct match_contest contest = *stored;
    judge(&contest, found + contest.first, scratch);
    if (get_local_id(0) == 0) {
        atom_max(found, ((ulong)contest.entries * WHOLE_ROOM + contest.room - 1) / contest.room);
        if (contest.entries <= contest.room)
            contest.next_column = end_column;
        contest.entries = 0;
        *stored = contest;
    }
}

/* Puts each row's leaders together in `list`, best first. `found` begins with the list's length. */
kernel void list_leaders(ROWS, global ulong *found, global ulong *list)
{
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        global struct match_contest *contest = contest_of(found, row);
        global ulong *leaders = found + contest->first;
        uint start = contest->listed_at = (uint)atom_add(found, (ulong)contest->leaders);
#if GPU_SHAPE /* the CPU's judge leaves a heap already */
        for (uint at = contest->leaders / 2; at > 0; at--)
            sift_down(leaders, contest->leaders, at - 1, leaders[at - 1]);
#endif
        for (uint left = contest->leaders; left > 0; left--) {
            list[start + left - 1] = leaders[0];
            sift_down(leaders, left - 1, 0, leaders[left - 1]);
        }
    }
}
