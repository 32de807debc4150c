/*
 * Text is first taken apart into an integer and a power of ten. Most then become a double by one
 * exact operation; the rest go to strtod, spelled without a decimal mark so that the locale has no
 * say. Printing picks the fewest digits that read back as the same double.
 */
#include "codecs/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "codecs/short_number.h"

#define EXACT_DOUBLE_LIMIT (UINT64_C(1) << 53)

enum {
    EXPONENT_LIMIT = 1000000000,
    DECISIVE_DIGITS = 770, /* no later digit can change a double, except by not being zero */
    SHOWN_BYTES = 40,
};

static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* The value is digits * 10^exponent, and a little more if `inexact`. */
struct decimal {
    bool negative;
    bool is_integer; /* written without a point or an exponent */
    bool inexact;
    uint64_t digits;
    int64_t exponent;
    int64_t dropped;         /* digits that did not fit */
    const char *start, *end; /* of the written digits, with their point */
};

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline const char *take_digits(const char *at, const char *end, struct decimal *decimal)
{
    uint64_t digits = decimal->digits;
    for (; end - at >= 8 && digits < UINT64_MAX / 100000000; at += 8) {
        uint64_t word = short_number_load(at);
        if (short_number_count_digits(word) < 8)
            break;
        digits = digits * 100000000 + short_number_join(word, 8);
    }
    for (; at < end && is_digit(*at); at++) {
        unsigned digit = (unsigned)(*at - '0');
        if (digits < UINT64_MAX / 10 ||
            (digits == UINT64_MAX / 10 && digit <= UINT64_MAX % 10 && !decimal->dropped)) {
            digits = digits * 10 + digit;
        } else {
            decimal->dropped++;
            decimal->inexact |= digit != 0;
        }
    }
    decimal->digits = digits;
    return at;
}

static bool take_exponent(const char *at, const char *end, struct decimal *decimal)
{
    if (*at != 'e' && *at != 'E')
        return false;
    bool negative = ++at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    if (at == end)
        return false;
    int64_t exponent = 0;
    for (; at < end && is_digit(*at); at++)
        exponent = MIN(exponent * 10 + (*at - '0'), EXPONENT_LIMIT);
    decimal->exponent += negative ? -exponent : exponent;
    return at == end;
}

static inline bool take_apart(const char *at, const char *end, char point, struct decimal *decimal)
{
    *decimal = (struct decimal){.negative = at < end && *at == '-'};
    at += at < end && (*at == '-' || *at == '+');
    decimal->start = at;
    at = take_digits(at, end, decimal);
    bool has_digits = at > decimal->start;
    decimal->is_integer = at == end;
    if (at < end && *at == point) {
        const char *fraction = at + 1;
        at = take_digits(fraction, end, decimal);
        decimal->exponent = fraction - at;
        has_digits |= at > fraction;
    }
    decimal->end = at;
    decimal->exponent += decimal->dropped;
    return has_digits && (at == end || take_exponent(at, end, decimal));
}

static double round_by_strtod(const struct decimal *decimal)
{
    char text[DECISIVE_DIGITS + NUMBER_TEXT_SIZE];
    size_t length = 0;
    int64_t exponent = decimal->exponent - decimal->dropped;
    for (const char *at = decimal->start; at < decimal->end; at++) {
        if (!is_digit(*at) || (length == 0 && *at == '0'))
            continue;
        if (length < DECISIVE_DIGITS) {
            text[length++] = *at;
        } else {
            text[length - 1] = (char)MAX(text[length - 1], *at);
            exponent++;
        }
    }
    text[length++] = 'e';
    snprintf(text + length, sizeof text - length, "%lld", (long long)exponent);
    return strtod(text, NULL);
}

/* digits / divisor, to 63 bits or more with the remainder in the lowest, which then rounds once. */
static double round_quotient(uint64_t digits, uint64_t divisor)
{
    int shift = 63 + (int)bit_length(divisor) - (int)bit_length(digits);
    unsigned __int128 scaled = (unsigned __int128)digits << shift;
    uint64_t quotient = (uint64_t)(scaled / divisor);
    return ldexp((double)(quotient | ((unsigned __int128)quotient * divisor != scaled)), -shift);
}

