/*
 * all_pairs in its GPU shape, as a matrix product: one tensor-core instruction counts |a AND b| for
 * 16 rows by 8 columns by 256 bits. A warp keeps BANDS bands of 16 rows in registers while the
 * columns stream by through local memory.
 *
 * What costs is looking at the products, so most are only folded into a maximum. A pair passes the
 * sieve when 2 |a AND b| - slack >= toll. The instruction subtracts half the slack for nothing,
 * giving a score. Only if the best score in a column comes within rounding of half its toll does
 * the warp multiply again, and look at the pairs one by one.
 */
#include "pair_match/tile.cl"

#define STEPS ((WORDS + 7) / 8)
#define STEP_WORDS (WORDS < 8 ? WORDS : 8)
#define BANDS (TILE_ROWS / 16 / GROUP_WARPS)
#define STAGE_COLUMNS (WORDS <= 8 ? 512 : (WORDS <= 64 ? 256 : 192) / WORDS * 16) /* in 32 KiB */
#define SIFTED (PTX_ARCH < 80 ? 1 : WORDS <= 16 ? 8 : 2) /* eights of columns at a time */
#define STAGE_STRIDE (WORDS % 16 ? WORDS : WORDS + 8)    /* keeps four columns in different banks */

/*
 * Of a band by 8 columns, a work-item gets four products: its row, and the row 8 below, by its
 * column and the next. A fragment is what it must hold of each side for 256 bits of that.
 */
#define OWN_ROW (warp_lane() / 4)
#define OWN_COLUMN (warp_lane() % 4 * 2)

#if PTX_ARCH >= 80

typedef uint4 row_fragment;
typedef uint2 column_fragment;

static inline void load_rows(row_fragment *rows, global const uint *top, global const uint *bottom)
{
    uint word = warp_lane() % 4 * 2;
    uint2 first = word < WORDS ? (uint2)(top[word], bottom[word]) : 0;
    *rows = (uint4)(first, word + 1 < WORDS ? (uint2)(top[word + 1], bottom[word + 1]) : 0);
}

/* Past the end of a narrow code, any bits will do: the rows are zero there. */
static inline column_fragment load_columns(local const uint *columns)
{
    local const uint *words =
        columns + warp_lane() / 4 * STAGE_STRIDE + warp_lane() % 4 * 2 % WORDS;
    return WORDS == 1 ? (uint2)*words : *(local const uint2 *)words;
}

static inline int4 add_products(int4 sums, row_fragment a, column_fragment b)
{
    int x, y, z, w;
    __asm__ volatile("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %11, %12, %13};"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y), "r"(sums.x),
                       "r"(sums.y), "r"(sums.z), "r"(sums.w));
    return (int4)(x, y, z, w);
}

/* The tensor cores need the whole warp, so where one lane has work to do they all stay. */
static inline uint of_any_lane(uint bits)
{
    __asm__ volatile("redux.sync.or.b32 %0, %0, -1;" : "+r"(bits));
    return bits;
}

static inline void rejoin_warp(void)
{
    warp_barrier();
}

#else

typedef struct {
    uint top[STEP_WORDS], bottom[STEP_WORDS];
} row_fragment;
typedef local const uint *column_fragment;

static inline void load_rows(row_fragment *rows, global const uint *top, global const uint *bottom)
{
    for (int word = 0; word < STEP_WORDS; word++) {
        rows->top[word] = top[word];
        rows->bottom[word] = bottom[word];
    }
}

static inline column_fragment load_columns(local const uint *columns)
{
    return columns + OWN_COLUMN * STAGE_STRIDE;
}

static inline int4 add_products(int4 sums, row_fragment a, column_fragment b)
{
    for (int word = 0; word < STEP_WORDS; word++) {
        uint4 rows = (uint4)((uint2)a.top[word], (uint2)a.bottom[word]);
        sums += as_int4(popcount(rows & (uint2)(b[word], b[STAGE_STRIDE + word]).xyxy));
    }
    return sums;
}

static inline uint of_any_lane(uint bits)
{
    return bits;
}

static inline void rejoin_warp(void)
{
}

#endif

/* A work-item's rows: `first`, and every eighth after it. */
struct rows {
    uint first;
    row_fragment fragments[BANDS][STEPS];
    uint odds[BANDS];   /* the lowest bits of the two slacks, 16 bits apart */
    int4 starts[BANDS]; /* minus half the slack, which is rounded down for one column and up for the
                           other */
};

/* Where one warp can hold all of a tile's rows, each does, and they share out the columns. */
static inline bool is_thin(struct tile tile)
{
    return tile.end_row - tile.first_row <= BANDS * 16;
}

/* Its pairs are numbered by column, then by band, and from 16 for the bands' lower rows. */
static inline uint pair_row(uint first, uint pair)
{
    return first + pair % 16 / 2 * 16 + pair / 16 * 8;
}

static inline int4 has_pairs(uint pairs, int band)
{
    return ((uint4)(pairs >> 2 * band) & (uint4)(1, 2, 1 << 16, 2 << 16)) != 0;
}

