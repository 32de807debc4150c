/*
 * The operations of users' expressions, with NumPy's meaning where OpenCL's differs or is
 * undefined: integers wrap, division floors and gives 0 for a zero divisor, a shift may be by any
 * amount, and NaN spreads through min and max.
 */

#define DEFINE_WRAPPING(T)                       \
    static inline T T##_negate(T a)              \
    {                                            \
        return -(ulong)a;                        \
    }                                            \
    static inline T T##_abs(T a)                 \
    {                                            \
        return a > 0 ? a : T##_negate(a);        \
    }                                            \
    static inline T T##_add(T a, T b)            \
    {                                            \
        return (ulong)a + (ulong)b;              \
    }                                            \
    static inline T T##_subtract(T a, T b)       \
    {                                            \
        return (ulong)a - (ulong)b;              \
    }                                            \
    static inline T T##_multiply(T a, T b)       \
    {                                            \
        return (ulong)a * (ulong)b;              \
    }                                            \
    static inline T T##_shift_left(T a, ulong b) \
    {                                            \
        return b < 64 ? (ulong)a << b : 0;       \
    }

DEFINE_WRAPPING(long)
DEFINE_WRAPPING(ulong)

static inline long long_shift_right(long a, ulong b)
{
    return a >> (b < 64 ? b : 63);
}

static inline ulong ulong_shift_right(ulong a, ulong b)
{
    return b < 64 ? a >> b : 0;
}

static inline ulong ulong_quotient(ulong a, ulong b)
{
    return b ? a / b : 0;
}

static inline ulong ulong_remainder(ulong a, ulong b)
{
    return b ? a % b : 0;
}

/* Dividing the lowest long by -1 would trap on a CPU. */
static inline long long_quotient(long a, long b)
{
    if (b == 0 || b == -1)
        return long_multiply(a, b);
    long truncated = a / b;
    return truncated - ((a ^ b) < 0 && truncated * b != a);
}

static inline long long_remainder(long a, long b)
{
    if (b == 0 || b == -1)
        return 0;
    long rest = a % b;
    return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

/* Floats divide as doubles, which alone OpenCL must round correctly. */
#define DEFINE_FLOATING(T)                                \
    static inline T T##_negate(T a)                       \
    {                                                     \
        return -a;                                        \
    }                                                     \
    static inline T T##_abs(T a)                          \
    {                                                     \
        return fabs(a);                                   \
    }                                                     \
    static inline T T##_divide(T a, T b)                  \
    {                                                     \
        return (double)a / (double)b;                     \
    }                                                     \
    static inline T T##_min(T a, T b)                     \
    {                                                     \
        return a <= b || a != a ? a : b;                  \
    }                                                     \
    static inline T T##_max(T a, T b)                     \
    {                                                     \
        return a >= b || a != a ? a : b;                  \
    }                                                     \
    static inline T T##_remainder(T a, T b)               \
    {                                                     \
        T rest = fmod(a, b);                              \
        if (rest == 0)                                    \
            return copysign(rest, b);                     \
        return (rest < 0) != (b < 0) ? rest + b : rest;   \
    }                                                     \
    static inline T T##_quotient(T a, T b)                \
    {                                                     \
        if (b == 0)                                       \
            return T##_divide(a, b);                      \
        T rest = fmod(a, b);                              \
        T nearly = T##_divide(a - rest, b);               \
        if (rest != 0 && (rest < 0) != (b < 0))           \
            nearly -= 1;                                  \
        if (nearly == 0)                                  \
            return copysign(nearly, T##_divide(a, b));    \
        T whole = floor(nearly);                          \
        return nearly - whole > 0.5f ? whole + 1 : whole; \
    }

DEFINE_FLOATING(float)
DEFINE_FLOATING(double)

/* A product is rounded before it is added to, as in NumPy, so the compiler must not fuse the two.
 */
#if PTX_ARCH
static inline float float_multiply(float a, float b)
{
    __asm__("mul.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

static inline double double_multiply(double a, double b)
{
    __asm__("mul.rn.f64 %0, %0, %1;" : "+d"(a) : "d"(b));
    return a;
}
#else
#define float_multiply(a, b) ((float)(a) * (float)(b))
#define double_multiply(a, b) ((double)(a) * (double)(b))
#endif

#define float_add(a, b) ((float)(a) + (float)(b))
#define double_add(a, b) ((double)(a) + (double)(b))
#define float_subtract(a, b) ((float)(a) - (float)(b))
#define double_subtract(a, b) ((double)(a) - (double)(b))

/* Each of these compares with 0 as a does with b, exactly. */

static inline int order_long_ulong(long a, ulong b)
{
    return a < 0 || (ulong)a < b ? -1 : (ulong)a > b;
}

static inline double order_long_double(long a, double b)
{
    double rounded = a;
    double lost = rounded < 0x1p63 ? (double)(a - (long)rounded) : -1;
    return rounded != b ? rounded - b : lost;
}

static inline double order_ulong_double(ulong a, double b)
{
    double rounded = a;
    double lost = rounded < 0x1p64 ? (double)(long)(a - (ulong)rounded) : -1;
    return rounded != b ? rounded - b : lost;
}
