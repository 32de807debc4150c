/* A popcount for each pair: for batches, and on a CPU for histograms and for very few rows. */
#include "pair_match/tile.cl"

static inline void count_distances_to(local uint *bins, global const uint *code,
                                      global const uint *b, uint first, uint end)
{
    for (uint j = first; j < end; j++)
        count_one(&bins[code_distance(code, code_at(b, j))]);
}

static inline void compare_row(struct sink *sink, global const uint *a, global const uint *b,
                               uint i, uint first, uint end)
{
    int least = (int)sink->query.least, limit = sink_limit(sink, i, first);
    first = query_is_triangle(&sink->query) ? max(first, i + 1) : first;
    if (sink->query.goal == GOAL_HISTOGRAM) {
        count_distances_to(sink->bins, code_at(a, i), b, first, end);
        return;
    }
    for (uint j = first; j < end; j++) {
        int distance = (int)code_distance(code_at(a, i), code_at(b, j));
        if (distance > limit || distance < least || (sink->query.same && j == i))
            continue;
        sink_take(sink, i, j, (uint)distance);
        if (sink->query.goal == GOAL_NEAREST)
            limit = distance - 1;
    }
}

/* A work-group for each job. */
kernel void match_batch(global const struct match_query *queries, global const uint *codes,
                        global ulong *found)
{
    local struct sink_scratch scratch;
    struct sink sink = sink_open(&queries[get_group_id(0)], found, &scratch);
    global const uint *a = code_at(codes, sink.query.first_row);
    global const uint *b = code_at(codes, sink.query.first_column);
    for (uint i = (uint)get_local_id(0); i < sink.query.rows; i += GROUP_SIZE)
        compare_row(&sink, a, b, i, 0, sink.query.columns);
    sink_close(&sink, &scratch);
}

#if !GPU_SHAPE
kernel void match_plain(TILES)
{
    local struct sink_scratch scratch;
    struct sink sink = sink_open(query, found, &scratch);
    struct tile tile = own_tile(&sink.query, first_tile, tile_columns);
    for (uint i = tile.first_row; i < tile.end_row; i++)
        compare_row(&sink, a, b, i, tile.first_column, tile.end_column);
    sink_close(&sink, &scratch);
}
#endif