static inline double round_magnitude(const struct decimal *decimal)
{
    int64_t exponent = decimal->exponent;
    if (decimal->digits <= EXACT_DOUBLE_LIMIT && llabs(exponent) <= 22) {
        double digits = (double)(int64_t)decimal->digits;
        return exponent < 0 ? digits / powers_of_ten[-exponent] : digits * powers_of_ten[exponent];
    }
    if (decimal->digits == 0)
        return 0;
    if (!decimal->inexact && exponent <= 0 && exponent >= -19)
        return round_quotient(decimal->digits, (uint64_t)powers_of_ten[-exponent]);
    return round_by_strtod(decimal);
}

static bool make_integer(bool negative, uint64_t magnitude, struct number *number)
{
    number->dtype = negative || magnitude <= INT64_MAX ? DTYPE_INT64 : DTYPE_UINT64;
    number->value.u = negative ? -magnitude : magnitude;
    return !negative || magnitude <= UINT64_C(1) << 63;
}

static bool make_float(const struct decimal *decimal, struct number *number)
{
    double magnitude = round_magnitude(decimal);
    *number = (struct number){DTYPE_FLOAT64, {.f = decimal->negative ? -magnitude : magnitude}};
    return !isinf(magnitude);
}

enum number_status number_scan(const char *text, size_t length, char point, struct number *number)
{
    struct decimal decimal;
    if (!take_apart(text, text + length, point, &decimal))
        return NUMBER_MALFORMED;
    if (decimal.is_integer && !decimal.dropped &&
        make_integer(decimal.negative, decimal.digits, number))
        return NUMBER_OK;
    if (!make_float(&decimal, number))
        return NUMBER_OUT_OF_RANGE;
    return decimal.is_integer ? NUMBER_LONG_INTEGER : NUMBER_OK;
}

static bool make_exact_integer(const struct decimal *decimal, struct number *number)
{
    uint64_t digits = decimal->digits;
    for (int64_t exponent = decimal->exponent; digits && exponent < 0; exponent++, digits /= 10) {
        if (digits % 10)
            return false;
    }
    for (int64_t exponent = decimal->exponent; digits && exponent > 0; exponent--) {
        if (__builtin_mul_overflow(digits, 10, &digits))
            return false;
    }
    return !decimal->inexact && make_integer(decimal->negative, digits, number);
}

bool number_scan_as(const char *text, size_t length, char point, enum dtype dtype,
                    union scalar *value)
{
    struct decimal decimal;
    struct number number;
    return take_apart(text, text + length, point, &decimal) &&
           (dtype_is_float(dtype) ? make_float : make_exact_integer)(&decimal, &number) &&
           number_convert(number, dtype, value);
}

bool number_parse(const char *text, size_t length, struct number *number, struct error *error)
{
    static const char *const faults[] = {
        [NUMBER_MALFORMED] = "is not a number",
        [NUMBER_LONG_INTEGER] = "fits neither int64 nor uint64; add .0 to make it a float",
        [NUMBER_OUT_OF_RANGE] = "is beyond float64, which ends near 1.8e308",
    };
    enum number_status status = number_scan(text, length, '.', number);
    return status == NUMBER_OK ||
           error_set(error, ERROR_INVALID_REQUEST, "%.*s%s %s", (int)MIN(length, SHOWN_BYTES), text,
                     length > SHOWN_BYTES ? "..." : "", faults[status]);
}

bool number_fits_double(struct number number)
{
    if (dtype_is_float(number.dtype))
        return true;
    bool negative = dtype_is_signed(number.dtype) && number.value.i < 0;
    uint64_t magnitude = negative ? -number.value.u : number.value.u;
    return magnitude == 0 || magnitude >> __builtin_ctzll(magnitude) < EXACT_DOUBLE_LIMIT;
}

static bool convert_to_float(struct number number, enum dtype dtype, union scalar *value)
{
    double wide = dtype_is_float(number.dtype)    ? number.value.f
                  : dtype_is_signed(number.dtype) ? (double)number.value.i
                                                  : (double)number.value.u;
    value->f = dtype == DTYPE_FLOAT32 ? (float)wide : wide;
    return !isinf(value->f) || isinf(wide);
}

