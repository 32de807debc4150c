/* SplitMix64's mixer, for hash tables. */
static inline ulong mix_bits(ulong bits)
{
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9UL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBUL;
    return bits ^ bits >> 31;
}
