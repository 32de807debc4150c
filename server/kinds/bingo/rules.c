/* The winning shapes, and the order in which balls are called. */
#include <Random123/philox.h>
#include <string.h>

#include "kinds/bingo/bingo.h"

enum {
    CELLS = 25,
    CENTRE = 1 << 12,
    TOP_ROW = 0x1F,
    LEFT_COLUMN = 0x108421,
    FALLING_DIAGONAL = 0x1041041,
    RISING_DIAGONAL = 0x111110,
    CORNERS = 0x1100011,
    WHOLE_CARD = (1 << CELLS) - 1
};

static void add_shape(struct bingo *bingo, uint32_t cells)
{
    bingo->shapes[bingo->shape_count++] = cells & ~(uint32_t)CENTRE;
}

static void add_lines(struct bingo *bingo)
{
    for (int i = 0; i < 5; i++) {
        add_shape(bingo, TOP_ROW << 5 * i);
        add_shape(bingo, LEFT_COLUMN << i);
    }
    add_shape(bingo, FALLING_DIAGONAL);
    add_shape(bingo, RISING_DIAGONAL);
    bingo->lines = true;
}

static bool read_shape(struct bingo *bingo, const char *text, struct error *error)
{
    unsigned index = bingo->shape_count;
    if (!text || strlen(text) != CELLS || strspn(text, "x.") != CELLS)
        return error_invalid(error, "pattern",
                             "pattern[%u] must be 25 characters of x and ., row by row, such as "
                             "\"x...x.x.x...x...x.x.x...x\"",
                             index);
    uint32_t cells = 0;
    for (int cell = 0; cell < CELLS; cell++)
        cells |= (uint32_t)(text[cell] == 'x') << cell;
    add_shape(bingo, cells);
    return bingo->shapes[index] != 0 ||
           error_invalid(error, "pattern",
                         "pattern[%u] would win before the first call; put an x in a cell other "
                         "than the free centre",
                         index);
}

static bool read_shapes(struct bingo *bingo, const cJSON *list, struct error *error)
{
    int count = cJSON_GetArraySize(list);
    if (count < 1 || count > BINGO_MAX_SHAPES)
        return error_invalid(error, "pattern", "pattern lists %d shapes; give 1 to %d", count,
                             BINGO_MAX_SHAPES);
    const cJSON *shape;
    cJSON_ArrayForEach (shape, list) {
        if (!read_shape(bingo, cJSON_GetStringValue(shape), error))
            return false;
    }
    return true;
}

bool bingo_read_pattern(struct bingo *bingo, const cJSON *pattern, struct error *error)
{
    bingo->shape_count = 0;
    if (cJSON_IsArray(pattern))
        return read_shapes(bingo, pattern, error);
    const char *name = pattern ? cJSON_GetStringValue(pattern) : "line";
    if (name && strcmp(name, "line") == 0)
        add_lines(bingo);
    else if (name && strcmp(name, "four_corners") == 0)
        add_shape(bingo, CORNERS);
    else if (name && strcmp(name, "blackout") == 0)
        add_shape(bingo, WHOLE_CARD);
    else
        return error_invalid(error, "pattern",
                             "pattern must be line, four_corners, blackout, or a list of shapes, "
                             "each 25 characters of x and .");
    return true;
}

bool bingo_read_draws(struct bingo *bingo, enum dtype dtype, const void *draws, struct error *error)
{
    memset(bingo->call_of, 0, sizeof bingo->call_of);
    for (unsigned i = 0; i < BINGO_BALLS; i++) {
        uint64_t ball = dtype_load(dtype, draws, i).u - 1;
        if (ball >= BINGO_BALLS)
            return error_invalid(error, "draws", "draws[%u] is no ball; give each of 1 to 75 once",
                                 i);
        if (bingo->call_of[ball])
            return error_invalid(error, "draws", "draws[%u] repeats %u; give each of 1 to 75 once",
                                 i, (unsigned)ball + 1);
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
    for (uint32_t block = 0; block < 5; block++) {
        philox4x32_ctr_t counter = {{block, 1U << 31, 0, 0}};
        philox4x32_ctr_t fraction = philox4x32(counter, key);
        for (uint32_t ball = block * 15; ball < block * 15 + 15; ball++) {
            uint32_t other = take_digit(&fraction, ball + 1);
            bingo->call_of[ball] = bingo->call_of[other];
            bingo->call_of[other] = (uint8_t)(ball + 1);
        }
    }
}
