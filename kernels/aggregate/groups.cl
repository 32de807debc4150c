/* From a group table's slots to a list of its groups, and their keys. */
#include "aggregate/scales.cl"
#include "lib/tile.cl"

/* An entry's first cell counts its rows. */
#define COLUMNS global const ulong *table, uint width
#define ROW_MATCHES (table[(size_t)row * width] != 0)
#include "lib/mark_rows.cl"

kernel void read_words(ulong count, global const uint *slots, global const ulong *table, uint width,
                       uint cell, global void *words, uint size)
{
    EACH_OWN_ROW(group, count)
    {
        element_set_bits(words, size, group, table[(size_t)slots[group] * width + cell] - 1);
    }
}

kernel void number_groups(ulong count, global const uint *slots, global uint *numbers)
{
    EACH_OWN_ROW(group, count)
    {
        numbers[slots[group]] = group;
    }
}

/* Without words, each group's is its number. */
static inline ulong digit_at(global const void *words, uint size, ulong stride, ulong radix,
                             size_t group)
{
    return (words ? element_bits(words, size, group) : group) / stride % radix;
}

/* Undoes lib/digit.cl. A key that has two digits has `low_words` too. */
kernel void unpack_key(ulong count, global const void *words, uint size, ulong stride, ulong radix,
                       global const void *low_words, uint low_size, ulong low_stride, ulong low,
                       uint may_be_missing, uint type, global void *keys, global uchar *present)
{
    EACH_OWN_ROW(group, count)
    {
        ulong digit = digit_at(words, size, stride, radix, group);
        bool has_value = !may_be_missing || digit != radix - 1;
        if (low_words)
            digit = digit << 32 | digit_at(low_words, low_size, low_stride, 1UL << 32, group);
        ulong ordinal = low + digit, key = scalar_of_rank(ordinal, type);
        if (TYPE_FLOAT(type) && !(ordinal & SIGN_BIT))
            key = -ordinal;
        element_store(keys, type, group, has_value ? key : scalar_missing(type));
        if (present)
            present[group] = has_value;
    }
}
