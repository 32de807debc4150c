/* What a CPU's compiler needs to be told. Include it before any function. */

#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define REAL_CPU 1
#else
#define REAL_CPU 0
#endif

/* On PoCL 3.1, a helper that stays out of line may not see a local array it was given. */
#if REAL_CPU
#undef inline
#define inline __attribute__((always_inline)) inline
#endif
