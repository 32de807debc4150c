/*
 * transform: count each value of the bits that vary, take the Walsh-Hadamard transform of the
 * counts, and add up its products by the weight of their index. transform.c turns those few sums
 * into the histogram.
 */
#include "pair_match/code.cl"

#define PASS_SIZE (1 << TRANSFORM_PASS_BITS)

/* ORs each word of the codes into seen[word], and its complement into seen[WORDS + word]. */
kernel void survey_bits(ROWS, global const uint *codes, global uint *seen)
{
    local uint group_seen[2 * WORDS];
    clear_counts(group_seen, 2 * WORDS);
    for (uint word = 0; word < WORDS; word++) {
        uint ones = 0, zeros = 0;
        for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
            ones |= code_at(codes, row)[word];
            zeros |= ~code_at(codes, row)[word];
        }
        atomic_or(&group_seen[word], ones);
        atomic_or(&group_seen[WORDS + word], zeros);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = (uint)get_local_id(0); i < 2 * WORDS; i += GROUP_SIZE) {
        if (group_seen[i] & ~peek(&seen[i]))
            atomic_or(&seen[i], group_seen[i]);
    }
}

/* A field is a run of varying bits: its word, its lowest bit and its length. The last is empty. */
static inline uint gather_fields(global const uint *code, global const uchar4 *fields)
{
    uint value = 0;
    for (uchar4 field; (field = *fields++).z;)
        value = value << field.z | (code[field.x] >> field.y & ((1U << field.z) - 1));
    return value;
}

/* A table of up to LOCAL_BITS is counted in local memory first, since its entries are crowded. */
kernel void count_values(ROWS, global const uint *codes, global const uchar4 *fields,
                         uint table_bits, global uint *table)
{
    local uint counts[1 << LOCAL_BITS];
    uint local_count = table_bits <= LOCAL_BITS ? 1U << table_bits : 0;
    clear_counts(counts, local_count);
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        uint value = gather_fields(code_at(codes, row), fields);
        if (local_count)
            count_one(&counts[value]);
        else
            atomic_inc(&table[value]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint value = (uint)get_local_id(0); value < local_count; value += GROUP_SIZE) {
        if (counts[value])
            atomic_add(&table[value], counts[value]);
    }
}

/* Transforms along TRANSFORM_PASS_BITS bits from `shift`, less the lowest `done` of them. */
kernel void transform_bits(ROWS, global int *table, uint shift, uint done)
{
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        global int *own =
            table + (row >> shift << (shift + TRANSFORM_PASS_BITS) | (row & ((1U << shift) - 1)));
        int values[PASS_SIZE];
#pragma unroll
        for (uint i = 0; i < PASS_SIZE; i++)
            values[i] = own[i << shift];
#pragma unroll
        for (uint bit = 0; bit < TRANSFORM_PASS_BITS; bit++) {
#pragma unroll
            for (uint i = 0; i < PASS_SIZE; i++) {
                if (bit >= done && i >> bit & 1) {
                    int low = values[i - (1 << bit)], high = values[i];
                    values[i - (1 << bit)] = low + high;
                    values[i] = low - high;
                }
            }
        }
#pragma unroll
        for (uint i = 0; i < PASS_SIZE; i++)
            own[i << shift] = values[i];
    }
}

/*
 * Each row of this launch takes 2^row_bits entries. The sums outgrow 64 bits, so each is kept in
 * two parts: of the products' low halves, and of their signed high halves. They follow table `a`.
 */
kernel void sum_products(ROWS, global int *a, global const int *b, uint table_bits, uint row_bits)
{
    global ulong *totals = (global ulong *)(a + (1U << table_bits));
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        long2 sums[TRANSFORM_MAX_BITS / 2 + 1];
        for (uint weight = 0; weight <= row_bits; weight++)
            sums[weight] = 0;
#pragma unroll 16
        for (uint i = 0; i < 1U << row_bits; i++) {
            uint entry = GPU_SHAPE ? i << (table_bits - row_bits) | row : row << row_bits | i;
            long product = (long)a[entry] * b[entry];
            sums[popcount(i)] += (long2)(product & 0xFFFFFFFF, product >> 32);
        }
        for (uint weight = 0; weight <= row_bits; weight++) {
            atom_add(&totals[2 * (popcount(row) + weight)], (ulong)sums[weight].x);
            atom_add(&totals[2 * (popcount(row) + weight) + 1], (ulong)sums[weight].y);
        }
    }
}
