/*
 * Every algorithm hands the matches that it finds to a sink, which keeps what the query's goal
 * needs in `found`: see shared/pair_match.h.
 */
#include "lib/reduce.cl"
#include "pair_match/contest.cl"
#include "pair_match/sieve.cl"

DEFINE_SCAN(matches, ulong, JOIN_ADD)
DEFINE_REDUCE(matches, ulong)

struct sink_scratch {
    ulong sums[SCAN_SCRATCH];
    uint bins[BITS + 2];
};

struct sink {
    struct match_query query;
    global ulong *found;
    local uint *bins;
    ulong count;   /* matches that `found` has yet to hear of */
    bool counting; /* the count is all that is wanted, or the list is full */
};

/* The whole work-group calls this, and sink_close. */
static inline struct sink sink_open(global const struct match_query *query, global ulong *found,
                                    local struct sink_scratch *scratch)
{
    clear_counts(scratch->bins, query->goal == GOAL_HISTOGRAM ? query->most + 1 : 0);
    return (struct sink){*query, found + query->first_found, scratch->bins, 0,
                         query->goal == GOAL_COUNT};
}

static inline void sink_close(struct sink *sink, local struct sink_scratch *scratch)
{
    ulong count = matches_reduce(sink->count, scratch->sums);
    if (count && get_local_id(0) == 0)
        atom_add(sink->found, count);
    uint bins = sink->query.goal == GOAL_HISTOGRAM ? sink->query.most + 1 : 0;
    for (uint distance = (uint)get_local_id(0); distance < bins; distance += GROUP_SIZE) {
        if (sink->bins[distance])
            atom_add(&sink->found[distance], (ulong)sink->bins[distance]);
    }
}

/* Among the same codes a pair is taken once, except that each needs its own nearest. */
static inline bool query_is_triangle(const struct match_query *query)
{
    return query->same && query->goal != GOAL_NEAREST;
}

static inline bool sink_wants(const struct sink *sink, uint i, uint j)
{
    return query_is_triangle(&sink->query) ? j > i : !sink->query.same || j != i;
}

/* The largest distance that can still matter to row i among the columns from j on. */
static inline int sink_limit(const struct sink *sink, uint i, uint j)
{
    if (sink->query.goal == GOAL_CONTESTS)
        return contest_limit(contest_of(sink->found, i), sink->query.first_column, j);
    ulong best = sink->query.goal == GOAL_NEAREST ? peek_long(&sink->found[i]) : 0;
    return best ? (int)(~best >> 32) - ((uint)~best < j) : (int)sink->query.most;
}

/* Halves the path on the way. A node only ever moves to a lower parent, so races do no harm. */
static inline uint find_root(global uint *forest, uint node)
{
    for (uint drop; (drop = peek(&forest[node])) != 0; node -= drop) {
        uint further = peek(&forest[node - drop]);
        if (further == 0)
            return node - drop;
        atomic_max(&forest[node], drop += further);
    }
    return node;
}

static inline void link_nodes(global uint *forest, uint a, uint b)
{
    do {
        a = find_root(forest, a);
        b = find_root(forest, b);
    } while (a != b && atomic_cmpxchg(&forest[max(a, b)], 0, max(a, b) - min(a, b)) != 0);
}

static inline void tally_nodes(global struct match_tally *tallies, uint a, uint b)
{
    atomic_add(&tallies[a].neighbours, tallies[b].copies);
    atomic_add(&tallies[b].neighbours, tallies[a].copies);
}

static inline void list_pair(struct sink *sink, uint i, uint j, uint distance)
{
    ulong slot = atom_inc(sink->found);
    sink->counting = slot >= sink->query.capacity;
    if (!sink->counting)
        sink->found[1 + slot] =
            (ulong)i << sink->query.row_shift | (ulong)j << sink->query.column_shift | distance;
}

/* Whether the pairs that pass the sieve need only be counted. */
static inline bool sink_is_blind(const struct sink *sink)
{
    return SIEVE_IS_EXACT && sink->counting;
}

static inline void sink_take(struct sink *sink, uint i, uint j, uint distance)
{
    uint column_node = j + (sink->query.same ? 0 : sink->query.rows);
    if (sink->counting)
        sink->count++;
    else if (sink->query.goal == GOAL_HISTOGRAM)
        count_one(&sink->bins[distance]);
    else if (sink->query.goal == GOAL_PAIRS)
        list_pair(sink, i, j, distance);
    else if (sink->query.goal == GOAL_GROUPS)
        link_nodes((global uint *)sink->found, i, column_node);
    else if (sink->query.goal == GOAL_DEGREES)
        tally_nodes((global struct match_tally *)sink->found, i, column_node);
    else if (sink->query.goal == GOAL_CONTESTS)
        contest_enter(sink->found, i, sink->query.first_column + j, distance);
    else
        atom_max(&sink->found[i], rank_of(distance, j));
}
