/*
 * A row with numbers is taken as the header only on two separate signs: that its numbers are labels
 * (years, or a count across the row), and that one of its cells is unlike the column below. Either
 * sign alone leaves it as data, with a doubt.
 */
#include "ingest/csv/first_row.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ingest/csv/cell.h"
#include "ingest/csv/walk.h"

#define COMPARED_BYTES (64 * KIB)

enum {
    FIRST_YEAR = 1900,
    LAST_YEAR = 2100,
    OLDEST_YEAR_BELOW = 1000, /* a column of years may reach further back than a header does */
};

/* What can be said of a cell. A column has the traits that all of its cells share. */
enum trait {
    TRAIT_EMPTY = 1 << 0,
    TRAIT_FILLED = 1 << 1,
    TRAIT_NUMBER = 1 << 2,
    TRAIT_WHOLE = 1 << 3,
    TRAIT_FRACTION = 1 << 4,
    TRAIT_YEAR = 1 << 5,
    TRAIT_SMALL = 1 << 6, /* below any year */
    TRAIT_INDEX = 1 << 7, /* its row's number, from 0 */
    TRAIT_TEXT = 1 << 8,
    TRAIT_LOWER = 1 << 9, /* text, by its first letter */
    TRAIT_UPPER = 1 << 10,
    TRAIT_DIGITS = 1 << 11, /* text with some, as a date has */
    TRAIT_NO_DIGITS = 1 << 12,
    TRAIT_DATED = 1 << 13,       /* text that starts with a digit */
    TRAIT_PLACEHOLDER = 1 << 14, /* text that people put for a missing number */
};

struct compared_column {
    unsigned first, below; /* traits. Below, missing cells count only against TRAIT_FILLED */
    size_t cells_below;    /* that are not missing */
    double value, second_value;
    char text[32];
    bool recurs; /* the first cell's text does */
};

struct comparison {
    struct compared_column *columns;
    size_t width;
};

static bool has(unsigned traits, unsigned wanted)
{
    return (traits & wanted) == wanted;
}

static bool is_placeholder(const struct cell *cell)
{
    static const char *const words[] = {
        "-",       "--",      "?",       ".",       "..",    "\\N",   "None", "n.a.",
        "unknown", "missing", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "–",    "—"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strlen(words[i]) == cell->length &&
            strncasecmp(words[i], cell->text, cell->length) == 0)
            return true;
    }
    return false;
}

static unsigned text_traits(const struct cell *cell)
{
    unsigned char initial = (unsigned char)cell->text[0];
    bool has_digits = false;
    for (size_t i = 0; i < cell->length; i++)
        has_digits |= isdigit((unsigned char)cell->text[i]) != 0;
    return TRAIT_TEXT | (has_digits ? TRAIT_DIGITS : TRAIT_NO_DIGITS) |
           (islower(initial) ? TRAIT_LOWER : 0) | (isupper(initial) ? TRAIT_UPPER : 0) |
           (isdigit(initial) ? TRAIT_DATED : 0) | (is_placeholder(cell) ? TRAIT_PLACEHOLDER : 0);
}

static unsigned number_traits(struct number number, uint64_t index, double *value)
{
    union scalar rounded = {0};
    number_convert(number, DTYPE_FLOAT64, &rounded);
    *value = rounded.f;
    unsigned traits = TRAIT_NUMBER | (*value < OLDEST_YEAR_BELOW ? TRAIT_SMALL : 0);
    if (number.dtype == DTYPE_FLOAT64)
        return traits | TRAIT_FRACTION;
    if (*value >= OLDEST_YEAR_BELOW && *value <= LAST_YEAR)
        traits |= TRAIT_YEAR;
    return traits | TRAIT_WHOLE | (*value == (double)index ? TRAIT_INDEX : 0);
}

/* `value` is NaN for a cell that is no number. A hex code has no traits to compare. */
static unsigned cell_traits(const struct cell *cell, uint64_t index, double *value)
{
    struct cell_number scanned;
    *value = NAN;
    if (cell_is_missing(cell))
        return cell->length == 0 ? TRAIT_EMPTY : 0;
    if (cell_is_hex_code(cell))
        return TRAIT_FILLED;
    if (cell_scan_number(cell, MARK_POINT, &scanned) ||
        cell_scan_number(cell, MARK_COMMA, &scanned))
        return TRAIT_FILLED | number_traits(scanned.number, index, value);
    return TRAIT_FILLED | text_traits(cell);
}