bool number_convert(struct number number, enum dtype dtype, union scalar *value)
{
    if (dtype_is_float(dtype))
        return convert_to_float(number, dtype, value);
    if (dtype_is_float(number.dtype)) {
        double real = number.value.f;
        if (real != trunc(real) || fabs(real) >= 0x1p64 ||
            !make_integer(real < 0, (uint64_t)fabs(real), &number))
            return false;
    }
    *value = number.value;
    if (dtype_is_signed(number.dtype) && value->i < 0)
        return value->i >= dtype_lowest(dtype).i;
    return value->u <= dtype_highest(dtype).u;
}

static char *put_digits(char *out, uint64_t value)
{
    char reversed[20];
    size_t length = 0;
    do
        reversed[length++] = (char)('0' + value % 10);
    while (value /= 10);
    while (length > 0)
        *out++ = reversed[--length];
    return out;
}

/* Most doubles can be scaled to 15 digits or more exactly, in 128 bits, which is far faster. */
static bool find_digits_by_scaling(double magnitude, struct decimal *decimal)
{
    if (magnitude < 1e-5 || magnitude >= 1e14)
        return magnitude == 0;
    int exponent;
    uint64_t mantissa = (uint64_t)(frexp(magnitude, &exponent) * 0x1p53);
    int shift = 53 - exponent;
    for (int decimals = 14 - (int)floor(log10(magnitude)); decimals <= 19; decimals++) {
        unsigned __int128 scaled = (unsigned __int128)mantissa * (uint64_t)powers_of_ten[decimals];
        unsigned __int128 half = (unsigned __int128)1 << (shift - 1);
        decimal->digits = (uint64_t)((scaled + half - 1 + (scaled >> shift & 1)) >> shift);
        decimal->exponent = -decimals;
        if (round_magnitude(decimal) == magnitude)
            return true;
    }
    return false;
}

static void find_digits(double magnitude, struct decimal *decimal)
{
    *decimal = (struct decimal){0};
    if (find_digits_by_scaling(magnitude, decimal))
        return;
    for (int count = isnormal(magnitude) ? 15 : 1;; count++) {
        char text[2 * NUMBER_TEXT_SIZE];
        int length = snprintf(text, sizeof text, "%.*e", count - 1, magnitude);
        char *fraction = strchr(text, 'e') - (count - 1);
        fraction[-1] = text[0]; /* over the locale's decimal mark */
        take_apart(fraction - 1, text + length, '.', decimal);
        decimal->exponent -= count - 1;
        if (count == 17 || round_magnitude(decimal) == magnitude)
            return;
    }
}

/* As Python's repr: positional from 1e-4 up to 1e16, else with an exponent. */
static char *put_decimal(char *out, struct decimal decimal)
{
    for (; decimal.exponent < 0 && decimal.digits % 10 == 0; decimal.exponent++)
        decimal.digits /= 10;
    char digits[NUMBER_TEXT_SIZE];
    int count = (int)(put_digits(digits, decimal.digits) - digits);
    int whole = count + (int)decimal.exponent;
    if (whole > 16 || whole < -3) {
        while (count > 1 && digits[count - 1] == '0')
            count--;
        return out + sprintf(out, "%c%s%.*se%+03d", digits[0], count > 1 ? "." : "", count - 1,
                             digits + 1, whole - 1);
    }
    for (int place = MIN(whole - 1, 0); place < MAX(count, whole + 1); place++) {
        if (place == whole)
            *out++ = '.';
        *out++ = (char)(place >= 0 && place < count ? digits[place] : '0');
    }
    return out;
}

static char *put_double(char *out, double value)
{
    if (isnan(value))
        return stpcpy(out, "NaN");
    if (signbit(value))
        *out++ = '-';
    if (isinf(value))
        return stpcpy(out, "Infinity");
    struct decimal decimal;
    find_digits(fabs(value), &decimal);
    return put_decimal(out, decimal);
}

size_t number_format(enum dtype dtype, union scalar value, char text[NUMBER_TEXT_SIZE])
{
    char *end;
    if (dtype_is_float(dtype))
        end = put_double(text, value.f);
    else if (dtype_is_signed(dtype) && value.i < 0)
        end = put_digits(stpcpy(text, "-"), -value.u);
    else
        end = put_digits(text, value.u);
    *end = '\0';
    return (size_t)(end - text);
}

double number_widen_half(uint16_t half)
{
    int exponent = half >> 10 & 31, fraction = half & 1023;
    double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(fraction, -24)
                                       : ldexp(fraction + 1024, exponent - 25);
    return half >> 15 ? -magnitude : magnitude;
}
