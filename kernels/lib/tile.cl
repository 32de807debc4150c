/* Moving tiles of GROUP_SIZE * ITEMS rows, where each work-item has ITEMS neighbouring rows. */

#define TILE_ROWS (GROUP_SIZE * ITEMS)
/* On an H100, a quarter or twice as far is slower. */
#define PREFETCH_ROWS (448 * 1024)

/* A loop over a work-item's rows, for kernels where it does not matter which those are. */
#define EACH_OWN_ROW(row, rows)                                                \
    for (size_t step = 0, row = get_group_id(0) * TILE_ROWS + get_local_id(0); \
         step < ITEMS && row < (rows); step++, row += GROUP_SIZE)

/* PoCL 3.1 miscompiles the unrolled form: it keeps vectors of bits across barriers wrongly. */
#ifdef POCL_DEVICE_ADDRESS_BITS
#define EACH_ITEM(i) _Pragma("nounroll") for (uint i = 0; i < ITEMS; i++)
#else
#define EACH_ITEM(i) _Pragma("unroll") for (uint i = 0; i < ITEMS; i++)
#endif

#define PASTE(a, b) a##b
#define FOUR_OF(type) PASTE(type, 4)

/* How many of `most` rows from `first` exist. */
static inline uint tile_rows_from(uint first, uint most, uint rows)
{
    return first < rows ? min(rows - first, most) : 0;
}

static inline bool tile_is_last(uint tile, uint rows)
{
    return tile == (rows - 1) / TILE_ROWS;
}

/* Fills `type items[ITEMS]` from `count` rows, and then with zeros. ITEMS is a multiple of 4. */
#define TILE_LOAD(type, items, rows, count)                                     \
    do {                                                                        \
        if (count == ITEMS) {                                                   \
            _Pragma("unroll") for (uint i = 0; i < ITEMS; i += 4)               \
            {                                                                   \
                FOUR_OF(type) four = *(global const FOUR_OF(type) *)(rows + i); \
                items[i] = four.x, items[i + 1] = four.y;                       \
                items[i + 2] = four.z, items[i + 3] = four.w;                   \
            }                                                                   \
        } else {                                                                \
            EACH_ITEM(i) items[i] = i < count ? (rows)[i] : 0;                  \
        }                                                                       \
    } while (0)

/* Where a row waits in local memory, so that neither whole rows nor items clash over banks. */
static inline uint tile_place(uint row)
{
    return row ^ (row / 16 % 16);
}

/*
 * Asks for a later tile to be brought into the L2 cache. Its group then has its rows, and its
 * total, after a short and even delay, and the groups behind it wait less in their look-back.
 */
static inline void tile_prefetch(global const void *column, uint row_bytes, uint tile, uint rows)
{
#if PTX_ARCH >= 90
    ulong first = (ulong)(tile + PREFETCH_ROWS / TILE_ROWS) * TILE_ROWS;
    global const char *bytes = (global const char *)column + first * row_bytes;
    if (get_local_id(0) == 0 && first + TILE_ROWS <= rows)
        __asm__ volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(bytes),
                         "r"(TILE_ROWS * row_bytes));
#endif
}
