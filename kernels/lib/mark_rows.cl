/*
 * The kernel mark_rows sets a bit for each `row` where ROW_MATCHES, which may use the parameters
 * COLUMNS. A work-item writes `share` words. The host's half is in server/ops/selection.h.
 */
#include "lib/warp.cl"

#if WARP_PTX

/* Here `share` is 1. Neighbouring lanes read neighbouring rows, and each keeps one ballot. */
kernel void mark_rows(uint rows, uint share, global uint *restrict marks, COLUMNS)
{
    uint word = get_global_id(0), bits = 0;
#pragma unroll 4
    for (uint lane = 0; lane < WARP_SIZE; lane++) {
        uint row = (word - warp_lane() + lane) * 32 + warp_lane();
        uint votes = warp_ballot(row < rows && ROW_MATCHES, 0);
        bits = lane == warp_lane() ? votes : bits;
    }
    if (word * 32 < rows)
        marks[word] = bits;
}

#else

kernel void mark_rows(uint rows, uint share, global uint *restrict marks, COLUMNS)
{
    ulong first = get_global_id(0) * share * 32, end = min(first + share * 32, (ulong)rows);
    for (; first < end; first += 32) {
        uint bits = 0;
        for (ulong row = first; row < min(first + 32, end); row++)
            bits |= (uint)ROW_MATCHES << row % 32;
        marks[first / 32] = bits;
    }
}

#endif
