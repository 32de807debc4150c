/* What is done to each group between the passes, and after them. */
#include "aggregate/scales.cl"
#include "aggregate/wide.cl"
#include "lib/tile.cl"

/* Every kernel takes these first. Without `slots`, a group's slot is its number. */
#define GROUPS                                                                    \
    ulong count, global const uint *slots, global const ulong *table, uint width, \
        global ulong *later, uint later_width, global const struct measure *measures, uint which
#define GROUP_AT(number)                                                                       \
    {                                                                                          \
        table + (slots ? slots[number] : number) * (size_t)width, later + number *later_width, \
            measures + which                                                                   \
    }

struct group {
    global const ulong *entry;
    global ulong *later;
    global const struct measure *measure;
};

static inline struct wide read_sum(struct group group, uint name)
{
    if (!name)
        return wide_of(0, 0);
    global const ulong *cell =
        (name & CELL_IS_LATER ? group.later : group.entry) + (name & CELL_PLACE);
    return wide_of(cell[0], name & CELL_IS_WIDE ? cell[1] : (long)cell[0] >> 63);
}

static inline ulong read_cell(struct group group, uint name)
{
    return read_sum(group, name).low;
}

/* Reads a cell of the later passes, and leaves it ready for another. */
static inline struct wide take_sum(struct group group, uint name)
{
    struct wide sum = read_sum(group, name);
    group.later[name & CELL_PLACE] = 0;
    group.later[(name & CELL_PLACE) + (name & CELL_IS_WIDE ? 1 : 0)] = 0;
    return sum;
}

static inline ulong count_values(struct group group)
{
    return read_cell(group, group.measure->rows) - read_cell(group, group.measure->missing);
}

static inline ulong lowest_of(struct group group, struct argument_cells cells)
{
    return scalar_of_rank(~read_cell(group, cells.lowest), cells.type);
}

static inline ulong highest_of(struct group group, struct argument_cells cells)
{
    return scalar_of_rank(read_cell(group, cells.highest), cells.type);
}

static inline struct total first_total(struct group group)
{
    global const struct measure *measure = group.measure;
    int exponent = measure->floor ? (int)measure->floor - EXPONENT_BIAS : 0;
    return total_add_wide(total_of(0, 0), read_sum(group, measure->value), exponent);
}

/*
 * Adds a float sum's last window to its total. If what is left under that window could still change
 * the total, the group gets a new one, which starts at the largest of it.
 */
kernel void settle_sums(GROUPS, uint round, uint window, uint is_spoilt, global uint *unsettled)
{
    EACH_OWN_ROW(number, count)
    {
        struct group group = GROUP_AT(number);
        global const struct measure *measure = group.measure;
        global ulong *state = group.later + (measure->state & CELL_PLACE);
        struct total total = total_of(as_double(state[STATE_HIGH]), as_double(state[STATE_LOW]));
        int rest = 0;
        if (round == 0 && is_spoilt) {
            rest = 1024 + EXPONENT_BIAS;
        } else if (round == 0 && !measure->floor) {
            rest = read_cell(group, measure->value);
        } else if (round == 0) {
            total = first_total(group);
            rest = measure->floor;
        } else if (state[STATE_FLOOR]) {
            total = total_add_wide(total, take_sum(group, measure->window),
                                   (int)state[STATE_FLOOR] - EXPONENT_BIAS);
            rest = take_sum(group, measure->rest).low;
            bool plus = read_cell(group, measure->has_plus),
                 minus = read_cell(group, measure->has_minus);
            if (plus || minus)
                total = total_of(plus && minus ? NAN : plus ? INFINITY : -INFINITY, 0);
        }
        double most_left = ldexp((double)count_values(group), rest - EXPONENT_BIAS);
        bool goes_on = rest && isfinite(total.high) && most_left > fabs(total.high) * 0x1p-58;
        state[STATE_FLOOR] = goes_on ? rest - window : 0;
        state[STATE_HIGH] = as_ulong(total.high);
        state[STATE_LOW] = as_ulong(total.low);
        if (goes_on)
            atomic_or(unsettled, 1);
    }
}

static inline struct total total_of_group(struct group group)
{
    if (!group.measure->state)
        return first_total(group);
    global ulong *state = group.later + (group.measure->state & CELL_PLACE);
    return total_of(as_double(state[STATE_HIGH]), as_double(state[STATE_LOW]));
}

/* The count times the sum of products of the offsets from their means. */
static inline double comoment(struct group group, uint products, struct argument_cells a,
                              struct argument_cells b)
{
    return wide_cross(wide_of(count_values(group), 0), read_sum(group, products),
                      read_sum(group, a.offsets), read_sum(group, b.offsets));
}

static inline bool has_infinity(struct group group, struct argument_cells cells)
{
    return TYPE_FLOAT(cells.type) && (isinf(as_double(lowest_of(group, cells))) ||
                                      isinf(as_double(highest_of(group, cells))));
}

static inline double spread(struct group group, bool takes_root)
{
    struct argument_cells x = group.measure->arguments[0];
    ulong count = count_values(group);
    if (count < 2 || has_infinity(group, x))
        return NAN;
    int scale =
        x.lowest ? offset_scale(lowest_of(group, x), highest_of(group, x), x.type, count) : 0;
    double variance = comoment(group, x.squares, x, x) / ((double)count * (double)(count - 1));
    return takes_root ? ldexp(sqrt(variance), -scale) : ldexp(variance, -2 * scale);
}

