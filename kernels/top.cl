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

kernel void number_rows(ulong count, global const uint *selection, uint first, global uint *numbers)
{
    EACH_OWN_ROW(i, count)
    {
        numbers[i] = first + (selection ? selection[i] : i);
    }
}

/* The leading 32 bits of a row's first word of order, and its word of `per`, if there is one. */
#define RANKING                                                                                 \
    global const void *restrict words, uint size, uint shift, global const void *restrict pers, \
        uint per_size
#define RANK(row) (uint)(element_bits(words, size, row) >> shift)
#define PER(row) (pers ? element_bits(pers, per_size, row) : 0)

/* Whichever row wins a race for a seat, a row holds it, so no atomics are needed. */
kernel void take_seats(ulong count, uint stride, RANKING, uint limit, global uint *seats)
{
    EACH_OWN_ROW(i, count)
    {
        size_t row = i * stride;
        global uint *seat = seats + PER(row) * limit + mul_hi((uint)i * 0x9E3779B1U, limit);
        if (RANK(row) < *seat)
            *seat = RANK(row);
    }
}

kernel void set_bars(ulong count, global const uint *seats, uint limit, global uint *bars)
{
    EACH_OWN_ROW(seat, count)
    {
        atomic_max(bars + seat / limit, seats[seat]);
    }
}

#define COLUMNS RANKING, global const uint *restrict bars
#define ROW_MATCHES (RANK(row) <= bars[PER(row)])
#include "lib/mark_rows.cl"
