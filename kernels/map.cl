/* A new value for each row, of any type. A group takes GROUP_SIZE * ITEMS rows. */
#include "lib/element.cl"
#include "lib/tile.cl"

kernel void widen_rows(global const uint *restrict rows, ulong count, ulong first,
                       global long *restrict wide)
{
    EACH_OWN_ROW(i, count)
    {
        wide[i] = first + rows[i];
    }
}

kernel void convert(global const void *restrict column, uint from, uint to, ulong count,
                    global void *restrict converted)
{
    EACH_OWN_ROW(i, count)
    {
        element_store(converted, to, i, scalar_convert(element_load(column, from, i), from, to));
    }
}

kernel void scale(global const long *restrict column, long factor, ulong count,
                  global long *restrict scaled)
{
    EACH_OWN_ROW(i, count)
    {
        scaled[i] = column[i] * factor;
    }
}
