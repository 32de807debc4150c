/* The order in which the balls are called, in a job that has only one. */
#include <Random123/philox.h>
#include <string.h>

#include "kinds/bingo/bingo.h"

bool bingo_check_draws(const struct bingo *bingo, const struct input *draws, struct error *error)
{
    const struct column_info *info = &draws->info;
    bool has_length = draws->known >= KNOWN_LENGTH;
    bool is_list = info->width == 0 && (dtype_is_integer(info->dtype) || info->rows == 0);
    if (bingo->has_own_cards && (!is_list || info->rows > bingo->balls))
        return error_invalid(error, "draws", "draws must be the calls so far: up to %u integers",
                             bingo->balls);
    if (!bingo->has_own_cards && (!is_list || (has_length && info->rows != bingo->balls)))
        return error_invalid(error, "draws",
                             "draws must be %u integers: each of 1 to %u once. Only own_cards can "
                             "be played with fewer",
                             bingo->balls, bingo->balls);
    return true;
}

bool bingo_read_draws(struct bingo *bingo, const struct input *draws, const void *rows,
                      struct error *error)
{
    bingo->draw_count = (uint32_t)draws->info.rows;
    memset(bingo->call_of + 1, BINGO_NEVER, bingo->balls);
    for (unsigned i = 0; i < bingo->draw_count; i++) {
        uint64_t ball = dtype_load(draws->info.dtype, rows, i).u;
        if (ball < 1 || ball > bingo->balls)
            return error_invalid(error, "draws", "draws[%u] is no ball; they are 1 to %u", i,
                                 bingo->balls);
        if (bingo->call_of[ball] != BINGO_NEVER)
            return error_invalid(error, "draws", "draws[%u] repeats %u; a ball is called once", i,
                                 (unsigned)ball);
        bingo->call_of[ball] = (uint8_t)(i + 1);
    }
    return true;
}

static uint32_t take_digit(philox4x32_ctr_t *fraction, uint32_t radix)
{
    uint64_t carry = 0;
    for (int i = 0; i < 4; i++) {
        carry += (uint64_t)fraction->v[i] * radix;
        fraction->v[i] = (uint32_t)carry;
        carry >>= 32;
    }
    return (uint32_t)carry;
}

void bingo_shuffle(struct bingo *bingo)
{
    philox4x32_key_t key = {{(uint32_t)bingo->seed, (uint32_t)(bingo->seed >> 32)}};
    uint8_t *calls = bingo->call_of + 1;
    for (uint32_t block = 0; block < bingo->balls / 15; block++) {
        philox4x32_ctr_t counter = {{block, 1U << 31, 0, 0}};
        philox4x32_ctr_t fraction = philox4x32(counter, key);
        for (uint32_t ball = block * 15; ball < block * 15 + 15; ball++) {
            uint32_t other = take_digit(&fraction, ball + 1);
            calls[ball] = calls[other];
            calls[other] = (uint8_t)(ball + 1);
        }
    }
    bingo->draw_count = bingo->balls;
}
