/* Counters in local memory. GROUP_SIZE must be defined first. */

#if GROUP_SIZE == 1
#define count_one(counter) (++*(counter))
#else
#define count_one(counter) atomic_inc(counter)
#endif

/* The whole work-group calls this. It ends with a barrier. */
static inline void clear_counts(local uint *counts, uint length)
{
    for (uint i = (uint)get_local_id(0); i < length; i += GROUP_SIZE)
        counts[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}
