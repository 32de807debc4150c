/*
 * Joining terms into cells. EACH_CELL(X) is X(op, cell) for an entry's CELLS, where the op is ADD,
 * WIDE or MAX. All three give the same whatever the order, and leave a cell alone for a term of 0.
 *
 * A table is shared by all, and its atomics are slow where many rows meet. So each work-group has a
 * front: a small table of its own, whose places are tagged with 1 more than the entry that they
 * stand for. It is emptied into the table at the end. FRONT_HOLDS_ALL if a GPU's has room for all.
 */
#include "aggregate/targets.cl"
#include "aggregate/wide.cl"
#include "lib/warp.cl"

struct terms {
    struct wide of[CELLS];
};

#define OWN_ADD(sum, term) (sum).low += (term).low
#define OWN_WIDE(sum, term) sum = wide_add(sum, term)
#define OWN_MAX(sum, term) (sum).low = max((sum).low, (term).low)
#define IS_WIDE_ADD 0
#define IS_WIDE_WIDE 1
#define IS_WIDE_MAX 0
#define IS_NARROW_ADD 1
#define IS_NARROW_WIDE 0
#define IS_NARROW_MAX 0

static inline void table_ADD(global ulong *cell, struct wide term)
{
    if (term.low)
        atom_add(cell, term.low);
}

static inline void table_WIDE(global ulong *cell, struct wide term)
{
    bool carries = term.low && atom_add(cell, term.low) + term.low < term.low;
    table_ADD(cell + 1, wide_of(term.high + carries, 0));
}

static inline void table_MAX(global ulong *cell, struct wide term)
{
    if (term.low && term.low > peek_past(cell))
        atom_max(cell, term.low);
}

static inline void table_join(global ulong *entry, const struct terms *terms)
{
#define JOIN(op, cell) table_##op(entry + cell, terms->of[cell]);
    EACH_CELL(JOIN)
#undef JOIN
}

#if GPU_SHAPE && WARP_PTX && !FRONT_HOLDS_ALL

#define ANY_LANE(vote) warp_ballot(vote, 0)

static inline bool is_narrow_sum(uint wanted)
{
#define OR_IS(op, cell) || (cell == wanted && IS_NARROW_##op)
    return false EACH_CELL(OR_IS);
#undef OR_IS
}

/*
 * Atomics on neighbouring cells cost as one, if they come in one instruction. So two lanes add to
 * a pair of cells for the first one's row, and then for the second's. The whole warp calls this.
 */
static inline void table_join_in_pairs(global ulong *table, uint target, uint width,
                                       struct terms *terms)
{
    if (!ANY_LANE(target < SKIPPED))
        return;
    uint side = warp_lane() & 1, mate = warp_lane() ^ 1, mates = warp_shuffle(target, mate, 0);
#pragma unroll
    for (uint cell = 0; cell + 1 < CELLS; cell += 2) {
        if (!is_narrow_sum(cell) || !is_narrow_sum(cell + 1))
            continue;
        ulong left = terms->of[cell].low, right = terms->of[cell + 1].low;
        ulong given = side ? left : right;
        given = upsample(warp_shuffle(given >> 32, mate, 0), warp_shuffle(given, mate, 0));
#pragma unroll
        for (uint turn = 0; turn < 2; turn++) {
            uint entry = turn == side ? target : mates;
            ulong term = turn != side ? given : side ? right : left;
            if (entry < SKIPPED)
                table_ADD(table + (size_t)entry * width + cell + side, wide_of(term, 0));
        }
        terms->of[cell].low = terms->of[cell + 1].low = 0;
    }
    if (target < SKIPPED)
        table_join(table + (size_t)target * width, terms);
}

#else

#define ANY_LANE(vote) (vote)

static inline void table_join_in_pairs(global ulong *table, uint target, uint width,
                                       struct terms *terms)
{
    if (target < SKIPPED)
        table_join(table + (size_t)target * width, terms);
}

#endif

#if GPU_SHAPE

/*
 * Local atomics are quick only on 32 bits, so a sum is held in limbs of that size. Each limb of a
 * cell has a row of PLACES, which puts neighbouring places in different banks.
 */
struct front {
    union {
        uint limbs[2 * CELLS][PLACES];
        ulong cells[CELLS][PLACES];
    } as;
    uint tags[PLACES];
};

/* Both return the next carry. */
static inline uint limb_add(local uint *limb, uint term, uint carry)
{
    uint both = term + carry;
    return (atomic_add(limb, both) + both < both) | (both < carry);
}

static inline uint limb_add_if_any(local uint *limb, uint term, uint carry)
{
    return term + carry == 0 ? carry : limb_add(limb, term, carry);
}

