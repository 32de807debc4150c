/* The passes of ops/project.c over a column that no expression changes. */
#include "lib/element.cl"
#include "lib/tile.cl"

/* Gathers those of the selected rows that are among the `rows` from `first`. */
kernel void gather_within(ulong count, global const uint *selection, ulong first, ulong rows,
                          global const void *column, uint size, global void *gathered)
{
    EACH_OWN_ROW(i, count)
    {
        size_t row = selection[i] - first;
        if (row < rows)
            element_set_bits(gathered, size, i, element_bits(column, size, row));
    }
}

kernel void hide_blanks(ulong rows, global const uint *codes, global const uchar *present,
                        global uchar *still_present)
{
    EACH_OWN_ROW(row, rows)
    {
        still_present[row] = codes[row] != 0 && (!present || present[row]);
    }
}
