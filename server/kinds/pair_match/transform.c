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
#include "engine/slicer.h"
#include "kinds/pair_match/algorithms.h"

enum {
    SUMS_BYTES = (TRANSFORM_MAX_BITS + 1) * sizeof(uint64_t[2]),
    PLAIN_BITS = 16, /* a table this small is quicker to use than to make smaller */
    GPU_ITEM_ROWS = 16,
    CPU_ITEM_ROWS = 1 << 17
};

enum match_side {
    SIDE_ROWS,
    SIDE_COLUMNS
};

static uint32_t slice_rows(const struct match_search *search)
{
    /* Codes that are padded are held twice for a moment. */
    uint64_t bytes = code_bytes(search->match);
    struct footprint footprint = {.row_bytes = 2 * bytes, .widest = bytes};
    return MIN(slicer_rows_that_fit(search->run, footprint), GIB / bytes);
}

/* Runs a kernel over the codes of one side, with them as its first argument. */
static bool visit_codes(struct match_block *block, enum match_side side, const char *kernel,
                        struct argument *arguments, size_t count)
{
    struct run *run = block->search->run;
    struct buffer *loaded = side == SIDE_ROWS ? block->a.buffer : block->b.buffer;
    uint32_t first = side == SIDE_ROWS ? block->area.first_row : block->area.first_column;
    uint32_t left = side == SIDE_ROWS ? block->area.rows : block->area.columns;
    struct row_launch rows = {kernel, .end = left,
                              .item_rows = run->gpu_shape ? GPU_ITEM_ROWS : CPU_ITEM_ROWS};
    if (loaded) {
        arguments[0] = arg_buffer(loaded);
        return launch_rows_with(block, rows, arguments, count);
    }
    const struct match *match = block->search->match;
    const struct codes *all = side == SIDE_ROWS ? &match->rows : &match->columns;
    uint32_t slice = slice_rows(block->search);
    for (; left > 0 && run_ok(run); first += rows.end, left -= rows.end) {
        rows.end = MIN(left, slice);
        struct device_column codes = load_codes(block, all, first, rows.end);
        arguments[0] = arg_buffer(codes.buffer);
        launch_rows_with(block, rows, arguments, count);
        column_release(run, &codes);
        run_checkpoint(run, block->done);
    }
    return run_ok(run);
}

bool transform_survey(struct match_block *block, struct varying_bits *varying)
{
    struct run *run = block->search->run;
    const struct match *match = block->search->match;
    uint32_t words = match->words, bounded = forms_bounded_bits(match), seen[2 * MATCH_MAX_WORDS];
    if (bounded <= PLAIN_BITS && bounded < match->bits) {
        *varying = (struct varying_bits){bounded, {(1U << bounded) - 1}};
        return true;
    }
    *varying = (struct varying_bits){0};
    struct buffer *buffer = launch_zeros(run, 2 * words * sizeof *seen);
    struct argument arguments[] = {{0}, arg_buffer(buffer)};
    visit_codes(block, SIDE_ROWS, "survey_bits", arguments, COUNT_OF(arguments));
    if (!block->area.same)
        visit_codes(block, SIDE_COLUMNS, "survey_bits", arguments, COUNT_OF(arguments));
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
    return (sizeof(int32_t) << MAX(bits, TRANSFORM_PASS_BITS)) + SUMS_BYTES;
}

bool transform_fits(const struct match_block *block, uint32_t varying_bits)
{
    const struct run *run = block->search->run;
    return varying_bits <= TRANSFORM_MAX_BITS &&
           table_bytes(varying_bits) <= run->info->largest_buffer &&
           table_bytes(varying_bits) << !block->area.same <= run_memory_left(run) * 3 / 4;
}

double transform_entries(uint32_t varying_bits, bool same)
{
    uint64_t passes = divide_up(varying_bits, TRANSFORM_PASS_BITS) * (same ? 1 : 2) + 1;
    return (double)(passes << varying_bits);
}

/* The runs of varying bits, as gather_fields reads them. */
static struct buffer *upload_fields(struct run *run, const struct varying_bits *varying)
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

static struct buffer *transform_side(struct match_block *block, enum match_side side,
                                     struct buffer *fields, uint32_t bits)
{
    struct buffer *table = launch_zeros(block->search->run, table_bytes(bits));
    struct argument arguments[] = {{0}, arg_buffer(fields), arg_u32(bits), arg_buffer(table)};
    visit_codes(block, side, "count_values", arguments, COUNT_OF(arguments));
    struct row_launch rows = {"transform_bits", .end = 1U << (bits - TRANSFORM_PASS_BITS),
                              .cost = 1 << TRANSFORM_PASS_BITS};
    for (uint32_t done = 0; done < bits; done += TRANSFORM_PASS_BITS) {
        uint32_t shift = MIN(done, bits - TRANSFORM_PASS_BITS);
        launch_rows(block, rows, arg_buffer(table), arg_u32(shift), arg_u32(done - shift));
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

static void add_to_answer(struct match_block *block, uint32_t bits, const uint64_t (*sums)[2])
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
    block->search->match->output->add_histogram(block->search->answer, histogram, bits + 1);
}

bool transform_run(struct match_block *block, const struct varying_bits *varying)
{
    struct run *run = block->search->run;
    if (varying->count > TRANSFORM_MAX_BITS)
        return error_invalid(&run->error, "algorithm",
                             "transform takes codes that differ in up to %d bits, and these differ "
                             "in %u; leave algorithm out",
                             TRANSFORM_MAX_BITS, varying->count);
    uint32_t bits = MAX(varying->count, TRANSFORM_PASS_BITS), row_bits = (bits - 2) / 2;
    uint64_t sums[TRANSFORM_MAX_BITS + 1][2];
    struct buffer *fields = upload_fields(run, varying);
    struct buffer *a = transform_side(block, SIDE_ROWS, fields, bits);
    struct buffer *b = block->area.same ? NULL : transform_side(block, SIDE_COLUMNS, fields, bits);
    struct row_launch rows = {"sum_products", .end = 1U << (bits - row_bits),
                              .cost = 1U << row_bits};
    launch_rows(block, rows, arg_buffer(a), arg_buffer(b ? b : a), arg_u32(bits),
                arg_u32(row_bits));
    if (run_read(run, a, sizeof(int32_t) << bits, sizeof sums, sums))
        add_to_answer(block, bits, sums);
    run_release(run, fields);
    run_release(run, a);
    run_release(run, b);
    return run_ok(run);
}
