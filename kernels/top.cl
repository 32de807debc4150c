/* The passes of ops/top.c, around its sorts. A word is 4 or 8 bytes, as `size` says. */
#include "lib/digit.cl"
#include "lib/element.cl"
#include "lib/tile.cl"

/* Gives each row's word one more digit. `flip` is all ones for a descending key. */
kernel void append_digit(ulong rows, global const void *keys, global const uchar *present,
                         uint type, ulong flip, uint part, ulong low, ulong radix, uint is_first,
                         global void *words, uint size)
{
    EACH_OWN_ROW(row, rows)
    {
        ulong key = element_load(keys, type, row);
        bool has_value = TYPE_FLOAT(type) ? !isnan(as_double(key)) : !present || present[row];
        ulong digit =
            digit_of(scalar_ordinal(key, type, false) ^ flip, has_value, part, low, radix);
        element_set_bits(words, size, row,
                         is_first ? digit : element_bits(words, size, row) * radix + digit);
    }
}

kernel void number_rows(ulong count, global const uint *selection, uint first, uint stride,
                        global uint *numbers)
{
    EACH_OWN_ROW(i, count)
    {
        numbers[i] = first + (selection ? selection[i] : i * stride);
    }
}

/* Marks the rows whose word differs from that `limit` rows back. With `adds`, marks that are set
 * stay. */
kernel void mark_leaders(ulong word_count, ulong rows, global const void *words, uint size,
                         ulong limit, uint adds, global uint *marks)
{
    EACH_OWN_ROW(word, word_count)
    {
        uint bits = adds ? marks[word] : 0;
        for (size_t row = word * 32; row < min(word * 32 + 32, (size_t)rows); row++) {
            bool leads = row < limit ||
                         element_bits(words, size, row) != element_bits(words, size, row - limit);
            bits |= (uint)leads << row % 32;
        }
        marks[word] = bits;
    }
}

/* Marks the rows whose word is no higher than number `place` of the sorted `sample`. */
kernel void mark_contenders(ulong word_count, ulong rows, global const void *words, uint size,
                            global const void *sample, uint place, global uint *marks)
{
    ulong bar = element_bits(sample, size, place);
    EACH_OWN_ROW(word, word_count)
    {
        uint bits = 0;
        for (size_t row = word * 32; row < min(word * 32 + 32, (size_t)rows); row++)
            bits |= (uint)(element_bits(words, size, row) <= bar) << row % 32;
        marks[word] = bits;
    }
}