static inline void set_slack(struct rows *rows, int band, int2 slack)
{
    rows->odds[band] = (slack.x & 1) | (slack.y & 1) << 16;
    rows->starts[band] = -((slack.xxyy + (int4)(0, 1, 0, 1)) >> 1);
}

static inline int row_slack(const struct sink *sink, global const ushort *weights, uint i, uint j)
{
    if (i >= sink->query.rows)
        return SHUT_OUT;
    return sieve_slack(weights[i], sink_limit(sink, i, j), sink->query.slope);
}

static inline void load_bands(struct rows *rows, const struct sink *sink, struct tile tile,
                              global const uint *a, global const ushort *weights)
{
    uint last = sink->query.rows - 1;
    rows->first = tile.first_row + (is_thin(tile) ? 0 : warp_index() * BANDS * 16) + OWN_ROW;
#pragma unroll
    for (int band = 0; band < BANDS; band++) {
        uint top = rows->first + band * 16, bottom = top + 8;
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            load_rows(&rows->fragments[band][step], code_at(a, min(top, last)) + step * 8,
                      code_at(a, min(bottom, last)) + step * 8);
        set_slack(rows, band,
                  (int2)(row_slack(sink, weights, top, tile.first_column),
                         row_slack(sink, weights, bottom, tile.first_column)));
    }
}

struct stage {
    uint words[STAGE_COLUMNS * STAGE_STRIDE] __attribute__((aligned(16)));
    int tolls[STAGE_COLUMNS] __attribute__((aligned(8)));
};

static inline void fill_stage(local struct stage *stage, global const uint *b,
                              global const ushort *weights, uint slope, uint first, uint end)
{
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 8
    for (uint i = (uint)get_local_id(0); i < STAGE_COLUMNS * CHUNKS; i += GROUP_SIZE) {
        local chunk *code = (local chunk *)(stage->words + i / CHUNKS * STAGE_STRIDE);
        code[i % CHUNKS] = first + i / CHUNKS < end ? code_chunk(code_at(b, first), i) : 0;
    }
#pragma unroll 4
    for (uint i = (uint)get_local_id(0); i < STAGE_COLUMNS; i += GROUP_SIZE)
        stage->tolls[i] = first + i < end ? sieve_toll(weights[first + i], slope) : SHUT_OUT;
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* A bit for each of the work-item's pairs with columns j and j + 1 that the sink wants. */
static inline uint wanted_pairs(const struct sink *sink, uint first_row, uint j)
{
    if (!sink->query.same || j >= first_row + BANDS * 16)
        return ~0U;
    if (j + 1 < first_row)
        return query_is_triangle(&sink->query) ? 0 : ~0U;
    uint wanted = 0;
#pragma unroll 1
    for (uint n = 0; n < 32; n++)
        wanted |= (uint)sink_wants(sink, pair_row(first_row, n), j + n % 2) << n;
    return wanted;
}

/* How far under its row's limit each of a band's four distances is. */
static inline int4 margins(int4 scores, int4 starts, int2 tolls)
{
    return 2 * scores - (starts - starts.yxwz) - tolls.xyxy;
}

/* To spare a branch, the other pairs are counted too, in a bin that nobody reads. */
static inline void count_distances(struct sink *sink, const struct rows *rows,
                                   const int4 scores[BANDS], int2 tolls, uint wanted)
{
#pragma unroll
    for (int band = 0; band < BANDS; band++) {
        int4 distances = (int)sink->query.most - margins(scores[band], rows->starts[band], tolls);
        uint4 bins = min(as_uint4(distances | has_pairs(~wanted, band)), (uint4)(BITS + 1));
        atomic_inc(&sink->bins[bins.x]);
        atomic_inc(&sink->bins[bins.y]);
        atomic_inc(&sink->bins[bins.z]);
        atomic_inc(&sink->bins[bins.w]);
    }
}

/* Works out the margins two to a word, each below a guard bit that a negative one borrows. */
static inline uint find_matches(const struct sink *sink, const struct rows *rows,
                                const int4 scores[BANDS], int2 tolls)
{
    const uint both = 0x10001, guards = 0x80008000;
    uint matches = 0, too_near = (sink->query.most - sink->query.least + 1) * both;
    uint2 bases = guards - as_uint2(tolls) * both;
#pragma unroll
    for (int band = 0; band < BANDS; band++) {
        uint4 score = as_uint4(scores[band]);
        uint odd = rows->odds[band];
        uint2 margin = 2 * (score.lo + score.hi * 0x10000) + bases + (uint2)(-odd, odd);
        uint2 within = margin & guards;
        if (SIEVE_IS_EXACT)
            within &= ~(margin - too_near);
        matches = (matches >> 1) + within.x;
        matches = (matches >> 1) + within.y;
    }
    return matches >> (16 - 2 * BANDS);
}

/* Later columns must be nearer than these matches. */
static inline void lower_limits(struct rows *rows, const int4 scores[BANDS], int2 tolls,
                                uint matches)
{
#pragma unroll
    for (int band = 0; band < BANDS; band++) {
        int4 gains =
            (margins(scores[band], rows->starts[band], tolls) + 1) & has_pairs(matches, band);
        set_slack(rows, band,
                  max(gains.even, gains.odd) - rows->starts[band].even - rows->starts[band].odd);
    }
}

static inline void inspect(struct sink *sink, struct rows *rows, const int4 scores[BANDS],
                           int2 tolls, global const uint *a, global const uint *b, uint j)
{
    uint wanted = wanted_pairs(sink, rows->first, j);
    if (sink->query.goal == GOAL_HISTOGRAM) {
        count_distances(sink, rows, scores, tolls, wanted);
        return;
    }
    uint matches = wanted & find_matches(sink, rows, scores, tolls);
    if (sink_is_blind(sink)) {
        sink->count += popcount(matches);
        return;
    }
    if (matches && sink->query.goal == GOAL_NEAREST)
        lower_limits(rows, scores, tolls, matches);
    for (; matches && !sink_is_blind(sink); matches &= matches - 1) {
        uint n = lowest_bit(matches), row = pair_row(rows->first, n), column = j + n % 2;
        uint distance = code_distance(code_at(a, row), code_at(b, column));
        if (SIEVE_IS_EXACT || distance <= sink->query.most)
            sink_take(sink, row, column, distance);
    }
    sink->count += popcount(matches);
}

static inline void multiply(int4 scores[BANDS], const struct rows *rows,
                            local const struct stage *stage, uint column)
{
    local const uint *columns = stage->words + column * STAGE_STRIDE;
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        column_fragment fragment = load_columns(columns + step * 8);
#pragma unroll
        for (int band = 0; band < BANDS; band++)
            scores[band] = add_products(step ? scores[band] : rows->starts[band],
                                        rows->fragments[band][step], fragment);
    }
}

