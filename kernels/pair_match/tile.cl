/* all_pairs gives each work-group a tile of rows by columns. */
#include "pair_match/sink.cl"

/* The first arguments of a kernel that all_pairs.c runs. */
#define TILES                                                                    \
    ulong first_tile, uint tile_columns, global const struct match_query *query, \
        global const uint *a, global const uint *b, global ulong *found

struct tile {
    uint first_row, end_row, first_column, end_column;
};

/*
 * Tiles are numbered down each strip of columns in turn. In a triangle, each strip ends at the
 * diagonal, and so has tile_columns / TILE_ROWS tiles more than the one before.
 */
static inline struct tile own_tile(const struct match_query *query, ulong first_tile,
                                   uint tile_columns)
{
    ulong index = first_tile + get_group_id(0), strip, before;
    if (query_is_triangle(query)) {
        ulong growth = tile_columns / TILE_ROWS, squares = index / growth;
        strip = (ulong)sqrt(2.0F * (float)squares) + 1;
        while (strip * (strip + 1) / 2 > squares)
            strip--;
        before = strip * (strip + 1) / 2 * growth;
    } else {
        ulong height = (query->rows + TILE_ROWS - 1) / TILE_ROWS;
        strip = index / height;
        before = strip * height;
    }
    uint row = (uint)(index - before) * TILE_ROWS, column = (uint)strip * tile_columns;
    uint diagonal = query_is_triangle(query) ? row / SHEET_COLUMNS * SHEET_COLUMNS : 0;
    return (struct tile){row, min(row + TILE_ROWS, query->rows), max(column, diagonal),
                         min(column + tile_columns, query->columns)};
}
