/*
 * Numbers do not say how they hold a code: a row of 0s and 1s may be bits or bytes, and a flat list
 * may be one code or many. So each side lists its readings, and of the pairs that are equally
 * wide the likeliest is taken.
 */
#include "kinds/pair_match/forms.h"

#include <inttypes.h>

#include "kinds/pair_match/notation.h"

enum {
    FEW_NUMERALS = 32 /* may all be small by chance */
};

struct readings {
    struct codes plainest; /* for messages */
    size_t count;
    struct codes each[4];
};

static void add_reading(struct readings *readings, struct codes codes, enum code_form form,
                        uint64_t bits)
{
    codes.form = form;
    codes.bits = bits;
    if (!readings->plainest.input || (form == FORM_BITS && !codes_are_one_row(&codes)) ||
        (readings->count == 0 && bits <= MATCH_MAX_BITS))
        readings->plainest = codes;
    if (bits <= MATCH_MAX_BITS)
        readings->each[readings->count++] = codes;
}

static bool lies_within(const struct column_info *info, int lowest, int highest)
{
    if (dtype_is_float(info->dtype))
        return !info->missing && info->min.f >= lowest && info->max.f <= highest;
    if (dtype_is_signed(info->dtype))
        return info->min.i >= lowest && info->max.i <= highest;
    return info->max.u <= (uint64_t)highest;
}

static void add_readings(struct readings *readings, struct codes codes)
{
    const struct column_info *info = &codes.input->info;
    uint64_t size = dtype_size(info->dtype), elements = codes.elements;
    bool is_integer = dtype_is_integer(info->dtype);
    bool is_row = (info->width || elements > 1) && codes.input->origin != INPUT_RANDOM;
    if (is_integer)
        add_reading(readings, codes, FORM_BYTES, 8 * size * elements);
    if (is_row && !dtype_is_time(info->dtype) && lies_within(info, 0, 1))
        add_reading(readings, codes, FORM_BITS, elements);
    if (is_row && is_integer && size > 1 && lies_within(info, INT8_MIN, UINT8_MAX))
        add_reading(readings, codes, FORM_NARROWED, 8 * elements);
}

#define BINARY_MEND "; for bit strings, set \"notation\":\"binary\""

static bool looks_binary(struct codes codes)
{
    return codes.form == FORM_HEX && spelling_has_only(&codes.input->info.spelling, "01");
}

static bool refuse_readings(const struct input *input, struct codes plainest, struct error *error)
{
    const char *field = input->field;
    const struct column_info *info = &input->info;
    const char *mend = "; use 4096 at most";
    if (!plainest.input) {
        mend = info->missing ? "fill or remove its blank cells"
                             : "for one code, give a row of 0s and 1s, such as embedding > 0; for "
                               "a file's long codes, upload it again with ?dtype=text";
        return error_invalid(error, field,
                             "%s is %s, and codes are integers, rows of a 2-D array, or text; %s",
                             field, dtype_name(info->dtype), mend);
    }
    if (looks_binary(plainest))
        mend = " as hex" BINARY_MEND;
    else if (info->width)
        mend = "; use 4096 at most. If its elements are counts, make bits of them with array > 0";
    return error_invalid(error, field, "%s has codes of %" PRIu64 " bits%s", field, plainest.bits,
                         mend);
}

