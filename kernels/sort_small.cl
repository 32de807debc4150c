/* Sorts a small job in each group: a key's place is the number of keys that go before it. */
#include "lib/element.cl"

kernel void sort_jobs(global const uint *starts, global const void *keys, uint type,
                      uint descending, global const void *values, uint value_size,
                      global void *sorted_keys, global void *sorted_values)
{
    local ulong ordinals[MAX_ROWS];
    uint start = starts[get_group_id(0)], rows = starts[get_group_id(0) + 1] - start;
    for (uint i = get_local_id(0); i < rows; i += get_local_size(0))
        ordinals[i] = scalar_ordinal(element_load(keys, type, start + i), type, descending);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = get_local_id(0); i < rows; i += get_local_size(0)) {
        ulong own = ordinals[i];
        uint place = start, size = TYPE_SIZE(type);
        for (uint other = 0; other < rows; other++)
            place += other < i ? ordinals[other] <= own : ordinals[other] < own;
        element_set_bits(sorted_keys, size, place, element_bits(keys, size, start + i));
        if (value_size)
            element_set_bits(sorted_values, value_size, place,
                             element_bits(values, value_size, start + i));
    }
}
