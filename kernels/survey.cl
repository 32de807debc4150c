/* Finds what the host would note while it stored a column of ELEMENT. See engine/survey.c. */
#include "shared/survey.h"

#if IS_FLOAT
#define WIDEN(element) as_ulong((double)(element))
#define NARROW(scalar) (ELEMENT) as_double(scalar)
#else
#define WIDEN(element) (ulong)(element)
#define NARROW(scalar) (ELEMENT)(scalar)
#endif

/* Comparisons pass NaN over, where min and max might not. */
#define LOWER(a, b) ((b) < (a) ? (b) : (a))
#define HIGHER(a, b) ((b) > (a) ? (b) : (a))

#define IS_THERE(row) (!HAS_PRESENT || present[row])

/* Each group takes `stretch` rows. The row before them is looked at again, for the order. */
kernel void survey_rows(global const ELEMENT *restrict elements,
                        global const uchar *restrict present, ulong rows, uint stretch,
                        ulong lowest, ulong highest, global struct survey *surveys)
{
    ulong first = (ulong)get_group_id(0) * stretch;
    uint item = get_local_id(0), count = min((ulong)stretch, rows - first);
    global const ELEMENT *own = elements + first;
    ELEMENT low = NARROW(highest), high = NARROW(lowest);
    uint missing = 0, descents = 0, row = item;
    if (first + row == 0) {
        missing = own[0] != own[0] || !IS_THERE(0);
        low = missing ? low : own[0];
        high = missing ? high : own[0];
        row += GROUP_SIZE;
    }
#if GPU_SHAPE
#pragma unroll 8
#endif
    for (long at = row; at < count; at += GROUP_SIZE) {
        ELEMENT element = own[at];
        if (!IS_THERE(first + at)) {
            missing++;
            continue;
        }
        descents |= !IS_THERE(first + at - 1);
        low = LOWER(low, element);
        high = HIGHER(high, element);
        missing += element != element;
        descents |= !(own[at - 1] <= element) & (element == element);
    }

#if GROUP_SIZE > 1
    local ELEMENT lows[GROUP_SIZE], highs[GROUP_SIZE];
    local uint2 counts[GROUP_SIZE];
    lows[item] = low;
    highs[item] = high;
    counts[item] = (uint2)(missing, descents);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint other = 1; item == 0 && other < GROUP_SIZE; other++) {
        low = LOWER(low, lows[other]);
        high = HIGHER(high, highs[other]);
        missing += counts[other].x;
        descents |= counts[other].y;
    }
#endif
    if (item == 0)
        surveys[get_group_id(0)] = (struct survey){WIDEN(low), WIDEN(high), missing, descents};
}

#define EACH_IN_STRETCH(row)                                             \
    for (ulong row = (ulong)get_group_id(0) * stretch + get_local_id(0), \
               end = min(rows, (ulong)(get_group_id(0) + 1) * stretch);  \
         row < end; row += GROUP_SIZE)

kernel void mark_words(global const uint *restrict codes, global const uchar *restrict present,
                       ulong rows, uint stretch, global uint *restrict in_use)
{
    EACH_IN_STRETCH(row)
    {
        if (IS_THERE(row))
            in_use[codes[row]] = 1;
    }
}

kernel void renumber_words(global uint *restrict codes, global const uchar *restrict present,
                           ulong rows, uint stretch, global const uint *restrict new_codes)
{
    EACH_IN_STRETCH(row)
    {
        codes[row] = IS_THERE(row) ? new_codes[codes[row]] : 0;
    }
}
