/* Philox4x32-10 (Salmon et al., 2011): 128 random bits for each counter under a 64-bit seed. */

static inline uint4 philox(uint4 counter, ulong seed)
{
    uint2 key = (uint2)((uint)seed, (uint)(seed >> 32));
#pragma unroll
    for (int step = 0; step < 10; step++) {
        ulong first = (ulong)0xD2511F53U * counter.x;
        ulong second = (ulong)0xCD9E8D57U * counter.z;
        counter = (uint4)((uint)(second >> 32) ^ counter.y ^ key.x, (uint)second,
                          (uint)(first >> 32) ^ counter.w ^ key.y, (uint)first);
        key += (uint2)(0x9E3779B9U, 0xBB67AE85U);
    }
    return counter;
}