static inline bool may_match(const int4 scores[BANDS], int2 tolls)
{
    int2 best = max(scores[0].lo, scores[0].hi);
#pragma unroll
    for (int band = 1; band < BANDS; band++)
        best = max(max(best, scores[band].lo), scores[band].hi);
    return (2 * best.x >= tolls.x) | (2 * best.y + 1 >= tolls.y);
}

static inline int2 own_tolls(local const struct stage *stage, uint column)
{
    return *(local const int2 *)&stage->tolls[column + OWN_COLUMN];
}

/* A bit for each eight columns that may hold a match. Nearly all the time goes here. */
static inline uint sift(const struct rows *rows, local const struct stage *stage, uint column)
{
    uint suspects = 0;
#pragma unroll
    for (uint eight = 0; eight < SIFTED; eight++) {
        int4 scores[BANDS];
        multiply(scores, rows, stage, column + 8 * eight);
        suspects |= (uint)may_match(scores, own_tolls(stage, column + 8 * eight)) << eight;
    }
    return of_any_lane(suspects);
}

/* Once sifting has kept nearly everything, the rest of the stage goes without. */
static inline void search_stage(struct sink *sink, struct rows *rows,
                                local const struct stage *stage, global const uint *a,
                                global const uint *b, uint first, uint count, bool is_shared)
{
    bool crowded = false;
    uint next = is_shared ? warp_index() * 8 * SIFTED : 0;
    for (; next < count; next += (is_shared ? GROUP_WARPS : 1) * 8 * SIFTED) {
        uint suspects = crowded ? (1U << SIFTED) - 1 : sift(rows, stage, next);
        crowded = SIFTED > 1 && popcount(suspects) > SIFTED * 5 / 8;
        for (; suspects; suspects &= suspects - 1) {
            uint column = next + 8 * lowest_bit(suspects);
            int4 scores[BANDS];
            multiply(scores, rows, stage, column);
            inspect(sink, rows, scores, own_tolls(stage, column), a, b,
                    first + column + OWN_COLUMN);
            rejoin_warp();
        }
    }
}

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
match_tensor(TILES, global const ushort *a_weights, global const ushort *b_weights)
{
    local struct sink_scratch scratch;
    local struct stage stage;
    struct sink sink = sink_open(query, found, &scratch);
    struct tile tile = own_tile(&sink.query, first_tile, tile_columns);
    struct rows rows;
    a = code_at(a, sink.query.first_row);
    b = code_at(b, sink.query.first_column);
    b_weights += sink.query.first_column;
    load_bands(&rows, &sink, tile, a, a_weights + sink.query.first_row);
    for (uint first = tile.first_column; first < tile.end_column; first += STAGE_COLUMNS) {
        fill_stage(&stage, b, b_weights, sink.query.slope, first, tile.end_column);
        uint staged = min(tile.end_column - first, (uint)STAGE_COLUMNS);
        search_stage(&sink, &rows, &stage, a, b, first, staged, is_thin(tile));
    }
    sink_close(&sink, &scratch);
}

kernel void weigh_codes(ROWS, global const uint *codes, global ushort *weights)
{
    for (uint row = OWN_FIRST; row < OWN_END; row += GROUP_SIZE)
        weights[row] = (ushort)code_weight(code_at(codes, row));
}
