/*
 * Codes that differ in few bits need no pairs. With A and B the Walsh-Hadamard transforms of the
 * two sides' counts of each value, over n bits, MacWilliams' identity gives the pairs at distance
 * d:
 *
 *     2^-n * sum over w of K(d, w) * (sum of A[u] B[u] over the u of weight w),
 *
 * where K(d, w) is the coefficient of z^d in (1 - z)^w (1 + z)^(n - w). The device leaves only the
 * inner sums. The outer one may wrap on its way, but ends below 2^90, so 128 bits make it exact.
 */
#include "kinds/pair_match/search.h"

enum {
    PASS_BITS = 5,
    SUMS_BYTES = (TRANSFORM_MAX_BITS + 1) * sizeof(uint64_t[2]),
    PLAIN_BITS = 16, /* a table this small is quicker to use than to make smaller */
    GPU_ITEM_ROWS = 16,
    CPU_ITEM_ROWS = 1 << 17
};

/* Runs a kernel over the codes of the rows or of the columns, with them as its first argument. */
static bool visit_codes(struct block *block, bool columns, const char *kernel,
                        struct argument *arguments, size_t count)
{
    struct run *run = block->search->run;
    const struct match *match = block->search->match;
    struct buffer *loaded = columns ? block->b : block->a;
    uint32_t first = columns ? block->area.first_column : block->area.first_row;
    uint32_t left = columns ? block->area.columns : block->area.rows;
    uint64_t room = MIN(run_memory_left(run) / 2, run->info->largest_buffer);
    uint32_t slice = loaded ? left : MAX(MIN(room, GIB) / (match->words * sizeof(uint32_t)), 1);
    struct rows rows = {kernel, .item_rows = run->gpu_shape ? GPU_ITEM_ROWS : CPU_ITEM_ROWS};
    for (; left > 0 && run_ok(run); first += rows.end, left -= rows.end) {
        rows.end = MIN(left, slice);
        struct input *input = columns ? match->columns : match->rows;
        arguments[0] = arg_buffer(loaded ? loaded : codes_load(run, match, input, first, rows.end));
        block_launch_with(block, rows, arguments, count);
        if (!loaded) {
            run_release(run, arguments[0].buffer);
            run_checkpoint(run, block_progress(block));
        }
    }
    return run_ok(run);
}

bool transform_survey(struct block *block, struct varying *varying)
{
    struct run *run = block->search->run;
    const struct match *match = block->search->match;
    uint32_t words = match->words, bounded = codes_bounded_bits(match), seen[2 * MATCH_MAX_WORDS];
    if (bounded <= PLAIN_BITS && bounded < match->bits) {
        *varying = (struct varying){bounded, {(1U << bounded) - 1}};
        return true;
    }
    *varying = (struct varying){0};
    struct buffer *buffer = block_zeros(block, 2 * words * sizeof *seen);
    struct argument arguments[] = {{0}, arg_buffer(buffer)};
    for (int side = 0; side <= !block->area.same; side++)
        visit_codes(block, side, "survey_bits", arguments, COUNT_OF(arguments));
    bool ok = run_read(run, buffer, 0, 2 * words * sizeof *seen, seen);
    for (uint32_t word = 0; ok && word < words; word++) {
        varying->mask[word] = seen[word] & seen[words + word];
        varying->count += (uint32_t)__builtin_popcount(varying->mask[word]);
    }
    run_release(run, buffer);
    return ok;
}

/* With room for the sums, so that one command clears both. */
static uint64_t table_bytes(uint32_t bits)
{
    return (sizeof(int32_t) << MAX(bits, PASS_BITS)) + SUMS_BYTES;
}

bool transform_fits(const struct block *block, uint32_t varying_bits)
{
    const struct run *run = block->search->run;
    return varying_bits <= TRANSFORM_MAX_BITS &&
           table_bytes(varying_bits) <= run->info->largest_buffer &&
           table_bytes(varying_bits) << !block->area.same <= run_memory_left(run) * 3 / 4;
}

