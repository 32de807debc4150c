#include "ingest/csv/tally.h"

#include <math.h>
#include <string.h>

#define MISSING_NUMBERS "a missing number should be empty, NA, NaN or null"

enum {
    PLAINLY_TEXT = 1000 /* this many cells that are no numbers, and a majority, end the counting */
};

void tally_start(struct tally *tally, const struct import_options *options)
{
    *tally = (struct tally){
        .all_hex = true, .timestamp.dtype = DTYPE_TIMESTAMP, .date_order = options->dates};
    tally->readings[MARK_POINT].possible = options->decimal != ',';
    tally->readings[MARK_COMMA].possible = options->decimal != '.';
}

static bool may_be_numeric(const struct tally *tally)
{
    return tally->readings[MARK_POINT].possible || tally->readings[MARK_COMMA].possible;
}

static void add_hex(struct tally *tally, const struct cell *cell)
{
    tally->all_hex =
        cell_is_hex_code(cell) && (tally->hex_digits == 0 || tally->hex_digits == cell->length);
    tally->hex_digits = cell->length;
    for (size_t i = 0; i < cell->length && !tally->has_hex_letter; i++)
        tally->has_hex_letter = cell->text[i] > '9';
}

static inline void add_to_reading(struct reading *reading, const struct cell_number *scanned,
                                  const struct cell *cell, uint64_t line)
{
    struct number number = scanned->number;
    if (scanned->separator && !reading->separator) {
        reading->separator = scanned->separator;
        example_note(&reading->grouped, cell, line);
    }
    if (scanned->rounded) {
        example_note(&reading->too_long, cell, line);
    } else if (number.dtype == DTYPE_FLOAT64) {
        reading->has_floats = true;
    } else {
        reading->needs_uint64 |= number.dtype == DTYPE_UINT64;
        reading->has_negatives |= number.dtype == DTYPE_INT64 && number.value.i < 0;
        if (cell->length > 15 && !number_fits_double(number))
            example_note(&reading->unroundable, cell, line);
    }
}

/* Scans the cell with each mark that is still possible, and rules out those that fail. */
static inline bool add_number(struct tally *tally, const struct cell *cell, uint64_t line,
                              struct cell_number scanned[MARK_COUNT])
{
    struct reading *point = &tally->readings[MARK_POINT], *comma = &tally->readings[MARK_COMMA];
    point->possible = point->possible && cell_scan_number(cell, MARK_POINT, &scanned[MARK_POINT]);
    if (point->possible)
        add_to_reading(point, &scanned[MARK_POINT], cell, line);
    if (!comma->possible)
        return point->possible;
    const struct cell_number *by_point = &scanned[MARK_POINT];
    if (point->possible && by_point->number.dtype != DTYPE_FLOAT64 && !by_point->separator) {
        scanned[MARK_COMMA] = *by_point;
    } else {
        comma->possible = cell_scan_number(cell, MARK_COMMA, &scanned[MARK_COMMA]);
        if (point->possible && comma->possible &&
            by_point->number.dtype != scanned[MARK_COMMA].number.dtype)
            example_note(&tally->ambiguous, cell, line);
    }
    if (comma->possible)
        add_to_reading(comma, &scanned[MARK_COMMA], cell, line);
    return may_be_numeric(tally);
}

static void add_misfit(struct tally *tally, const struct cell *cell, uint64_t line)
{
    bool is_number = cell_is_number(cell);
    tally->counts.numbers += is_number;
    tally->counts.others += !is_number;
    tally->is_plainly_text = tally->counts.others > MAX(PLAINLY_TEXT, tally->counts.numbers);
    example_note(is_number ? &tally->misfit : &tally->other, cell, line);
}

bool tally_add(struct tally *tally, const struct cell *cell, uint64_t line, struct guess guess,
               union scalar *value)
{
    if (tally->is_plainly_text)
        return false;
    if (cell_is_missing(cell)) {
        tally->counts.missing++;
        value->f = NAN;
        return guess.dtype == DTYPE_FLOAT64;
    }
    if (tally->all_hex)
        add_hex(tally, cell);
    struct cell_number scanned[MARK_COUNT];
    if (!add_number(tally, cell, line, scanned)) {
        add_misfit(tally, cell, line);
        return false;
    }
    tally->counts.numbers++;
    enum mark mark = tally->readings[MARK_POINT].possible ? MARK_POINT : MARK_COMMA;
    spelling_add(&tally->spelling, cell, scanned[mark].number.dtype == DTYPE_FLOAT64, line);
    if (cell->text[0] <= '0' && cell_has_leading_zero(cell))
        example_note(&tally->leading_zero, cell, line);
    if (!tally->readings[guess.mark].possible || guess.dtype == DTYPE_TEXT)
        return false;
    const struct number *number = &scanned[guess.mark].number;
    *value = number->value;
    return number->dtype == guess.dtype ||
           (!dtype_is_float(number->dtype) && number_convert(*number, guess.dtype, value));
}

