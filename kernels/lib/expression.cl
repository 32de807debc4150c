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

/*
 * Each operation on floats is rounded correctly, and on its own. Left to itself, NVIDIA's compiler
 * fuses products with sums and approximates a float32 quotient, even one written with doubles.
 */
#if PTX_ARCH
#define DEFINE_ROUNDED(T, name, symbol, instruction, registers)                \
    static inline T T##_##name(T a, T b)                                       \
    {                                                                          \
        __asm__(instruction " %0, %0, %1;" : "+" registers(a) : registers(b)); \
        return a;                                                              \
    }
#else
#define DEFINE_ROUNDED(T, name, symbol, instruction, registers) \
    static inline T T##_##name(T a, T b)                        \
    {                                                           \
        return (double)a symbol b;                              \
    }
#endif

DEFINE_ROUNDED(float, add, +, "add.rn.f32", "f")
DEFINE_ROUNDED(float, subtract, -, "sub.rn.f32", "f")
DEFINE_ROUNDED(float, multiply, *, "mul.rn.f32", "f")
DEFINE_ROUNDED(float, divide, /, "div.rn.f32", "f")
DEFINE_ROUNDED(double, add, +, "add.rn.f64", "d")
DEFINE_ROUNDED(double, subtract, -, "sub.rn.f64", "d")
DEFINE_ROUNDED(double, multiply, *, "mul.rn.f64", "d")
DEFINE_ROUNDED(double, divide, /, "div.rn.f64", "d")

#define DEFINE_FLOATING(T)                                \
    static inline T T##_negate(T a)                       \
    {                                                     \
        return -a;                                        \
    }                                                     \
    static inline T T##_abs(T a)                          \
    {                                                     \
        return fabs(a);                                   \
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
