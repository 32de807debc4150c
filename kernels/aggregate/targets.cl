/* Which entry of a table a row goes to. */
#include "aggregate/scales.cl"
#include "lib/mix.cl"

/* In place of an entry. */
#define SKIPPED 0xFFFFFFFEU
#define NO_ROOM 0xFFFFFFFFU

/*
 * Finds a key's slot, or gives it one. Its words are not 0, and end the entry. A slot is claimed a
 * word at a time, and any key that shares the words so far may complete it, so nobody ever waits.
 */
static inline uint hash_find(global ulong *table, uint width, struct hashing hashing,
                             const ulong *key, uint words, bool *is_new,
                             global struct faults *faults)
{
    ulong hash = hashing.seed;
    for (uint word = 0; word < words; word++)
        hash = mix_bits(hash ^ key[word]);
    uint slot = (hash >> 32) * hashing.slots >> 32;
    for (uint tried = 1;; tried++) {
        global ulong *held = table + ((size_t)slot + 1) * width - words;
        bool matches = true;
        for (uint word = 0; word < words; word++) {
            if (!matches)
                continue;
            ulong seen = peek_past(held + word);
            if (seen == 0)
                seen = atom_cmpxchg(held + word, 0, key[word]);
            *is_new = seen == 0;
            matches = seen == 0 || seen == key[word];
        }
        if (matches)
            return slot;
        if (tried % 16 == 0 && peek(&faults->is_full))
            return NO_ROOM;
        if (tried == hashing.patience) {
            atomic_or(&faults->is_full, 1);
            return NO_ROOM;
        }
        slot = slot + 1 < hashing.slots ? slot + 1 : 0;
    }
}

/* The group, if this is the first time that it meets the value. */
static inline uint distinct_target(struct value value, uint type, uint group, global ulong *set,
                                   struct hashing hashing, global struct faults *faults)
{
    ulong ordinal = scalar_ordinal(value.bits, type, false);
    ulong key[2] = {2 * (group + 1UL) + ordinal % 2, ordinal | 1}; /* no word may be 0 */
    bool is_new = false;
    if (value.present && hash_find(set, 2, hashing, key, 2, &is_new, faults) == NO_ROOM)
        return NO_ROOM;
    return is_new ? group : SKIPPED;
}

/* One of the group's buckets, if the value is within its bracket. */
static inline uint bucket_target(struct value value, uint type, uint group, global ulong *brackets,
                                 uint bucket_bits)
{
    struct bracket bracket = ((global const struct bracket *)brackets)[group];
    ulong rank = rank_of(value.bits, type);
    if (!value.present || bracket.place == BRACKET_CLOSED || rank < bracket.low ||
        rank > bracket.high)
        return SKIPPED;
    return group << bucket_bits | bucket_of(rank, bracket.low, bracket.high, bucket_bits);
}
