/*
 * multi_index. `masks` deals the bits out into pieces, one more than the largest distance, so two
 * codes that match agree on a whole piece. For each piece in turn the codes are sorted into buckets
 * by a hash of it, and compared within those. A pair belongs to the first piece that it agrees on.
 */
#include "pair_match/sink.cl"

#define COMPARED_TOGETHER (WORDS <= 8 ? 8 : 2)

static inline uint bucket_of(global const uint *code, global const uint *mask, uint bucket_bits)
{
    uint hash = 0;
    for (int word = 0; word < WORDS; word++)
        hash = hash_word(hash, code[word] & mask[word]);
    return hash >> (32 - bucket_bits);
}

static inline bool agree(global const uint *a, global const uint *b, global const uint *mask)
{
    chunk differing = 0;
    for (uint i = 0; i < CHUNKS; i++)
        differing |= (code_chunk(a, i) ^ code_chunk(b, i)) & code_chunk(mask, i);
    return chunk_weight(differing) == 0;
}

/* Gives each code its rank within its bucket. */
kernel void rank_codes(ROWS, global const uint *codes, global const uint *masks, uint piece,
                       uint bucket_bits, global struct index_bucket *buckets, global uint *ranks)
{
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        uint bucket = bucket_of(code_at(codes, row), code_at(masks, piece), bucket_bits);
        ranks[row] = atomic_inc(&buckets[bucket].size);
    }
}

/*
 * Buckets need no order, so each row of this launch claims room for a few. `totals`, which follows
 * the last bucket, has the room claimed and the largest size.
 */
kernel void place_buckets(ROWS, global struct index_bucket *buckets, uint bucket_bits)
{
    global struct index_bucket *totals = &buckets[1U << bucket_bits];
    uint stride = GPU_SHAPE ? (1U << bucket_bits) / PLACED_TOGETHER : 1;
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        global struct index_bucket *own = buckets + (GPU_SHAPE ? row : row * PLACED_TOGETHER);
        uint room = 0, largest = 0;
        for (uint i = 0; i < PLACED_TOGETHER; i++) {
            room += own[i * stride].size;
            largest = max(largest, own[i * stride].size);
        }
        if (largest > peek(&totals->size))
            atomic_max(&totals->size, largest);
        uint start = atomic_add(&totals->start, room);
        for (uint i = 0; i < PLACED_TOGETHER; i++) {
            own[i * stride].start = start;
            start += own[i * stride].size;
        }
    }
}

kernel void fill_buckets(ROWS, global const uint *codes, global const uint *masks, uint piece,
                         uint bucket_bits, global const struct index_bucket *buckets,
                         global const uint *ranks, global uint *sorted, global uint *origins)
{
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        uint bucket = bucket_of(code_at(codes, row), code_at(masks, piece), bucket_bits);
        uint place = buckets[bucket].start + ranks[row];
        code_copy(sorted, place, code_at(codes, row));
        origins[place] = row;
    }
}

static inline bool belongs_to(uint piece, global const uint *a, global const uint *b,
                              global const uint *masks)
{
    for (uint earlier = 0; earlier < piece; earlier++) {
        if (agree(a, b, code_at(masks, earlier)))
            return false;
    }
    return agree(a, b, code_at(masks, piece));
}

static inline void take_pair(struct sink *sink, uint i, uint j, uint distance)
{
    bool same = sink->query.same;
    sink_take(sink, same ? min(i, j) : i, same ? max(i, j) : j, distance);
    if (same && sink->query.goal == GOAL_NEAREST)
        sink_take(sink, max(i, j), min(i, j), distance);
}

/* A bit for each of the first `count` codes of `b` that matches. */
static inline uint compare_codes(const struct match_query *query, global const uint *code,
                                 global const uint *b, uint count)
{
    uint matches = 0, widest = query->most - query->least;
#pragma unroll
    for (uint j = 0; j < COMPARED_TOGETHER; j++) {
        if (j < count && code_distance(code, code_at(b, j)) - query->least <= widest)
            matches |= 1U << j;
    }
    return matches;
}

/* Both sides are sorted, so neighbouring work-items read the same bucket of `b`. */
kernel void search_buckets(ROWS, global const struct match_query *query, global ulong *found,
                           global const uint *masks, uint piece, uint bucket_bits,
                           global const uint *restrict a, global const uint *a_origins,
                           global const uint *restrict b, global const uint *b_origins,
                           global const struct index_bucket *buckets)
{
    local struct sink_scratch scratch;
    struct sink sink = sink_open(query, found, &scratch);
    for (uint i = OWN_FIRST; i < OWN_END; i += GROUP_SIZE) {
        global const uint *code = code_at(a, i);
        struct index_bucket bucket = buckets[bucket_of(code, code_at(masks, piece), bucket_bits)];
        uint stop = sink.query.same ? i : bucket.start + bucket.size;
        for (uint next = bucket.start; next < stop; next += COMPARED_TOGETHER) {
            uint matches =
                stop - next >= COMPARED_TOGETHER
                    ? compare_codes(&sink.query, code, code_at(b, next), COMPARED_TOGETHER)
                    : compare_codes(&sink.query, code, code_at(b, next), stop - next);
            for (; matches; matches &= matches - 1) {
                uint j = next + lowest_bit(matches);
                if (belongs_to(piece, code, code_at(b, j), masks))
                    take_pair(&sink, a_origins[i], b_origins[j],
                              code_distance(code, code_at(b, j)));
            }
        }
    }
    sink_close(&sink, &scratch);
}

/*
 * Adds random pairs to `totals`: the pieces that misses agree on, that matches do, the matches, and
 * the pieces on which a third code agrees too.
 */
kernel void sample_pairs(ROWS, global const struct match_query *query, global const uint *a,
                         global const uint *b, global const uint *masks, uint pieces,
                         global uint *totals)
{
    for (uint sample = OWN_FIRST; sample < OWN_END; sample += GROUP_SIZE) {
        uint i = mul_hi(hash_word(hash_word(0, sample), 1), query->rows);
        uint j = mul_hi(hash_word(hash_word(0, sample), 2), query->columns), agreed = 0;
        uint third = mul_hi(hash_word(hash_word(0, sample), 3), query->columns);
        if (query->same && i == j)
            continue;
        for (uint piece = 0; piece < pieces; piece++) {
            if (!agree(code_at(a, i), code_at(b, j), code_at(masks, piece)))
                continue;
            agreed++;
            if (agree(code_at(a, i), code_at(b, third), code_at(masks, piece)))
                atomic_inc(&totals[3]);
        }
        if (agreed == 0)
            continue;
        bool matches = code_distance(code_at(a, i), code_at(b, j)) <= query->most;
        atomic_add(&totals[matches], agreed);
        if (matches)
            atomic_inc(&totals[2]);
    }
}