static void compare_cell(struct compared_column *column, const struct cell *cell, uint64_t row)
{
    if (row == 0) {
        column->first = cell_traits(cell, 0, &column->value);
        column->below = ~0U;
        if (cell->length < sizeof column->text)
            memcpy(column->text, cell->text, cell->length);
        return;
    }
    double value;
    unsigned traits = cell_traits(cell, row - 1, &value);
    if (row == 1)
        column->second_value = value;
    if (!has(traits, TRAIT_FILLED)) {
        column->below &= ~(unsigned)(TRAIT_FILLED | TRAIT_INDEX);
        return;
    }
    column->below &= traits;
    column->cells_below++;
    column->recurs |=
        strlen(column->text) == cell->length && memcmp(column->text, cell->text, cell->length) == 0;
}

/* A row that cannot be read ends the comparison, and is reported when the table is. */
static void compare_rows(struct comparison *comparison, const struct spool *text,
                         const struct csv_layout *layout)
{
    struct text_stretch stretch = {.text = text,
                                   .layout = layout,
                                   .from = layout->start,
                                   .until = layout->start.offset + COMPARED_BYTES};
    struct csv_walk walk;
    struct error ignored;
    walk_open(&walk, &stretch, &ignored);
    while (walk_next(&walk)) {
        struct cell cell = cell_trim(walk.cell);
        compare_cell(&comparison->columns[walk.column], &cell, walk.notes.rows - 1);
    }
    walk_close(&walk);
}

/* True if the first cell has some traits, and at least so many cells below all have the others. */
static bool stands_above(const struct compared_column *column, unsigned first, unsigned below,
                         size_t cells)
{
    return has(column->first, first) && column->cells_below >= cells && has(column->below, below);
}

static bool any_stands_above(const struct comparison *comparison, unsigned first, unsigned below,
                             size_t cells)
{
    for (size_t i = 0; i < comparison->width; i++) {
        if (stands_above(&comparison->columns[i], first, below, cells))
            return true;
    }
    return false;
}

/* The first row's numbers, as a series from left to right. */
struct progression {
    size_t count;
    double first, last;
    bool ascends;
    bool has_even_steps, second_row_has_even_steps;
    bool all_years, above_years, above_small, whole_above_fractions;
};

static bool is_same_step(double a, double b, double c)
{
    return fabs((c - b) - (b - a)) <= 1e-9 * fabs(b - a);
}

static struct progression find_series(const struct comparison *comparison)
{
    struct progression series = {.ascends = true,
                                 .has_even_steps = true,
                                 .second_row_has_even_steps = true,
                                 .all_years = true,
                                 .above_years = true,
                                 .above_small = true,
                                 .whole_above_fractions = true};
    const struct compared_column *previous = NULL, *before = NULL;
    for (size_t i = 0; i < comparison->width; i++) {
        const struct compared_column *column = &comparison->columns[i];
        if (!has(column->first, TRAIT_NUMBER))
            continue;
        if (series.count++ == 0)
            series.first = column->value;
        series.last = column->value;
        series.all_years &= has(column->first, TRAIT_YEAR) && column->value >= FIRST_YEAR;
        series.above_years &= stands_above(column, 0, TRAIT_YEAR, 0);
        series.above_small &= stands_above(column, 0, TRAIT_SMALL, 2);
        series.whole_above_fractions &= stands_above(column, TRAIT_WHOLE, TRAIT_FRACTION, 2);
        if (previous)
            series.ascends &= column->value > previous->value;
        if (before) {
            series.has_even_steps &= is_same_step(before->value, previous->value, column->value);
            series.second_row_has_even_steps &=
                is_same_step(before->second_value, previous->second_value, column->second_value);
        }
        before = previous;
        previous = column;
    }
    return series;
}

/* 0,1,2 or 1,2,3. */
static bool is_count(const struct progression *series)
{
    return (series->first == 0 || series->first == 1) && series->has_even_steps &&
           series->last - series->first + 1 == (double)series->count;
}

/* An empty corner above the rows' names, a word above numbers, or a number above words. */
static bool has_misplaced_cell(const struct comparison *comparison, size_t cells)
{
    if (stands_above(&comparison->columns[0], TRAIT_EMPTY, TRAIT_FILLED, cells))
        return true;
    if (any_stands_above(comparison, TRAIT_NUMBER, TRAIT_TEXT, cells))
        return true;
    for (size_t i = 0; i < comparison->width; i++) {
        const struct compared_column *column = &comparison->columns[i];
        if (stands_above(column, TRAIT_TEXT, TRAIT_NUMBER, cells) &&
            !has(column->first, TRAIT_PLACEHOLDER))
            return true;
    }
    return false;
}

