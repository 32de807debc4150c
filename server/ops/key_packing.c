#include "ops/key_packing.h"

#define SIGN_BIT (UINT64_C(1) << 63)
#define INFINITY_BITS UINT64_C(0x7FF0000000000000)

static void add_digit(struct key_packing *packing, struct key_digit digit)
{
    uint64_t size;
    if (packing->word_count == 0 ||
        __builtin_mul_overflow(packing->sizes[packing->word_count - 1], digit.radix, &size)) {
        packing->word_count++;
        size = digit.radix;
    }
    digit.word = packing->word_count - 1;
    packing->sizes[digit.word] = size;
    packing->digits[packing->digit_count++] = digit;
}

/* As scalar_ordinal gives it. A float's range is not certain, so all are allowed for. */
static uint64_t ordinal_of_bound(const struct variable *key, bool is_high)
{
    long double bound = is_high ? key->range.high : key->range.low;
    if (dtype_is_float(key->dtype))
        return is_high ? SIGN_BIT + INFINITY_BITS : SIGN_BIT - INFINITY_BITS;
    return dtype_is_signed(key->dtype) ? (uint64_t)(int64_t)bound ^ SIGN_BIT : (uint64_t)bound;
}

void key_packing_add(struct key_packing *packing, const struct variable *key, bool is_descending)
{
    uint64_t low = ordinal_of_bound(key, false), high = ordinal_of_bound(key, true);
    struct key_digit digit = {
        .key = packing->key_count++,
        .is_descending = is_descending,
        .low = is_descending ? ~high : low,
        .radix = high - low + 1 + key->may_be_missing,
    };
    if (high - low >= UINT64_MAX - 1) {
        digit.part = DIGIT_HIGH;
        digit.radix = (UINT64_C(1) << 32) + key->may_be_missing;
        add_digit(packing, digit);
        digit.part = DIGIT_LOW;
        digit.radix = UINT64_C(1) << 32;
    }
    add_digit(packing, digit);
}

uint64_t key_packing_span(const struct key_packing *packing)
{
    return packing->word_count > 1 ? UINT64_MAX : packing->word_count ? packing->sizes[0] : 1;
}

struct device_column key_packing_alloc(struct run *run, const struct key_packing *packing,
                                       size_t word, uint64_t rows)
{
    uint64_t highest = packing->sizes[word] - 1;
    struct device_column column =
        column_alloc(run, NULL, highest > UINT32_MAX ? DTYPE_UINT64 : DTYPE_UINT32, rows);
    column.info.max.u = highest;
    return column;
}