static inline double correlation(struct group group)
{
    struct argument_cells x = group.measure->arguments[0], y = group.measure->arguments[1];
    double spreads = comoment(group, x.squares, x, x) * comoment(group, y.squares, y, y);
    if (spreads == 0 || has_infinity(group, x) || has_infinity(group, y))
        return NAN;
    return clamp(comoment(group, group.measure->value, x, y) / sqrt(spreads), -1.0, 1.0);
}

static inline ulong result_of(struct group group, global uint *overflowed, uint which)
{
    global const struct measure *measure = group.measure;
    struct argument_cells x = measure->arguments[0];
    struct wide value = read_sum(group, measure->value);
    switch (measure->op) {
    case AGGREGATE_COUNT:
        return count_values(group);
    case AGGREGATE_SUM:
        if (TYPE_FLOAT(x.type))
            return as_ulong(total_of_group(group).high);
        if (value.high != (TYPE_SIGNED(measure->result_type) ? (long)value.low >> 63 : 0))
            atomic_max(overflowed, which + 1);
        return value.low;
    case AGGREGATE_MEAN:
        return as_ulong(total_divide(total_of_group(group), count_values(group)));
    case AGGREGATE_VAR:
    case AGGREGATE_STD:
        return as_ulong(spread(group, measure->op == AGGREGATE_STD));
    case AGGREGATE_CORR:
        return as_ulong(correlation(group));
    case AGGREGATE_MIN:
        return lowest_of(group, x);
    case AGGREGATE_MAX:
        return highest_of(group, x);
    default:
        return value.low;
    }
}

kernel void finish(GROUPS, global void *results, global uchar *present, global uint *overflowed)
{
    EACH_OWN_ROW(number, count)
    {
        struct group group = GROUP_AT(number);
        global const struct measure *measure = group.measure;
        uint type = measure->result_type;
        bool has_value = count_values(group) > 0 || measure->op == AGGREGATE_COUNT ||
                         (measure->op == AGGREGATE_SUM && measure->sum_starts_at_zero);
        has_value &= !measure->nan_spreads || read_cell(group, measure->missing) == 0;
        ulong result = has_value ? result_of(group, overflowed, which) : 0;
        has_value &= !TYPE_FLOAT(type) || !isnan(as_double(result));
        element_store(results, type, number, has_value ? result : scalar_missing(type));
        if (present)
            present[number] = has_value;
    }
}

/* Where a quantile lies among the group's values, counted from 0. */
static inline double quantile_place(struct group group, ulong fraction)
{
    return double_multiply(max(count_values(group), 1UL) - 1, as_double(fraction));
}

/* A bracket of `count` values is closed at once if its ends are the values that are wanted. */
static inline struct bracket bracket_of(ulong low, ulong high, ulong count, ulong place,
                                        bool wants_next)
{
    struct bracket bracket = {low, high, BRACKET_CLOSED};
    if (!wants_next && place == 0)
        bracket.high = low;
    else if (!wants_next && place == count - 1)
        bracket.low = high;
    else if (count > 2 && low != high)
        bracket.place = place;
    return bracket;
}

static inline struct bracket narrow(global ulong *buckets, ulong place, bool wants_next)
{
    global ulong *bucket = buckets;
    for (; place >= bucket[BUCKET_COUNT]; bucket += BUCKET_CELLS)
        place -= bucket[BUCKET_COUNT];
    struct bracket bracket = bracket_of(~bucket[BUCKET_LOWEST], bucket[BUCKET_HIGHEST],
                                        bucket[BUCKET_COUNT], place, wants_next);
    if (wants_next && place == bucket[BUCKET_COUNT] - 1) {
        bracket.low = bucket[BUCKET_HIGHEST];
        do
            bucket += BUCKET_CELLS;
        while (bucket[BUCKET_COUNT] == 0);
        bracket.high = ~bucket[BUCKET_LOWEST];
        bracket.place = BRACKET_CLOSED;
    }
    return bracket;
}

/* Without buckets, a bracket starts as all the group's values. */
kernel void narrow_brackets(GROUPS, ulong fraction, global ulong *buckets, uint bucket_bits,
                            global struct bracket *brackets, global uint *unsettled)
{
    EACH_OWN_ROW(number, count)
    {
        struct group group = GROUP_AT(number);
        struct argument_cells x = group.measure->arguments[0];
        double place = quantile_place(group, fraction);
        bool wants_next = place != floor(place);
        if (!buckets)
            brackets[number] = bracket_of(~read_cell(group, x.lowest), read_cell(group, x.highest),
                                          count_values(group), (ulong)place, wants_next);
        else if (brackets[number].place != BRACKET_CLOSED)
            brackets[number] = narrow(buckets + (number << bucket_bits) * BUCKET_CELLS,
                                      brackets[number].place, wants_next);
        if (brackets[number].place != BRACKET_CLOSED)
            atomic_or(unsettled, 1);
    }
}

kernel void interpolate(GROUPS, ulong fraction, global const struct bracket *brackets,
                        global ulong *results)
{
    EACH_OWN_ROW(number, count)
    {
        struct group group = GROUP_AT(number);
        uint type = group.measure->arguments[0].type, wanted = group.measure->result_type;
        double a =
            as_double(scalar_convert(scalar_of_rank(brackets[number].low, type), type, wanted));
        double b =
            as_double(scalar_convert(scalar_of_rank(brackets[number].high, type), type, wanted));
        double place = quantile_place(group, fraction), part = place - floor(place);
        double between = double_add(double_multiply(a, 1 - part), double_multiply(b, part));
        double quantile = a == b ? a : between;
        bool has_value = count_values(group) > 0 && !isnan(quantile);
        results[number] = has_value ? as_ulong(quantile) : scalar_missing(wanted);
    }
}
