/* Codes, and the rows of a launch. */
#include "lib/counts.cl"
#include "lib/peek.cl"
#include "shared/pair_match.h"

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define BITS (32 * WORDS)

/* PoCL spells popcount out in shifts and masks, where its compiler would use the instruction. */
#if REAL_CPU && !GPU_SHAPE
#undef popcount
#define popcount(bits) __builtin_popcountl(bits)
#endif

/* The widest piece of a code that is read at once. */
#if WORDS == 1
typedef uint chunk;
#define chunk_weight(bits) popcount(bits)
#elif WORDS == 2 || !GPU_SHAPE
typedef ulong chunk;
#define chunk_weight(bits) (uint) popcount(bits)
#else
typedef ulong2 chunk;
#define chunk_weight(bits) ((uint)popcount((bits).x) + (uint)popcount((bits).y))
#endif
#define CHUNKS (WORDS * 4 / (uint)sizeof(chunk))

static inline global const uint *code_at(global const uint *codes, uint row)
{
    return codes + (ulong)row * WORDS;
}

static inline chunk code_chunk(global const uint *code, uint index)
{
    return ((global const chunk *)code)[index];
}

static inline uint code_distance(global const uint *a, global const uint *b)
{
    uint differing = 0, either = 0;
    for (uint i = 0; i < CHUNKS; i++) {
        differing += chunk_weight(code_chunk(a, i) ^ code_chunk(b, i));
        either += TANIMOTO ? chunk_weight(code_chunk(a, i) | code_chunk(b, i)) : 0;
    }
    if (!TANIMOTO)
        return differing;
    return either ? (uint)(((ulong)differing * FARTHEST + either - 1) / either) : FARTHEST;
}

static inline uint code_weight(global const uint *code)
{
    uint weight = 0;
    for (uint i = 0; i < CHUNKS; i++)
        weight += chunk_weight(code_chunk(code, i));
    return weight;
}

static inline void code_copy(global uint *codes, uint row, global const uint *code)
{
    for (uint i = 0; i < CHUNKS; i++)
        ((global chunk *)codes)[(ulong)row * CHUNKS + i] = code_chunk(code, i);
}

static inline uint lowest_bit(uint bits)
{
    return (uint)popcount(~bits & (bits - 1));
}

/* Stirs a word into a hash, whose top bits are the best. */
static inline uint hash_word(uint hash, uint word)
{
    hash = (hash ^ word) * 0x9E3779B1U;
    return (hash ^ hash >> 15) * 0x85EBCA6BU;
}

/*
 * The first arguments of a kernel that launch_rows runs: rows `first` to `end`, of which each
 * work-group takes `span`. A work-item steps from OWN_FIRST to OWN_END by GROUP_SIZE.
 */
#define ROWS uint first, uint end, uint span
#define OWN_FIRST (first + (uint)get_group_id(0) * span + (uint)get_local_id(0))
#define OWN_END min(end, first + ((uint)get_group_id(0) + 1) * span)

/* Makes codes of rows that are narrower, and `bytes` long. */
kernel void pad_codes(ROWS, global const uchar *rows, uint bytes, global uint *codes)
{
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        global const uchar *given = rows + (ulong)row * bytes;
        for (uint word = 0; word < WORDS; word++) {
            uint bits = 0;
            for (uint byte = 4 * word; byte < min(4 * word + 4, bytes); byte++)
                bits |= (uint)given[byte] << byte % 4 * 8;
            codes[(ulong)row * WORDS + word] = bits;
        }
    }
}

/* Copies the codes that `picks` names, if they are among the `count` from `start` on. */
kernel void pick_codes(ROWS, global const uint *picks, global const uint *codes, uint start,
                       uint count, global uint *picked)
{
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        if (picks[row] - start < count)
            code_copy(picked, row, code_at(codes, picks[row] - start));
    }
}

/* Codes for rates.c: random where the masks of their first word, and of the others, have ones. */
kernel void make_samples(ROWS, uint first_mask, uint other_mask, global uint *codes)
{
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        for (uint word = 0; word < WORDS; word++) {
            uint bits = hash_word(hash_word(1, row), word);
            codes[(ulong)row * WORDS + word] =
                (bits ^ bits >> 16) & (word ? other_mask : first_mask);
        }
    }
}
