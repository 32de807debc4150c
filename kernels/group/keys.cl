/* Passes over key columns of any type: marking where runs start, and numbering distinct keys. */
#include "lib/element.cl"
#include "lib/tile.cl"

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

static inline ulong key_ordinal(global const void *keys, uint type, size_t row)
{
    return scalar_ordinal(element_load(keys, type, row), type, false);
}

/* Sets the marks of the rows that start a run. With `adds`, marks that are already set stay. */
kernel void mark_heads(ulong rows, global const void *keys, uint type, global const void *last_key,
                       global uchar *marks, uint adds, global const ulong *constants)
{
    EACH_OWN_ROW(row, rows)
    {
        ulong key = element_load(keys, type, row);
        ulong previous = row        ? element_load(keys, type, row - 1)
                         : last_key ? element_load(last_key, type, 0)
                                    : key;
#ifdef SAME_KEY
        bool same = SAME_KEY(constants, previous, key);
#else
        bool same = scalar_ordinal(previous, type, false) == scalar_ordinal(key, type, false);
#endif
        marks[row] = !same || (adds && marks[row]);
    }
}

/*
 * Gives each row's slot one more digit: the key's distance from `lowest`, or its entry in `ranks`.
 */
kernel void append_digit(ulong rows, global const void *keys, uint type, ulong lowest,
                         global const uint *ranks, global uint *slots, uint radix, uint is_first)
{
    EACH_OWN_ROW(row, rows)
    {
        ulong key = element_load(keys, type, row);
        uint digit = ranks ? ranks[key] : key - lowest;
        slots[row] = is_first ? digit : slots[row] * radix + digit;
    }
}

/*
 * A set of ordinals, with open addressing. Its `capacity` places, a power of two, start as VACANT.
 * The ordinal that equals VACANT is never stored: its place is `capacity`.
 */
#define VACANT ULONG_MAX
#define GAVE_UP UINT_MAX

static inline uint scramble(ulong bits)
{
    bits = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15UL;
    return (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9UL >> 32;
}

/* Gives up once the set holds more than `most`, and never otherwise. */
static inline uint set_add(global ulong *set, uint capacity, global uint *size, uint most,
                           ulong ordinal, uint place)
{
    for (; ordinal != VACANT; place = (place + 1) & (capacity - 1)) {
        if (atomic_add(size, 0) > most)
            return GAVE_UP;
        ulong found = atom_cmpxchg(set + place, VACANT, ordinal);
        if (found == VACANT)
            atomic_inc(size);
        if (found == VACANT || found == ordinal)
            return place;
    }
    return capacity;
}

/*
 * Adds keys to a set, and notes their places. A first launch, without `places`, takes a sample of
 * the rows. The second has a copy of that set, where it finds every common key without an atomic.
 */
kernel void collect_keys(ulong count, global const void *keys, uint type, uint rows,
                         global ulong *set, uint capacity, global uint *size, uint most,
                         global const ulong *sampled, global uint *places)
{
    EACH_OWN_ROW(i, count)
    {
        ulong ordinal = key_ordinal(keys, type, places ? i : mul_hi(scramble(i), rows));
        uint place = scramble(ordinal) & (capacity - 1);
        while (places && sampled[place] != ordinal && sampled[place] != VACANT)
            place = (place + 1) & (capacity - 1);
        if (!places || sampled[place] == VACANT)
            place = set_add(set, capacity, size, most, ordinal, place);
        if (place == GAVE_UP)
            return;
        if (places)
            places[i] = place;
    }
}