enum date_order tally_guess_date_order(const struct tally *tally)
{
    return tally->date_order ? tally->date_order : DATE_DAY_FIRST;
}

bool tally_check_dates(const struct tally *tally, const char *name, struct error *error)
{
    const struct example *example = &tally->ambiguous_date;
    if (tally->date_order || !example->line)
        return true;
    if (saved_date_may_lack_century(example->text, strlen(example->text)))
        return error_at(error, ERROR_BAD_FILE, "dates",
                        AT_EXAMPLE
                        ", and no cell tells whether the year comes first; if so, write "
                        "it with four digits, and otherwise add ?dates=dmy or ?dates=mdy",
                        EXAMPLE(name, *example));
    return error_at(error, ERROR_BAD_FILE, "dates",
                    AT_EXAMPLE ", and no cell tells whether the day or the month comes first; add "
                               "?dates=dmy or ?dates=mdy",
                    EXAMPLE(name, *example));
}

void tally_add_moment(struct tally *tally, const struct cell *cell, uint64_t line, enum dtype dtype)
{
    bool has_two_readings =
        !tally->date_order && saved_date_may_lack_century(cell->text, cell->length);
    if (!tally->date_order && !has_two_readings)
        tally->date_order = saved_date_find_order(cell->text, cell->length, &has_two_readings);
    if (has_two_readings)
        example_note(&tally->ambiguous_date, cell, line);

    struct moment moment;
    if (dtype != DTYPE_TIMESTAMP ||
        !saved_date_parse(cell->text, cell->length, tally_guess_date_order(tally), &moment))
        return;
    /* One that differs from the first in having a zone is refused when it is converted. */
    (void)moment_widen_type(&tally->timestamp, moment, !tally->has_moments);
    tally->has_moments = true;
}

void tally_clear_counts(struct tally *tally)
{
    tally->counts = (struct tally_counts){0};
    tally->spelling.counts.hex_codes = tally->spelling.counts.zeros = 0;
}

bool tally_may_absorb(const struct tally *tally, const struct tally *next)
{
    size_t from = sizeof tally->counts, to = offsetof(struct tally, spelling.counts);
    if (memcmp((const char *)tally + from, (const char *)next + from, to - from) != 0)
        return false;
    uint64_t others = tally->counts.others + next->counts.others;
    if (next->counts.others > 0 && others > MAX(PLAINLY_TEXT, tally->counts.numbers))
        return false;
    return spelling_may_absorb(&tally->spelling, &next->spelling);
}

void tally_absorb(struct tally *tally, const struct tally *next)
{
    tally->counts.missing += next->counts.missing;
    tally->counts.numbers += next->counts.numbers;
    tally->counts.others += next->counts.others;
    spelling_absorb(&tally->spelling, &next->spelling);
}

void tally_give_evidence(const struct tally *tally, struct mark_evidence *evidence)
{
    for (enum mark mark = 0; mark < MARK_COUNT; mark++) {
        const struct reading *reading = &tally->readings[mark];
        evidence->proven[mark] |= reading->possible && reading->has_floats &&
                                  !tally->readings[!mark].possible && !tally->leading_zero.line;
    }
}

/* Both marks fit every cell, and give different values: 1,234 or 1.234. */
static bool is_ambiguous(const struct tally *tally)
{
    return tally->ambiguous.line && tally->readings[MARK_POINT].possible &&
           tally->readings[MARK_COMMA].possible;
}

static enum mark choose_mark(const struct tally *tally, const struct mark_evidence *evidence)
{
    const struct reading *point = &tally->readings[MARK_POINT],
                         *comma = &tally->readings[MARK_COMMA];
    if (point->possible != comma->possible)
        return point->possible ? MARK_POINT : MARK_COMMA;
    if (!point->possible)
        return comma->has_floats && !point->has_floats ? MARK_COMMA : MARK_POINT;
    return evidence->proven[MARK_COMMA] && !evidence->proven[MARK_POINT] ? MARK_COMMA : MARK_POINT;
}

/* The integer, if any, that keeps the column from every numeric type. */
static const struct example *find_rounded(const struct tally *tally, const struct reading *reading)
{
    bool needs_float = reading->has_floats || tally->counts.missing ||
                       (reading->needs_uint64 && reading->has_negatives);
    if (reading->too_long.line)
        return &reading->too_long;
    return needs_float && reading->unroundable.line ? &reading->unroundable : NULL;
}

/* Without decimals, 192.168.100.200 and 555 123 456 are more likely names than numbers. */
static bool has_doubtful_groups(const struct reading *reading, const struct mark_evidence *evidence)
{
    return (reading->separator == '.' || reading->separator == ' ') && !reading->has_floats &&
           !evidence->given;
}

static bool holds_hex_codes(const struct tally *tally)
{
    return tally->all_hex && tally->has_hex_letter;
}

