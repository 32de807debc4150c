/*
 * A pass over a feed's rows. Each that WHERE keeps finds its group, and joins some terms into an
 * entry of `targets`. The host defines, beside what cells.cl needs:
 *
 *     EACH_DIGIT(X)      X(digit, word, formula, type, part) for packing the keys into KEY_WORDS
 *     EACH_ARGUMENT(X)   X(n, formula), which becomes the value a<n>
 *     TARGET, TERMS      the entry's number, and statements that fill `terms`
 */
#include "aggregate/cells.cl"
#include "aggregate/targets.cl"
#include "aggregate/terms.cl"
#include "lib/digit.cl"

#define TABLES                                                                        \
    global ulong *groups, global const uint *restrict numbers, global ulong *targets, \
        global ulong *extra, global const uint *restrict order, global const uint *restrict slots
#define PASS_TABLES groups, numbers, targets, extra, order, slots

/* The row of the slice whose turn it is. */
#if SLOT_RULE == SLOT_BY_SORT
#define ROW_IN_TURN(at) order[at]
#else
#define ROW_IN_TURN(at) (at)
#endif

#define APPEND_DIGIT(digit, word, formula, type, part)                                     \
    {                                                                                      \
        struct value value = VALUE_##formula;                                              \
        key[word] = key[word] * own->radixes[digit] +                                      \
                    digit_of(scalar_ordinal(value.bits, type, false), value.present, part, \
                             own->lows[digit], own->radixes[digit]);                       \
    }
#define TAKE_ARGUMENT(n, formula) struct value a##n = VALUE_##formula;

/* Returns the row's target. Its slice starts at the feed's row number `offset`. */
static inline uint weigh(struct row row, ulong offset, ulong at, const struct pass_settings *own,
                         struct terms *terms, uint2 *strays, TABLES, global struct faults *faults,
                         global const ulong *restrict constants)
{
    if (!WHERE)
        return SKIPPED;
#if SLOT_RULE == SLOT_BY_SORT
    uint slot = slots[at];
#else
    ulong key[KEY_WORDS] = {0};
    EACH_DIGIT(APPEND_DIGIT)
    uint slot = key[0];
#endif
#if SLOT_RULE == SLOT_BY_HASH
    bool is_new;
    for (uint word = 0; word < KEY_WORDS; word++)
        key[word]++;
    slot = hash_find(groups, own->width, own->groups, key, KEY_WORDS, &is_new, faults);
    if (slot == NO_ROOM)
        return NO_ROOM;
#endif

    ulong number = offset + ROW_IN_TURN(at);
    uint group = numbers ? numbers[slot] : slot;
    global const ulong *entry = groups + (size_t)slot * own->width;
    global const ulong *later = targets + (size_t)group * own->target_width;
    EACH_ARGUMENT(TAKE_ARGUMENT)
    TERMS
    return TARGET;
}

static inline void report_strays(uint2 strays, global struct faults *faults)
{
    if (strays.x && (strays.x & ~peek(&faults->fell_below)))
        atomic_or(&faults->fell_below, strays.x);
    if (strays.y && (strays.y & ~peek(&faults->rose_above)))
        atomic_or(&faults->rose_above, strays.y);
}

#if SLOT_RULE == SLOT_BY_SORT

kernel void pack_word(ulong first, ulong end, ulong stretch, global const struct pass_settings *own,
                      uint wanted, global void *restrict words, uint size, COLUMNS)
{
    first += get_group_id(0) * stretch;
    end = min(first + stretch, end);
    for (ulong at = first + get_local_id(0); at < end; at += get_local_size(0)) {
        struct row row = row_at(at, PASS_COLUMNS);
        ulong key[KEY_WORDS] = {0}, bits = 0;
        if (WHERE) {
            EACH_DIGIT(APPEND_DIGIT)
        }
        for (uint word = 0; word < KEY_WORDS; word++)
            bits = word == wanted ? key[word] : bits;
        element_set_bits(words, size, at, bits);
    }
}

#endif

#if GPU_SHAPE

/* A work-group takes `stretch` of the slice's rows from `first` to `end`. */
kernel void pass(ulong offset, ulong first, ulong end, ulong stretch,
                 global const struct pass_settings *settings, TABLES, global void *unused, COLUMNS)
{
    local struct front front;
    front_clear(&front);
    barrier(CLK_LOCAL_MEM_FENCE);

    const struct pass_settings own = *settings;
    global ulong *cells = targets + FIRST_CELL;
    uint2 strays = 0;
    first += get_group_id(0) * stretch;
    uint at = first + get_local_id(0), last = min(first + stretch, end) - 1;
    /* The next row is on its way while this one is worked on. */
    struct row next = row_at(ROW_IN_TURN(min(at, last)), PASS_COLUMNS);
    for (bool is_live = at <= last; ANY_LANE(is_live); at += GROUP_SIZE) {
        struct row row = next;
        struct terms terms = {0};
        uint target = SKIPPED;
        next = row_at(ROW_IN_TURN(min(at + GROUP_SIZE, last)), PASS_COLUMNS);
        if (is_live)
            target = weigh(row, offset, at, &own, &terms, &strays, PASS_TABLES, faults, constants);
        is_live &= target != NO_ROOM && at + GROUP_SIZE <= last;
        if (target < SKIPPED && front_join(&front, target, own.copy_bits, &terms))
            target = SKIPPED;
        table_join_in_pairs(cells, target, own.target_width, &terms);
    }
    report_strays(strays, faults);

    barrier(CLK_LOCAL_MEM_FENCE);
    front_empty(&front, own.copy_bits, cells, own.target_width);
}

#else

#define ROWS_AHEAD 16

kernel void pass(ulong offset, ulong first, ulong end, ulong stretch,
                 global const struct pass_settings *settings, TABLES,
                 global struct place *restrict fronts, COLUMNS)
{
    const struct pass_settings own = *settings;
    global struct place *front = fronts + get_group_id(0) * (own.places + FRONT_GAP);
    global ulong *cells = targets + FIRST_CELL;
    uint2 strays = 0;
    for (uint i = 0; i < own.places; i++)
        front[i].tag = 0;

    first += get_group_id(0) * stretch;
    end = min(first + stretch, end);
    for (ulong at = first; at < end; at++) {
        struct terms terms;
        if (SLOT_RULE == SLOT_BY_SORT && at + ROWS_AHEAD < end)
            row_prefetch(ROW_IN_TURN(at + ROWS_AHEAD), PASS_COLUMNS);
        uint target = weigh(row_at(ROW_IN_TURN(at), PASS_COLUMNS), offset, at, &own, &terms,
                            &strays, PASS_TABLES, faults, constants);
        if (target == NO_ROOM)
            return;
        if (target == SKIPPED)
            continue;
        global struct place *place = front + (target & (own.places - 1));
        if (place->tag != target + 1) {
            place_empty(place, cells, own.target_width);
            place_clear(place);
            place->tag = target + 1;
        }
        place_join(place, &terms);
    }
    report_strays(strays, faults);

    for (uint i = 0; i < own.places; i++)
        place_empty(front + i, cells, own.target_width);
}

#endif
