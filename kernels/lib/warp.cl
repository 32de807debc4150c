/*
 * A warp is 32 neighbouring work-items. On NVIDIA they exchange registers; elsewhere each helper
 * goes through local memory, between two barriers. So the whole work-group calls a helper together,
 * and passes `local uint scratch[WARP_SCRATCH]`. GROUP_SIZE must be defined first.
 */

#define WARP_SIZE 32
#define GROUP_WARPS ((GROUP_SIZE + WARP_SIZE - 1) / WARP_SIZE)
#define WARP_PTX (PTX_ARCH >= 70)
#define WARP_SCRATCH (WARP_PTX ? 1 : GROUP_SIZE)

static inline uint warp_lane(void)
{
    return (uint)get_local_id(0) % WARP_SIZE;
}

static inline uint warp_index(void)
{
    return (uint)get_local_id(0) / WARP_SIZE;
}

/* A bit for each lane below the caller's. */
static inline uint warp_lanes_below(void)
{
    return (1U << warp_lane()) - 1;
}

#if WARP_PTX

/* A bit for each lane whose vote is true. */
static inline uint warp_ballot(bool vote, local uint *scratch)
{
    uint votes;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
                     : "=r"(votes)
                     : "r"((uint)vote));
    return votes;
}

/* A bit for each lane that has the caller's value. */
static inline uint warp_match(uint value, local uint *scratch)
{
    uint peers;
    __asm__ volatile("match.any.sync.b32 %0, %1, -1;" : "=r"(peers) : "r"(value));
    return peers;
}

/* The value of the given lane, modulo the warp's size. */
static inline uint warp_shuffle(uint value, uint lane, local uint *scratch)
{
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(lane));
    return value;
}

/* A barrier that orders memory within each warp at least. */
static inline void warp_barrier(void)
{
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
}

#else

static inline uint warp_lanes_with(uint value, uint wanted, local uint *scratch)
{
    scratch[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint lanes = 0;
    for (uint lane = 0; lane < WARP_SIZE; lane++)
        lanes |= (uint)(scratch[warp_index() * WARP_SIZE + lane] == wanted) << lane;
    barrier(CLK_LOCAL_MEM_FENCE);
    return lanes;
}

static inline uint warp_ballot(bool vote, local uint *scratch)
{
    return warp_lanes_with(vote, 1, scratch);
}

static inline uint warp_match(uint value, local uint *scratch)
{
    return warp_lanes_with(value, value, scratch);
}

static inline uint warp_shuffle(uint value, uint lane, local uint *scratch)
{
    scratch[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = scratch[warp_index() * WARP_SIZE + lane % WARP_SIZE];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

static inline void warp_barrier(void)
{
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

#endif