/* The runs of varying bits, as gather_fields reads them. */
static struct buffer *upload_fields(struct run *run, const struct varying *varying)
{
    uint8_t fields[TRANSFORM_MAX_BITS + 1][4] = {0};
    size_t count = 0;
    for (unsigned word = 0; word < MATCH_MAX_WORDS; word++) {
        for (uint64_t mask = varying->mask[word]; mask; count++) {
            int lowest = __builtin_ctzll(mask), length = __builtin_ctzll(~(mask >> lowest));
            fields[count][0] = (uint8_t)word;
            fields[count][1] = (uint8_t)lowest;
            fields[count][2] = (uint8_t)length;
            mask &= UINT64_MAX << (lowest + length);
        }
    }
    return run_upload(run, fields, sizeof fields);
}

static struct buffer *transform_side(struct block *block, bool columns, struct buffer *fields,
                                     uint32_t bits)
{
    struct buffer *table = block_zeros(block, table_bytes(bits));
    struct argument arguments[] = {{0}, arg_buffer(fields), arg_u32(bits), arg_buffer(table)};
    visit_codes(block, columns, "count_values", arguments, COUNT_OF(arguments));
    struct rows rows = {"transform_bits", .end = 1U << (bits - PASS_BITS), .cost = 1 << PASS_BITS};
    for (uint32_t done = 0; done < bits; done += PASS_BITS) {
        uint32_t shift = MIN(done, bits - PASS_BITS);
        block_launch(block, rows, arg_buffer(table), arg_u32(shift), arg_u32(done - shift));
    }
    return table;
}

static void add_distances(uint32_t bits, uint32_t weight, unsigned __int128 sum,
                          unsigned __int128 *scaled)
{
    int64_t coefficients[TRANSFORM_MAX_BITS + 1] = {1};
    for (uint32_t factor = 0; factor < bits; factor++) {
        for (uint32_t d = factor + 1; d > 0; d--)
            coefficients[d] += factor < weight ? -coefficients[d - 1] : coefficients[d - 1];
    }
    for (uint32_t d = 0; d <= bits; d++)
        scaled[d] += (unsigned __int128)coefficients[d] * sum;
}

static void add_findings(struct block *block, uint32_t bits, const uint64_t (*sums)[2])
{
    unsigned __int128 scaled[TRANSFORM_MAX_BITS + 1] = {0};
    for (uint32_t weight = 0; weight <= bits; weight++) {
        unsigned __int128 high = (unsigned __int128)(int64_t)sums[weight][1];
        add_distances(bits, weight, (high << 32) + sums[weight][0], scaled);
    }
    /* Among the same codes, each pair was counted both ways, and each code with itself. */
    uint64_t histogram[TRANSFORM_MAX_BITS + 1];
    for (uint32_t d = 0; d <= bits; d++) {
        uint64_t pairs = (uint64_t)(scaled[d] >> bits);
        histogram[d] = block->area.same ? (pairs - (d ? 0 : block->area.rows)) / 2 : pairs;
    }
    findings_add_histogram(block->search->match, block->search->findings, histogram, bits + 1);
}

bool transform_run(struct block *block, const struct varying *varying)
{
    struct run *run = block->search->run;
    if (varying->count > TRANSFORM_MAX_BITS)
        return error_invalid(&run->error, "algorithm",
                             "transform takes codes that differ in up to %d bits, and these differ "
                             "in %u; leave algorithm out",
                             TRANSFORM_MAX_BITS, varying->count);
    uint32_t bits = MAX(varying->count, PASS_BITS), row_bits = (bits - 2) / 2;
    uint64_t sums[TRANSFORM_MAX_BITS + 1][2];
    struct buffer *fields = upload_fields(run, varying);
    struct buffer *a = transform_side(block, false, fields, bits);
    struct buffer *b = block->area.same ? NULL : transform_side(block, true, fields, bits);
    struct rows rows = {"sum_products", .end = 1U << (bits - row_bits), .cost = 1U << row_bits};
    block_launch(block, rows, arg_buffer(a), arg_buffer(b ? b : a), arg_u32(bits),
                 arg_u32(row_bits));
    if (run_read(run, a, sizeof(int32_t) << bits, sizeof sums, sums))
        add_findings(block, bits, sums);
    run_release(run, fields);
    run_release(run, a);
    run_release(run, b);
    return run_ok(run);
}
