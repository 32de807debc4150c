/*
 * The operations of users' expressions, with NumPy's meaning where OpenCL's differs or is
 * undefined: integers wrap, division floors and gives 0 for a zero divisor, a shift may be by any
 * amount, and NaN spreads through min and max.
 */

/* A word's entry in the table that a slot among the constants points to. */
#define BY_WORD(slot, code) ((long)constants[constants[slot] + (code)])

#define DEFINE_WRAPPING(T)                                  \
    static inline T T##_negate(T a)                         \
    {                                                       \
        return -(ulong)a;                                   \
    }                                                       \
    static inline T T##_abs(T a)                            \
    {                                                       \
        return a > 0 ? a : T##_negate(a);                   \
    }                                                       \
    static inline T T##_add(T a, T b)                       \
    {                                                       \
        return (ulong)a + (ulong)b;                         \
    }                                                       \
    static inline T T##_subtract(T a, T b)                  \
    {                                                       \
        return (ulong)a - (ulong)b;                         \
    }                                                       \
    static inline T T##_multiply(T a, T b)                  \
    {                                                       \
        return (ulong)a * (ulong)b;                         \
    }                                                       \
    static inline T T##_power(T a, ulong b)                 \
    {                                                       \
        T power = 1;                                        \
        for (; b; b /= 2, a = T##_multiply(a, a))           \
            power = b % 2 ? T##_multiply(power, a) : power; \
        return power;                                       \
    }                                                       \
    static inline T T##_shift_left(T a, ulong b)            \
    {                                                       \
        return b < 64 ? (ulong)a << b : 0;                  \
    }

DEFINE_WRAPPING(long)
DEFINE_WRAPPING(ulong)

#define long_round(a) (a)
#define long_floor(a) (a)
#define ulong_round(a) (a)
#define ulong_floor(a) (a)

static inline ulong ulong_round_to(ulong a, long decimals)
{
    if (decimals < -19)
        return 0;
    ulong scale = ulong_power(10, decimals < 0 ? -decimals : 0), rest = a % scale;
    return a - rest + (rest >= scale - rest ? scale : 0);
}

static inline long long_round_to(long a, long decimals)
{
    ulong size = ulong_round_to(long_abs(a), decimals);
    return a < 0 ? -size : size;
}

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

/* These are macros, so that a program pays to compile only those that it calls. */
#define float_round(a) round((float)(a))
#define float_floor(a) floor((float)(a))
#define float_power(a, b) (float)double_power((float)(a), (float)(b))
#define float_round_to(a, b) (float)double_round_to(a, b)
#define double_round(a) round((double)(a))
#define double_floor(a) floor((double)(a))
#define double_sqrt(a) sqrt((double)(a))
#define double_log(a) log((double)(a))
#define double_exp(a) exp((double)(a))
#define double_power(a, b)                              \
    ((b) == 2                ? double_multiply(a, a)    \
     : is_whole_power(a, b)  ? whole_power(a, (int)(b)) \
     : (b) == 0.5 && (a) > 0 ? double_sqrt(a)           \
                             : pow((double)(a), (double)(b)))

static inline bool is_whole_power(double a, double b)
{
    return a != 0 && isfinite(a) && fabs(b) <= 1800 && b == (int)b;
}

/* Of numbers that are each a double and what that leaves out. */
static inline double2 precise_product(double2 a, double2 b)
{
    double high = double_multiply(a.x, b.x);
    double low = fma(a.x, b.y, fma(a.y, b.x, fma(a.x, b.x, -high))), sum = double_add(high, low);
    return (double2)(sum, double_add(double_add(high, -sum), low));
}

/* NVIDIA's pow misses even 10 ** 3. The base is brought near 1, so that no step overflows. */
static inline double whole_power(double a, int b)
{
    int scale;
    double2 square = (double2)(frexp(a, &scale), 0), power = (double2)(1, 0);
    if (fabs(square.x) < M_SQRT1_2) {
        square.x *= 2;
        scale--;
    }
    for (uint left = abs(b); left > 0; left /= 2) {
        if (left % 2)
            power = precise_product(power, square);
        square = precise_product(square, square);
    }
    if (b < 0) {
        double near = double_divide(1, power.x);
        power.x = fma(near, fma(-near, power.y, fma(-near, power.x, 1)), near);
    }
    return ldexp(power.x, scale * b);
}

/* Up to 10^22, the scale is exact. */
static inline double double_round_to(double a, long decimals)
{
    double scale = 1;
    for (ulong left = min(abs(decimals), 308UL); left > 0; left--)
        scale *= 10;
    if (decimals < 0)
        return round(double_divide(a, scale)) * scale;
    double scaled = double_multiply(a, scale);
    return fabs(scaled) < 0x1p52 ? double_divide(round(scaled), scale) : a;
}

/*
 * The calendar repeats every 400 years. Its years start in March here, which puts the leap day last
 * and gives every five months 153 days.
 */
struct civil_date {
    long year;
    uint month, day;
};

static inline struct civil_date civil_date_of(long days)
{
    long cycle = long_quotient(days + 719468, 146097);
    uint of_cycle = days + 719468 - cycle * 146097;
    uint year = (of_cycle - of_cycle / 1460 + of_cycle / 36524 - of_cycle / 146096) / 365;
    uint of_year = of_cycle - (365 * year + year / 4 - year / 100);
    uint month = (5 * of_year + 2) / 153;
    struct civil_date date = {cycle * 400 + year + (month >= 10), (month + 2) % 12 + 1,
                              of_year - (153 * month + 2) / 5 + 1};
    return date;
}

#define year_of_days(days) civil_date_of(days).year
#define month_of_days(days) civil_date_of(days).month
#define day_of_days(days) civil_date_of(days).day
#define weekday_of_days(days) (long_remainder((days) + 3, 7) + 1)
#define hour_of_time(time, per_day) (long_remainder(time, per_day) * 24 / (per_day))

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