static bool list_readings(const struct job *job, struct input *input, const struct input *partner,
                          struct readings *readings, struct error *error)
{
    const struct match *match = job->plan;
    const struct column_info *info = &input->info;
    struct codes codes = {.input = input, .count = info->rows, .elements = MAX(info->width, 1)};
    if (info->rows > MATCH_MAX_ROWS)
        return error_at(error, ERROR_TOO_LARGE, input->field, "%s has over %d codes; split it",
                        input->field, MATCH_MAX_ROWS);
    if (info->dtype == DTYPE_TEXT) {
        codes.form = FORM_HEX + job_choice(job, "notation");
        if (!notation_plan(&codes, error))
            return false;
        add_reading(readings, codes, codes.form, codes.bits);
    } else {
        add_readings(readings, codes);
        /* Zeros alone show nothing of their form, and a histogram's length depends on it. */
        if (partner == input && match->output->takes_every_pair && dtype_is_unsigned(info->dtype) &&
            info->max.u == 0 && 8 * column_row_bytes(info) > MATCH_MAX_BITS)
            *readings =
                (struct readings){.plainest = {.input = input, .bits = 8 * column_row_bytes(info)}};
        bool partner_has_rows = partner->info.width || partner->info.dtype == DTYPE_TEXT;
        if (!info->width && info->rows > 1 && partner_has_rows && input->origin != INPUT_STEP)
            add_readings(readings,
                         (struct codes){.input = input, .count = 1, .elements = info->rows});
    }
    return readings->count > 0 || refuse_readings(input, readings->plainest, error);
}

/* Hex and bit strings have no byte order, so they cannot meet wider integers. */
static bool has_wide_elements(struct codes codes)
{
    const struct column_info *info = &codes.input->info;
    if (codes.form != FORM_BYTES)
        return codes.form == FORM_DECIMAL;
    return dtype_size(info->dtype) > 1 || (!info->width && codes.elements == 1);
}

static bool are_comparable(struct codes a, struct codes b)
{
    return !((a.form == FORM_HEX || a.form == FORM_BINARY) && has_wide_elements(b));
}

/* Whether numerals that lack leading zeros can be filled up to the other side's width. */
static bool may_pad(const struct codes *numerals, const struct codes *other)
{
    bool is_text = other->input->info.dtype == DTYPE_TEXT;
    if (!numerals->may_widen || (!is_text && other->bits % 8))
        return false;
    if (2 * numerals->bits > other->bits)
        return true;
    bool is_likeliest =
        is_text || other->form == FORM_BITS || !lies_within(&other->input->info, 0, 1);
    return numerals->count <= FEW_NUMERALS && is_likeliest && !codes_are_one_row(other);
}

/* Whether one side can be read as wide as the other, which it then is. */
static bool widen(struct codes *codes, const struct codes *other)
{
    bool is_bitwise = codes->form == FORM_BITS || codes->form == FORM_BINARY;
    if (is_bitwise && codes->form != other->form && round_up(codes->bits, 8) == other->bits)
        return true;
    if (may_pad(codes, other))
        codes->bits = MAX(codes->bits, other->bits);
    return codes->bits == other->bits;
}

static bool has_negatives(struct codes codes)
{
    return dtype_is_signed(codes.input->info.dtype) && codes.input->info.min.i < 0;
}

/* A flat array is many codes if it can be, unless they would be dozens of mere 0s and 1s. */
static int shape_rank(struct codes codes)
{
    if (!codes_are_one_row(&codes))
        return 1;
    return codes.form == FORM_BITS && codes.bits >= 32 ? 2 : 0;
}

/* Elements that hold less than they could are best read so, which is quicker too. */
static int form_rank(const struct match *match, struct codes a, struct codes b)
{
    bool is_packed = a.form == FORM_BITS || a.form == FORM_NARROWED;
    if (a.form == b.form && !is_packed)
        return 4;
    /* A histogram is as long as the codes are wide, and so keeps to their bytes. */
    if (a.form == b.form && match->output->takes_every_pair && !has_negatives(a) &&
        !has_negatives(b))
        return 3;
    if (is_packed && (b.form == FORM_BITS || b.form == FORM_NARROWED))
        return 5 + (a.form == FORM_BITS) + (b.form == FORM_BITS);
    return a.form == FORM_BYTES || b.form == FORM_BYTES ? 1 : 2;
}

static int preference(const struct match *match, struct codes a, struct codes b)
{
    return 10 * (shape_rank(a) + shape_rank(b)) + form_rank(match, a, b);
}

