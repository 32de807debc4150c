/*
 * all_pairs in its CPU shape, without popcounts. Columns are transposed in sheets of 256, so that a
 * plane, one vector, holds the same bit of each. Adding up the planes at which a row has ones, with
 * carry-save adders, gives |a AND b| for the whole sheet, in planes again: about three vector
 * operations for a pair of 256-bit codes. A pair passes the sieve when
 *
 *     score = 2 |a AND b| + (BITS - toll) >= BITS + slack.
 */
#include "pair_match/tile.cl"

typedef uint8 plane;

#define SHEET_PLANES (BITS + 32) /* the codes' bits, then those of BITS - toll */
#define BLANK_PLANE (SHEET_PLANES - 1)
#define SCORE_BITS (32 - __builtin_clz(BITS * (SIEVE_IS_EXACT ? 2 : 3)))

static inline void transpose(plane bits[32])
{
    uint low = 0xFFFF;
#pragma unroll
    for (uint width = 16; width > 0; width /= 2, low ^= low << width) {
        for (uint i = 0; i < 32; i = (i + width + 1) & ~width) {
            plane moved = (bits[i] >> width ^ bits[i + width]) & low;
            bits[i] ^= moved << width;
            bits[i + width] ^= moved;
        }
    }
}

/* Column c of a sheet becomes bit c % 32 of lane c / 32. The rows of this launch are sheets. */
kernel void make_sheets(ROWS, global const struct match_query *query, global const uint *codes,
                        global plane *sheets)
{
    uint count = query->columns, slope = query->slope;
    codes = code_at(codes, query->first_column);
    for (uint sheet = OWN_FIRST; sheet < OWN_END; sheet++) {
        for (uint word = 0; word <= WORDS; word++) {
            union {
                plane planes[32];
                uint lanes[32][8];
            } square;
            for (uint c = 0; c < SHEET_COLUMNS; c++) {
                global const uint *code = code_at(codes, min(sheet * SHEET_COLUMNS + c, count - 1));
                square.lanes[c % 32][c / 32] =
                    word < WORDS ? code[word] : BITS - sieve_toll(code_weight(code), slope);
            }
            transpose(square.planes);
            for (uint bit = 0; bit < 32; bit++)
                sheets[(ulong)sheet * SHEET_PLANES + word * 32 + bit] = square.planes[bit];
        }
    }
}

struct row {
    int weight, limit, slack;
    uint ones[BITS]; /* where a sheet has their planes, in bytes; blank to a multiple of 16 */
};

static inline void list_ones(struct row *row, global const uint *code)
{
    int count = 0;
    for (uint word = 0; word < WORDS; word++) {
        for (uint bits = code[word]; bits; bits &= bits - 1)
            row->ones[count++] = (word * 32 + lowest_bit(bits)) * sizeof(plane);
    }
    row->weight = count;
    while (count % 16)
        row->ones[count++] = BLANK_PLANE * sizeof(plane);
}

/* Each of these adds planes to the sum's lowest digits, and returns the carry. */
static inline plane add_2(plane *digit, plane a, plane b)
{
    plane odd = a ^ b, carry = (a & b) | (odd & *digit);
    *digit ^= odd;
    return carry;
}

static inline plane add_4(plane *sum, global const char *sheet, const uint *ones)
{
#define PLANE(i) *(global const plane *)(sheet + ones[i])
    plane first = add_2(&sum[0], PLANE(0), PLANE(1));
    return add_2(&sum[1], first, add_2(&sum[0], PLANE(2), PLANE(3)));
}

static inline plane add_8(plane *sum, global const char *sheet, const uint *ones)
{
    plane first = add_4(sum, sheet, ones);
    return add_2(&sum[2], first, add_4(sum, sheet, ones + 4));
}

static inline plane add_16(plane *sum, global const char *sheet, const uint *ones)
{
    plane first = add_8(sum, sheet, ones);
    return add_2(&sum[3], first, add_8(sum, sheet, ones + 8));
}