/* "city" above Oslo and Rome, "Colour" above red and blue, or "day" above dates. */
static bool has_text_of_another_style(const struct comparison *comparison)
{
    return any_stands_above(comparison, TRAIT_LOWER, TRAIT_UPPER, 2) ||
           any_stands_above(comparison, TRAIT_UPPER, TRAIT_LOWER, 2) ||
           any_stands_above(comparison, TRAIT_NO_DIGITS, TRAIT_DIGITS, 2);
}

static bool is_pandas_header(const struct comparison *comparison, const struct progression *series)
{
    return is_count(series) && series->first == 0 && series->count + 1 == comparison->width &&
           stands_above(&comparison->columns[0], TRAIT_EMPTY, TRAIT_INDEX, 1);
}

static bool are_labels(const struct comparison *comparison, const struct progression *series)
{
    bool are_years = series->all_years && !series->above_years;
    if (are_years && series->count >= 2 && series->has_even_steps &&
        fabs(series->last - series->first) + 1 == (double)series->count)
        return series->above_small || series->count >= 3 || has_text_of_another_style(comparison) ||
               has_misplaced_cell(comparison, 2);
    if (are_years && series->above_small && has_text_of_another_style(comparison))
        return true;
    bool counts = is_count(series) && series->count >= 3;
    return (are_years || counts) && comparison->width > 1 && has_misplaced_cell(comparison, 2);
}

static bool may_be_labels(const struct comparison *comparison, const struct progression *series)
{
    if (has_misplaced_cell(comparison, comparison->width > 1 ? 1 : 2) ||
        has_text_of_another_style(comparison))
        return true;
    if (series->all_years && !series->above_years && (comparison->width > 1 || series->above_small))
        return true;
    if (!series->ascends)
        return false;
    if (series->count >= 3 && series->has_even_steps && !series->second_row_has_even_steps)
        return true;
    /* pandas heads a lone series with 0. A grid of points starts with 0 too, but in a table. */
    bool is_lone_zero = comparison->width == 1 && series->first == 0;
    return series->whole_above_fractions && (series->count >= 2 || is_lone_zero);
}

static enum first_row_verdict judge_numbers(const struct comparison *comparison)
{
    struct progression series = find_series(comparison);
    if (series.count == 0)
        return FIRST_ROW_PLAIN;
    if (is_pandas_header(comparison, &series))
        return FIRST_ROW_PANDAS;
    if (are_labels(comparison, &series))
        return FIRST_ROW_LABELS;
    return may_be_labels(comparison, &series) ? FIRST_ROW_DOUBTFUL : FIRST_ROW_PLAIN;
}

/* A row such as Oslo,- has no numbers only because they are missing. */
static enum first_row_verdict judge_names(const struct comparison *comparison)
{
    if (any_stands_above(comparison, TRAIT_PLACEHOLDER, TRAIT_NUMBER, 1) ||
        any_stands_above(comparison, TRAIT_DATED, TRAIT_DATED, 1))
        return FIRST_ROW_DOUBTFUL;
    /* Or its texts come again below, and not because the whole header does. */
    bool all_recur = true, texts_recur = true, has_texts = false;
    for (size_t i = 0; i < comparison->width; i++) {
        const struct compared_column *column = &comparison->columns[i];
        all_recur &= column->recurs || !has(column->first, TRAIT_FILLED);
        if (stands_above(column, 0, TRAIT_TEXT, 1)) {
            has_texts = true;
            texts_recur &= column->recurs;
        }
    }
    return has_texts && texts_recur && !all_recur ? FIRST_ROW_DOUBTFUL : FIRST_ROW_PLAIN;
}

bool first_row_judge(struct import *import, const struct csv_layout *layout, bool seems_header,
                     enum first_row_verdict *verdict)
{
    *verdict = FIRST_ROW_PLAIN;
    if (layout->one_line || layout->width > IMPORT_MAX_COLUMNS)
        return true;
    struct comparison comparison = {.columns = calloc(layout->width, sizeof *comparison.columns),
                                    .width = layout->width};
    if (!comparison.columns)
        return error_memory(import->error);
    compare_rows(&comparison, &import->text, layout);
    *verdict = seems_header ? judge_names(&comparison) : judge_numbers(&comparison);
    free(comparison.columns);
    return true;
}