static bool choose_readings(struct match *match, const struct readings *rows,
                            const struct readings *columns)
{
    int best = 0;
    for (size_t n = 0; n < rows->count * columns->count; n++) {
        struct codes a = rows->each[n / columns->count], b = columns->each[n % columns->count];
        if (preference(match, a, b) <= best || !are_comparable(a, b) || !are_comparable(b, a) ||
            !(widen(&a, &b) || widen(&b, &a)))
            continue;
        best = preference(match, a, b);
        match->rows = a;
        match->columns = b;
    }
    return best > 0;
}

static bool refuse_unlike(struct codes values, struct codes other, struct error *error)
{
    const char *values_type = dtype_name(values.input->info.dtype);
    const char *other_type = dtype_name(other.input->info.dtype);
    if (values.bits != other.bits && (looks_binary(values) || looks_binary(other)))
        return error_invalid(error, "other", "values and other differ in width as hex" BINARY_MEND);
    if (values.bits == other.bits)
        return error_invalid(error, "other",
                             "values is %s and other is %s; hex and bit strings meet text or rows "
                             "of bytes. Give both as text (?dtype=text), or, if the text is "
                             "decimal numbers, set \"notation\":\"decimal\"",
                             values_type, other_type);
    return error_invalid(error, "other",
                         "row 0 of other has %" PRIu64 " bits (%s) and values has %" PRIu64
                         " (%s); give both the same width, or name their dtype or notation",
                         other.bits, other_type, values.bits, values_type);
}

/* A file's column of digits is read as numbers, whose bits are not the ones that were meant. */
static bool check_notation(const struct job *job, struct codes codes, struct error *error)
{
    const char *field = codes.input->field;
    if (job_has(job, "notation") && FORM_HEX + job_choice(job, "notation") != FORM_DECIMAL &&
        codes.count && codes.form == FORM_BYTES && !codes.input->info.width && codes.elements == 1)
        return error_invalid(error, field,
                             "notation is for text, and %s was read as decimal numbers; upload it "
                             "again with ?dtype=text, or leave notation out",
                             field);
    return true;
}

bool forms_plan(const struct job *job, struct match *match, struct error *error)
{
    /* An empty input has no codes to be wrong, and is read as the other is. */
    struct input *rows = match->rows.input, *columns = match->columns.input;
    struct input *a = rows->info.rows ? rows : columns, *b = columns->info.rows ? columns : a;
    struct readings a_readings = {0}, b_readings = {0};
    if (a->info.rows == 0) {
        match->rows.bits = rows->info.dtype == DTYPE_TEXT ? 0 : 8 * column_row_bytes(&rows->info);
    } else {
        if (!list_readings(job, a, b, &a_readings, error) ||
            (b != a && !list_readings(job, b, a, &b_readings, error)))
            return false;
        if (b == a)
            b_readings = a_readings;
        if (!choose_readings(match, &a_readings, &b_readings))
            return refuse_unlike(a_readings.plainest, b_readings.plainest, error);
    }
    match->bits = MIN(MAX(match->rows.bits, match->columns.bits), MATCH_MAX_BITS);
    uint32_t words = MAX(divide_up(match->bits, 32), 1);
    match->words = words <= 2 ? words : round_up(words, words <= 4 ? 4 : 8);
    if (rows->info.rows == 0)
        match->rows = (struct codes){.input = rows};
    if (columns->info.rows == 0)
        match->columns = (struct codes){.input = columns};
    return check_notation(job, match->rows, error) && check_notation(job, match->columns, error);
}

uint32_t forms_bounded_bits(const struct match *match)
{
    const struct codes *rows = &match->rows, *columns = &match->columns;
    if (rows->form != FORM_BYTES || columns->form != FORM_BYTES || rows->elements != 1 ||
        columns->elements != 1)
        return match->bits;
    const struct column_info *a = &rows->input->info, *b = &columns->input->info;
    uint64_t differing = (a->min.u ^ a->max.u) | (b->min.u ^ b->max.u) | (a->min.u ^ b->min.u);
    return MIN(bit_length(differing), match->bits);
}