static inline void score_sheet(plane score[SCORE_BITS], const struct row *row,
                               global const plane *sheet)
{
#pragma unroll
    for (int digit = 0; digit < SCORE_BITS; digit++)
        score[digit] = sheet[BITS + digit];
    for (int i = 0; i < row->weight; i += 16) {
        plane carry = add_16(score + 1, (global const char *)sheet, row->ones + i);
#pragma unroll
        for (int digit = 5; digit < SCORE_BITS; digit++)
            carry = add_2(&score[digit], carry, 0);
    }
}

static inline void set_limit(struct row *row, const struct sink *sink, int limit)
{
    row->limit = limit;
    row->slack = sieve_slack(row->weight, limit, sink->query.slope);
}

static inline plane passing(const plane score[SCORE_BITS], int slack)
{
    int needed = max(BITS + slack, 0);
    plane enough = ~0U;
#pragma unroll
    for (int digit = 0; digit < SCORE_BITS; digit++) {
        if (needed >> digit & 1)
            enough &= score[digit];
        else
            enough |= score[digit];
    }
    return enough;
}

/* The columns of a sheet that come before `end`. */
static inline plane columns_before(int end)
{
    int8 bits = end - (int8)(0, 32, 64, 96, 128, 160, 192, 224);
    return as_uint8(bits >= 32) | (((plane)1 << as_uint8(max(bits, (int8)0))) - 1);
}

static inline void take_matches(struct sink *sink, struct row *row, plane matches,
                                global const uint *a, global const uint *b, uint i, uint first)
{
    matches &= columns_before((int)(sink->query.columns - first));
    if (sink->query.same) {
        plane before = query_is_triangle(&sink->query) ? 0 : columns_before((int)(i - first));
        matches &= before | ~columns_before((int)(i + 1 - first));
    }
    ulong lanes[4];
    vstore4(as_ulong4(matches), 0, lanes);
    for (uint lane = 0; lane < 4; lane++) {
        ulong bits = lanes[lane];
        for (; bits && !sink_is_blind(sink); bits &= bits - 1) {
            uint j = first + lane * 64 + (uint)popcount(~bits & (bits - 1));
            int distance = (int)code_distance(code_at(a, i), code_at(b, j));
            if (distance > row->limit)
                continue;
            sink_take(sink, i, j, (uint)distance);
            if (sink->query.goal == GOAL_NEAREST)
                set_limit(row, sink, distance - 1);
        }
        sink->count += popcount(bits);
    }
}

kernel void match_planes(TILES, global const plane *sheets)
{
    local struct sink_scratch scratch;
    struct sink sink = sink_open(query, found, &scratch);
    struct tile tile = own_tile(&sink.query, first_tile, tile_columns);
    struct row rows[TILE_ROWS];
    a = code_at(a, sink.query.first_row);
    b = code_at(b, sink.query.first_column);
    for (uint i = tile.first_row; i < tile.end_row; i++) {
        list_ones(&rows[i - tile.first_row], code_at(a, i));
        set_limit(&rows[i - tile.first_row], &sink, sink_limit(&sink, i, tile.first_column));
    }
    for (uint first = tile.first_column; first < tile.end_column; first += SHEET_COLUMNS) {
        for (uint i = tile.first_row; i < tile.end_row; i++) {
            struct row *row = &rows[i - tile.first_row];
            if (row->slack == SHUT_OUT)
                continue;
            plane score[SCORE_BITS];
            score_sheet(score, row, sheets + (ulong)first / SHEET_COLUMNS * SHEET_PLANES);
            plane matches = passing(score, row->slack);
            if (sink.query.least > 0)
                matches &= ~passing(score, row->weight - (int)sink.query.least + 1);
            ulong4 lanes = as_ulong4(matches);
            if (lanes.x | lanes.y | lanes.z | lanes.w)
                take_matches(&sink, row, matches, a, b, i, first);
        }
    }
    sink_close(&sink, &scratch);
}
