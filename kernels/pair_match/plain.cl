/* A popcount for each pair: for small searches, and on a CPU for histograms and very few rows. */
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
    for (uint j = first; j < end && limit >= 0; j++) {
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

/* A bit for each of `count` codes by each, where it matches a later one. A launch's rows are words.
 */
kernel void match_square(ROWS, global const uint *codes, uint count, uint most, global uint *square)
{
    for (uint word = OWN_FIRST; word < OWN_END; word += GROUP_SIZE) {
        uint i = word % count, left = word / count * 32, matches = 0;
        for (uint j = max(left, i + 1); j < min(left + 32, count); j++)
            matches |= (uint)(code_distance(code_at(codes, i), code_at(codes, j)) <= most)
                       << j % 32;
        square[i * ((count + 31) / 32) + left / 32] = matches;
    }
}

#if !GPU_SHAPE
kernel void match_plain(TILES)
{
    local struct sink_scratch scratch;
    struct sink sink = sink_open(query, found, &scratch);
    struct tile tile = own_tile(&sink.query, first_tile, tile_columns);
    a = code_at(a, sink.query.first_row);
    b = code_at(b, sink.query.first_column);
    for (uint i = tile.first_row; i < tile.end_row; i++)
        compare_row(&sink, a, b, i, tile.first_column, tile.end_column);
    sink_close(&sink, &scratch);
}
#endif