struct guess tally_guess(const struct tally *tally, const struct mark_evidence *evidence)
{
    struct guess guess = {.dtype = DTYPE_TEXT, .mark = choose_mark(tally, evidence)};
    const struct reading *reading = &tally->readings[guess.mark];
    if (!reading->possible || holds_hex_codes(tally) || tally->leading_zero.line ||
        find_rounded(tally, reading) || has_doubtful_groups(reading, evidence))
        return guess;
    if (reading->has_floats || tally->counts.missing ||
        (reading->needs_uint64 && reading->has_negatives))
        guess.dtype = DTYPE_FLOAT64;
    else
        guess.dtype = reading->needs_uint64 ? DTYPE_UINT64 : DTYPE_INT64;
    return guess;
}

/* $5, 5 € or 5%. */
static bool has_unit(const struct example *example)
{
    static const char units[] = "$%€£¥ ";
    struct cell cell = {.text = example->text + strspn(example->text, units)};
    cell.length = strlen(cell.text);
    while (cell.length > 0 && strchr(units, cell.text[cell.length - 1]))
        cell.length--;
    return cell.length < strlen(example->text) && cell_is_number(&cell);
}

static const char *mend_for_other(const struct tally *tally, const struct tally_context *context)
{
    if (tally->counts.others > 1 || tally->other.line != context->first_row_line)
        return MISSING_NUMBERS;
    if (context->has_header)
        return "if that line holds units or more of the header, remove it; " MISSING_NUMBERS;
    return "if that line is the header, add header=true";
}

static void explain_text(const struct tally *tally, const struct tally_context *context,
                         const struct reading *reading, const char *name, struct import *import)
{
    const struct example *rounded = find_rounded(tally, reading);
    bool with_unit = has_unit(&tally->other);
    if (holds_hex_codes(tally) || (tally->counts.others > tally->counts.numbers && !with_unit))
        return;
    if (with_unit)
        import_warn(import, AT_EXAMPLE ", so it is text; for numbers, save it without the unit",
                    EXAMPLE(name, tally->other));
    else if (tally->counts.others)
        import_warn(import, AT_EXAMPLE ", which is no number, so it is text; %s",
                    EXAMPLE(name, tally->other), mend_for_other(tally, context));
    else if (!reading->possible)
        import_warn(import, AT_EXAMPLE ", with another decimal mark than expected, so it is text",
                    EXAMPLE(name, tally->misfit));
    else if (tally->leading_zero.line || rounded)
        import_warn(import, AT_EXAMPLE ", %s, so it is text; dtype.%.100s=%s makes it numbers",
                    EXAMPLE(name, rounded ? *rounded : tally->leading_zero),
                    rounded ? "which a numeric type would round" : "with a leading zero", name,
                    rounded || reading->has_floats || tally->counts.missing ? "float64" : "int64");
    else
        import_warn(import, AT_EXAMPLE ", and is text; if those are thousands, add decimal=%s",
                    EXAMPLE(name, reading->grouped), reading->separator == '.' ? "comma" : "point");
}

/*
 * Other columns can settle what 1,234 means. 1.234 is taken as it stands, unless they have decimal
 * commas: then it may as well be a thousand and more.
 */
static bool explain_ambiguity(const struct tally *tally, const struct mark_evidence *evidence,
                              char delimiter, const char *name, struct import *import)
{
    bool point = evidence->proven[MARK_POINT], comma = evidence->proven[MARK_COMMA];
    bool has_commas = tally->readings[MARK_POINT].separator == ',';
    bool has_points = tally->readings[MARK_COMMA].separator == '.';
    if ((has_commas && (point == comma || has_points)) || (has_points && comma))
        return error_at(import->error, ERROR_BAD_FILE, "decimal",
                        AT_EXAMPLE ", which is ambiguous: its mark may separate decimals or "
                                   "thousands; add ?decimal=comma or ?decimal=point",
                        EXAMPLE(name, tally->ambiguous));
    if (has_points && !point && delimiter == ';')
        import_warn(import,
                    AT_EXAMPLE ", read with a decimal point; if the point separates thousands, add "
                               "decimal=comma",
                    EXAMPLE(name, tally->ambiguous));
    return true;
}

bool tally_explain(const struct tally *tally, const struct tally_context *context, const char *name,
                   bool typed, struct import *import)
{
    const struct mark_evidence *evidence = context->evidence;
    struct guess guess = tally_guess(tally, evidence);
    const struct reading *reading = &tally->readings[guess.mark];
    if (is_ambiguous(tally) && (typed || !tally->leading_zero.line) &&
        !explain_ambiguity(tally, evidence, context->delimiter, name, import))
        return false;
    if (guess.dtype == DTYPE_TEXT && !typed)
        explain_text(tally, context, reading, name, import);
    else if (reading->separator && !evidence->given)
        import_warn(import,
                    AT_EXAMPLE ", read as a number with its thousands separated; "
                               "dtype.%.100s=text keeps it as written",
                    EXAMPLE(name, reading->grouped), name);
    else if (!typed)
        spelling_explain(&tally->spelling, name, !reading->has_floats && !reading->has_negatives,
                         import);
    return true;
}
