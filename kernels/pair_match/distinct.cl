/* Sets equal codes aside for groups and clusters, where they would match each other without end. */
#include "pair_match/code.cl"

/* The row that stands for a code: whichever was first into the hash table. */
static inline uint claim_code(global const uint *codes, uint row, global uint *slots,
                              uint slot_bits)
{
    if (TANIMOTO && code_weight(code_at(codes, row)) == 0)
        return row; /* like no other, not even its equal */
    uint hash = 0;
    for (int word = 0; word < WORDS; word++)
        hash = hash_word(hash, code_at(codes, row)[word]);
    for (uint slot = hash >> (32 - slot_bits);; slot = (slot + 1) & ((1UL << slot_bits) - 1)) {
        uint holder = peek(&slots[slot]);
        if (holder == 0 && (holder = atomic_cmpxchg(&slots[slot], 0, row + 1)) == 0)
            return row;
        if (code_distance(code_at(codes, row), code_at(codes, holder - 1)) == 0)
            return holder - 1;
    }
}

/*
 * Copies one of each code to `distinct`, with its row in `origins`, and lists every other row in
 * `twins`, beside the row that stands for it. `counts` has the lengths of the two.
 */
kernel void find_distinct(ROWS, global const uint *codes, global uint *slots, uint slot_bits,
                          global uint *distinct, global uint *origins, global uint2 *twins,
                          global uint *counts)
{
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE) {
        uint holder = claim_code(codes, row, slots, slot_bits);
        if (holder == row) {
            uint place = atomic_inc(&counts[0]);
            code_copy(distinct, place, code_at(codes, row));
            origins[place] = row;
        } else {
            twins[atomic_inc(&counts[1])] = (uint2)(row, holder);
        }
    }
}
