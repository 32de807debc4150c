/* The numbers that most text holds, read eight digits at a time. number.h reads all the others. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    SHORT_NUMBER_BYTES = 17, /* at most */
    SHORT_NUMBER_REACH = 24, /* the bytes that must be readable from a text's start */
};

/* Its value is digits / 10^decimals, with at most 15 digits. */
struct short_number {
    bool negative;
    unsigned decimals;
    uint64_t digits;
};

static const uint32_t short_number_scales[] = {1,      10,      100,      1000,     10000,
                                               100000, 1000000, 10000000, 100000000};

/* Eight bytes, in which a digit has become its value. */
static inline uint64_t short_number_load(const char *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return word ^ UINT64_C(0x3030303030303030);
}

static inline unsigned short_number_count_digits(uint64_t word)
{
    uint64_t others = (word | (word + UINT64_C(0x7676767676767676))) & UINT64_C(0x8080808080808080);
    return others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
}

/* The value of a word's first 1 to 8 digits: neighbours are joined in twos, fours and eights. */
static inline uint64_t short_number_join(uint64_t word, unsigned count)
{
    word <<= 64 - 8 * count;
    word = (word * (10 << 8 | 1)) >> 8 & UINT64_C(0x00FF00FF00FF00FF);
    word = (word * (100 << 16 | 1)) >> 16 & UINT64_C(0x0000FFFF0000FFFF);
    return (word * (UINT64_C(10000) << 32 | 1)) >> 32;
}

/*
 * Reads all of `text` as [-] digits [point digits], where no digit may follow it. False for
 * anything else or too long, and for what says more than its value: 007 and -0.
 */
static inline bool short_number_scan(const char *text, size_t length, char point,
                                     struct short_number *number)
{
    bool negative = text[0] == '-';
    const char *at = text + negative, *end = text + length;
    uint64_t word = short_number_load(at);
    unsigned count = short_number_count_digits(word);
    if (count == 0 || ((at[0] == '0') & (count > 1)))
        return false;
    *number = (struct short_number){.negative = negative, .digits = short_number_join(word, count)};
    at += count;
    if (at == end)
        return !(negative & (number->digits == 0));

    bool has_point = *at == point;
    word = short_number_load(at + has_point);
    unsigned more = short_number_count_digits(word);
    if (more == 0 || count + more > 15 || at + has_point + more != end)
        return false;
    number->digits = number->digits * short_number_scales[more] + short_number_join(word, more);
    number->decimals = has_point ? more : 0;
    return true;
}

/* Both numbers are exact as doubles, so their quotient is rounded once. */
static inline double short_number_as_double(struct short_number number)
{
    static const double signs[] = {1, -1};
    return (double)(int64_t)number.digits / short_number_scales[number.decimals] *
           signs[number.negative];
}

static inline int64_t short_number_as_integer(struct short_number number)
{
    return (int64_t)number.digits * (1 - 2 * (int64_t)number.negative);
}
