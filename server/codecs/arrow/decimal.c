#include "codecs/arrow/decimal.h"

#include <stdlib.h>
#include <string.h>

#include "codecs/number.h"

#define SURE_TO_SURVIVE INT64_C(1000000000000000) /* any 15 digits do */

enum {
    LIMBS = 8
};

struct magnitude {
    uint32_t limbs[LIMBS];
    bool is_negative;
};

static struct magnitude magnitude_of(const struct field *field, const void *value)
{
    struct magnitude number = {.is_negative = ((const int8_t *)value)[field->size - 1] < 0};
    memset(number.limbs, number.is_negative ? 0xFF : 0, sizeof number.limbs);
    memcpy(number.limbs, value, field->size);
    for (uint64_t i = 0, carry = 1; number.is_negative && i < LIMBS; i++, carry >>= 32) {
        carry += ~number.limbs[i];
        number.limbs[i] = (uint32_t)carry;
    }
    return number;
}

static size_t used_limbs(const struct magnitude *number)
{
    size_t count = LIMBS;
    while (count > 0 && number->limbs[count - 1] == 0)
        count--;
    return count;
}

static char take_last_digit(struct magnitude *number)
{
    uint64_t rest = 0;
    for (size_t i = used_limbs(number); i-- > 0; rest %= 10) {
        rest = rest << 32 | number->limbs[i];
        number->limbs[i] = (uint32_t)(rest / 10);
    }
    return (char)('0' + rest);
}

size_t decimal_spell(const struct field *field, const void *value, char text[DECIMAL_TEXT_SIZE])
{
    struct magnitude number = magnitude_of(field, value);
    char *end = text + DECIMAL_TEXT_SIZE - 1, *at = end;
    *end = '\0';
    for (int zeros = used_limbs(&number) > 0 ? -field->decimals : 0; zeros > 0; zeros--)
        *--at = '0';
    for (int place = 0; place <= MAX(field->decimals, 0) || used_limbs(&number) > 0; place++) {
        if (place > 0 && place == field->decimals)
            *--at = '.';
        *--at = take_last_digit(&number);
    }
    if (number.is_negative)
        *--at = '-';
    memmove(text, at, (size_t)(end - at) + 1);
    return (size_t)(end - at);
}

static bool is_short(const struct field *field, const void *value, int64_t *integer)
{
    struct magnitude number = magnitude_of(field, value);
    uint64_t low = number.limbs[0] | (uint64_t)number.limbs[1] << 32;
    *integer = (int64_t)(number.is_negative ? -low : low);
    return used_limbs(&number) <= 2 && low < SURE_TO_SURVIVE;
}

double decimal_nearest(const struct field *field, const void *value)
{
    /* These and a short integer are exact, so their quotient is rounded once. */
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    int64_t integer;
    if (is_short(field, value, &integer) && (size_t)field->decimals < COUNT_OF(powers))
        return (double)integer / powers[field->decimals];
    char text[DECIMAL_TEXT_SIZE];
    decimal_spell(field, value, text);
    return strtod(text, NULL);
}

static void keep_significant_digits(char *text)
{
    char *end = text;
    for (const char *at = text; *at && *at != 'e'; at++) {
        if (*at > '0' || (*at == '0' && end > text))
            *end++ = *at;
    }
    while (end > text && end[-1] == '0')
        end--;
    *end = '\0';
}

bool decimal_survives(const struct field *field, const void *value)
{
    if (is_short(field, value, &(int64_t){0}))
        return true;
    char exact[DECIMAL_TEXT_SIZE], printed[NUMBER_TEXT_SIZE];
    decimal_spell(field, value, exact);
    number_format(DTYPE_FLOAT64, (union scalar){.f = strtod(exact, NULL)}, printed);
    keep_significant_digits(exact);
    keep_significant_digits(printed);
    return strcmp(exact, printed) == 0;
}
