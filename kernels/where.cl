/*
 * Applies a user's condition to rows. The host defines GROUP_SIZE, the function `where`, its
 * CONSTANT_COUNT, and EACH_COLUMN(X), which is X(name, type, used) for each of its variables. A
 * column that is not used may be null. VECTOR rows of the widest used column make 16 bytes.
 */
#include "lib/reduce.cl"

DEFINE_SCAN(matches, uint, JOIN_ADD)
DEFINE_REDUCE(matches, uint)

#define PARAMETER(name, type, used) , global const type *restrict name
#define AT_ROW(name, type, used) , used ? name[row] : 0

#define COLUMNS global const ulong *restrict constants EACH_COLUMN(PARAMETER)
#define ROW_MATCHES (where(constants EACH_COLUMN(AT_ROW)) != 0)

#if GPU_SHAPE

#define LOADS 4
#define TILE (GROUP_SIZE * LOADS * VECTOR)

#define PASTE(a, b) a##b
#define VECTOR_OF(type, width) PASTE(type, width)
#define LOAD_VECTORS(name, type, used)                                          \
    union {                                                                     \
        VECTOR_OF(type, VECTOR) vectors[LOADS];                                 \
        type rows[LOADS * VECTOR];                                              \
    } name##_own;                                                               \
    SCAN_UNROLL for (uint i = 0; i < LOADS * used; i++) name##_own.vectors[i] = \
        ((global const VECTOR_OF(type, VECTOR) *)(name + first))[i * GROUP_SIZE + item];
#define OWN(name, type, used) , used ? name##_own.rows[i] : 0

/* On NVIDIA a ballot counts for the whole warp at once, and only its first lane reports. */
#if WARP_PTX
#define TALLY(match) popcount(warp_ballot(match, 0))
#define REPORTS (warp_lane() == 0)
#else
#define TALLY(match) (match)
#define REPORTS true
#endif

/* Each group counts its share of the rows from `first`, a multiple of VECTOR, to `end`. */
kernel void count_rows(ulong first, ulong end, global uint *counts, COLUMNS)
{
    local uint scratch[SCAN_SCRATCH];
    uint item = get_local_id(0), tally = 0;
    for (first += get_group_id(0) * TILE; first + TILE <= end; first += get_num_groups(0) * TILE) {
        EACH_COLUMN(LOAD_VECTORS)
#pragma unroll
        for (uint i = 0; i < LOADS * VECTOR; i++)
            tally += TALLY(where(constants EACH_COLUMN(OWN)) != 0);
    }
    uint count = REPORTS ? tally : 0;
    for (ulong row = first + item; row < end; row += GROUP_SIZE)
        count += ROW_MATCHES;
    count = matches_reduce(count, scratch);
    if (item == 0)
        counts[get_group_id(0)] = count;
}

#else

kernel void count_rows(ulong first, ulong end, global uint *counts, COLUMNS)
{
    ulong share = (end - first + get_num_groups(0) - 1) / get_num_groups(0);
    first += get_group_id(0) * share;
    end = min(end, first + share);
    ulong count = 0;
    for (ulong row = first; row < end; row++)
        count += ROW_MATCHES;
    counts[get_group_id(0)] = count;
}

#endif

#include "lib/mark_rows.cl"

/*
 * A group for each small job counts its matches, and lists its rows with the matching ones first.
 */
kernel void partition_jobs(global const uint *starts, global uint *counts, global uint *rows,
                           COLUMNS)
{
    local uint scratch[SCAN_SCRATCH];
    uint job = get_group_id(0), start = starts[job], end = starts[job + 1];
    uint share = (end - start + GROUP_SIZE - 1) / GROUP_SIZE;
    uint first = min(end, start + (uint)get_local_id(0) * share), last = min(end, first + share);
    constants += job * CONSTANT_COUNT;

    uint count = 0, total;
    for (uint row = first; row < last; row++)
        count += ROW_MATCHES;
    uint before = matches_scan(count, 0, &total, scratch);
    if (get_local_id(0) == 0)
        counts[job] = total;
    uint next_match = start + before, next_other = first - before + total;
    for (uint row = first; rows && row < last; row++)
        rows[ROW_MATCHES ? next_match++ : next_other++] = row;
}
