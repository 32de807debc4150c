/* Reads what wins: a name, or a list of names and shapes. */
#include <string.h>

#include "kinds/bingo/bingo.h"

enum {
    CELLS = 25,
    CENTRE = 1 << 12
};

static const struct named_pattern {
    const char *name;
    uint32_t balls, lines, cells;
} named_patterns[] = {
    {"line", .balls = 75, .lines = 1},
    {"two_lines", .balls = 75, .lines = 2},
    {"four_corners", .balls = 75, .cells = 0x1100011},
    {"blackout", .balls = 75, .cells = (1 << CELLS) - 1 - CENTRE},
    {"line", .balls = 90, .lines = 1},
    {"two_lines", .balls = 90, .lines = 2},
    {"full_house", .balls = 90, .lines = 3},
};

static const struct named_pattern *find_named(const struct bingo *bingo, const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(named_patterns); i++) {
        if (named_patterns[i].balls == bingo->balls && strcmp(named_patterns[i].name, name) == 0)
            return &named_patterns[i];
    }
    return NULL;
}

static void add_shape(struct bingo_pattern *pattern, uint32_t cells)
{
    for (uint32_t i = 0; i < pattern->shape_count; i++) {
        if (pattern->shapes[i] == cells)
            return;
    }
    pattern->shapes[pattern->shape_count++] = cells;
}

static void add_named(struct bingo_pattern *pattern, const struct named_pattern *named)
{
    if (named->cells)
        add_shape(pattern, named->cells);
    else if (pattern->lines == 0 || named->lines < pattern->lines)
        pattern->lines = named->lines;
}

static bool refuse_pattern(const struct bingo *bingo, struct error *error)
{
    if (bingo->balls == 90)
        return error_invalid(error, "pattern",
                             "with 90 balls, pattern must be line, two_lines or full_house");
    return error_invalid(error, "pattern",
                         "with 75 balls, pattern must be line, two_lines, four_corners, blackout, "
                         "or a list of shapes, each 25 characters of x and .");
}

static bool read_shape(struct bingo_pattern *pattern, unsigned index, const char *text,
                       struct error *error)
{
    if (!text || strlen(text) != CELLS || strspn(text, "x.") != CELLS)
        return error_invalid(error, "pattern",
                             "pattern[%u] must be 25 characters of x and ., row by row, such as "
                             "\"x...x.x.x...x...x.x.x...x\", or else line, two_lines, four_corners "
                             "or blackout",
                             index);
    uint32_t cells = 0;
    for (int cell = 0; cell < CELLS; cell++)
        cells |= (uint32_t)(text[cell] == 'x') << cell;
    cells &= ~(uint32_t)CENTRE;
    if (cells == 0)
        return error_invalid(error, "pattern",
                             "pattern[%u] would win before the first call; put an x in a cell "
                             "other than the free centre",
                             index);
    add_shape(pattern, cells);
    return true;
}

static bool read_list(struct bingo *bingo, const cJSON *list, struct error *error)
{
    unsigned index = 0, shapes = 0;
    for (const cJSON *item = list->child; item; item = item->next, index++) {
        const char *text = cJSON_GetStringValue(item);
        const struct named_pattern *named = find_named(bingo, text);
        if (named)
            add_named(&bingo->pattern, named);
        else if (bingo->balls == 90)
            return refuse_pattern(bingo, error);
        else if (++shapes > BINGO_MAX_SHAPES)
            return error_invalid(error, "pattern", "pattern lists too many shapes; give 1 to %d",
                                 BINGO_MAX_SHAPES);
        else if (!read_shape(&bingo->pattern, index, text, error))
            return false;
    }
    return true;
}

bool bingo_read_pattern(struct bingo *bingo, const cJSON *pattern, struct error *error)
{
    if (cJSON_IsArray(pattern) && pattern->child)
        return read_list(bingo, pattern, error);
    const struct named_pattern *named =
        find_named(bingo, pattern ? cJSON_GetStringValue(pattern) : "line");
    if (!named)
        return refuse_pattern(bingo, error);
    add_named(&bingo->pattern, named);
    return true;
}
