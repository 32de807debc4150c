/*
 * These read what others may be changing by atomics. OpenCL 1.2 has no atomic load, but a plain one
 * does where it is known to be whole. `peek_past` may give what a ulong was at any earlier time.
 */
#if PTX_ARCH || REAL_CPU
#define peek_in(space, word) (*(volatile space uint *)(word))
#define peek_long(word) (*(volatile global ulong *)(word))
#define peek_past(word) (*(word))
#else
#define peek_in(space, word) atomic_or(word, 0)
#define peek_long(word) atom_add(word, 0UL)
#define peek_past(word) peek_long(word)
#endif

#define peek(word) peek_in(global, word)