#define LIMB(cell, n) (&front->as.limbs[2 * (cell) + n][place])

static inline void limbs_add(local struct front *front, uint cell, uint place, ulong term)
{
    limb_add_if_any(LIMB(cell, 1), term >> 32, limb_add_if_any(LIMB(cell, 0), term, 0));
}

/* A float's digits nearly always reach into the middle two, where a test would only cost time. */
static inline void limbs_add_wide(local struct front *front, uint cell, uint place,
                                  struct wide term)
{
    uint carry = limb_add_if_any(LIMB(cell, 0), term.low, 0);
    carry = limb_add(LIMB(cell, 1), term.low >> 32, carry);
    carry = limb_add(LIMB(cell, 2), term.high, carry);
    limb_add_if_any(LIMB(cell, 3), term.high >> 32, carry);
}

static inline ulong limbs_read(local struct front *front, uint cell, uint place)
{
    return upsample(*LIMB(cell, 1), *LIMB(cell, 0));
}

#define FRONT_ADD(cell, term) limbs_add(front, cell, place, term.low)
#define FRONT_WIDE(cell, term) limbs_add_wide(front, cell, place, term)
#define FRONT_MAX(cell, term)                                \
    if (term.low > peek_past(&front->as.cells[cell][place])) \
    atom_max(&front->as.cells[cell][place], term.low)

#define READ_ADD(cell) wide_of(limbs_read(front, cell, place), 0)
#define READ_WIDE(cell) wide_of(limbs_read(front, cell, place), limbs_read(front, cell + 1, place))
#define READ_MAX(cell) wide_of(front->as.cells[cell][place], 0)

static inline void front_clear(local struct front *front)
{
    for (uint word = get_local_id(0); word < sizeof *front / sizeof(uint); word += GROUP_SIZE)
        ((local uint *)front)[word] = 0;
}

static inline bool front_claim(local struct front *front, uint place, uint tag)
{
    uint held = peek_in(local, &front->tags[place]);
    if (held == 0)
        held = atomic_cmpxchg(&front->tags[place], 0, tag);
    return held == 0 || held == tag;
}

/* Where there are few entries, each has several places, so that lanes seldom meet. */
static inline bool front_join(local struct front *front, uint entry, uint copy_bits,
                              const struct terms *terms)
{
    uint copy = get_local_id(0) & ((1U << copy_bits) - 1);
    uint place = (entry << copy_bits | copy) % PLACES;
    if (!front_claim(front, place, entry + 1) && !FRONT_HOLDS_ALL) {
        place = (entry * 0x9E3779B1U >> 16) % PLACES;
        if (!front_claim(front, place, entry + 1))
            return false;
    }
#define JOIN(op, cell) FRONT_##op(cell, terms->of[cell]);
    EACH_CELL(JOIN)
#undef JOIN
    return true;
}

static inline void front_empty(local struct front *front, uint copy_bits, global ulong *table,
                               uint width)
{
    for (uint first = get_local_id(0) << copy_bits; first < PLACES;
         first += GROUP_SIZE << copy_bits) {
        struct terms terms = {0};
        uint tag = 0;
        for (uint place = first; place < first + (1U << copy_bits); place++) {
            tag |= front->tags[place];
#define JOIN(op, cell) OWN_##op(terms.of[cell], READ_##op(cell));
            EACH_CELL(JOIN)
#undef JOIN
        }
        if (tag)
            table_join(table + (size_t)(tag - 1) * width, &terms);
    }
}

#else

/* A core's front is large, and needs no atomics. A new entry takes its place from the old one. */
struct place {
    ulong tag, cells[CELLS];
};

#define READ(op, cell) wide_of(place->cells[cell], IS_WIDE_##op * place->cells[cell + IS_WIDE_##op])

static inline void place_clear(global struct place *place)
{
    for (uint cell = 0; cell < CELLS; cell++)
        place->cells[cell] = 0;
}

static inline void place_empty(global struct place *place, global ulong *table, uint width)
{
    struct terms terms;
    if (place->tag == 0)
        return;
#define TAKE(op, cell) terms.of[cell] = READ(op, cell);
    EACH_CELL(TAKE)
#undef TAKE
    table_join(table + (place->tag - 1) * width, &terms);
}

static inline void place_join(global struct place *place, const struct terms *terms)
{
#define JOIN(op, cell)                                    \
    {                                                     \
        struct wide sum = READ(op, cell);                 \
        OWN_##op(sum, terms->of[cell]);                   \
        place->cells[cell] = sum.low;                     \
        if (IS_WIDE_##op)                                 \
            place->cells[cell + IS_WIDE_##op] = sum.high; \
    }
    EACH_CELL(JOIN)
#undef JOIN
}

#endif
