/*
 * Only centres need their neighbours listed, so the pairs of a crowd never are. The codes are taken
 * in order of degree, a window of free ones at a time. Comparing the window with itself shows which
 * of them are centres, and those are then searched against all the codes. Equal codes share their
 * fate, so where all fit the device, only the last of each takes part.
 */
#include "kinds/pair_match/centres.h"

#include <stdlib.h>
#include <string.h>

#include "kinds/pair_match/distinct.h"
#include "kinds/pair_match/keys.h"
#include "kinds/pair_match/launch.h"
#include "kinds/pair_match/search.h"

enum {
    GPU_WINDOW = 2048,
    CPU_WINDOW = 1024,
    /* An index is built for each window. Where lists are short, it is cheaper to make them all. */
    UNSIFTED_WINDOW = (1 << 20) - 1,
    UNSIFTED_DEGREE = 256,
    TANIMOTO_SLICE = 1 << 24 /* leaves room in a key for its long distances */
};

static const struct match_output listing = {.goal = GOAL_PAIRS, .found_bytes = keys_found_bytes};

/* Its codes are the job's, or else the distinct ones, numbered in the order of their last rows. */
struct centre_search {
    struct match_search search;
    struct match match;            /* the job's, but listing pairs */
    struct device_column distinct; /* if it has a buffer */
    uint32_t codes, slice;         /* all, and as columns at a time */
    const uint32_t *degrees;
    uint32_t *claims;

    const uint32_t *order; /* the codes that have neighbours */
    uint32_t next, end;    /* in that */

    uint32_t *window; /* free codes from `next` on, and later the centres among them */
    uint32_t count;
};

/* A counting sort: most neighbours first, and then the higher index. `ends` is zeroed room. */
static void order_by_degree(struct centre_search *centres, uint32_t *ends, uint32_t *order)
{
    const uint32_t *degrees = centres->degrees;
    for (uint32_t code = 0; code < centres->codes; code++)
        ends[degrees[code]]++;
    centres->order = order;
    centres->end = centres->codes - ends[0];
    for (uint32_t degree = centres->match.rows.count - 1; degree > 0; degree--)
        ends[degree - 1] += ends[degree];
    for (uint32_t code = 0; code < centres->codes; code++)
        order[--ends[degrees[code]]] = code;
}

static struct device_column load_slice(struct centre_search *centres, uint32_t first,
                                       uint32_t count)
{
    struct match_block block = {.search = &centres->search};
    if (centres->distinct.buffer)
        return column_hold(centres->search.run, &centres->distinct);
    return load_codes(&block, &centres->match.rows, first, count);
}

static void fill_window(struct centre_search *centres, uint32_t most)
{
    centres->count = 0;
    for (uint32_t at = centres->next; at < centres->end && centres->count < most; at++) {
        if (!centres->claims[centres->order[at]])
            centres->window[centres->count++] = centres->order[at];
    }
}

static struct device_column load_picks(struct centre_search *centres, const uint32_t *codes,
                                       uint32_t count)
{
    struct run *run = centres->search.run;
    struct match_block block = {.search = &centres->search};
    struct device_column picked = load_alloc(run, &centres->match, count);
    struct buffer *picks = run_upload(run, codes, count * sizeof *codes);
    for (uint32_t first = 0, length; first < centres->codes && run_ok(run); first += length) {
        length = MIN(centres->slice, centres->codes - first);
        struct device_column slice = load_slice(centres, first, length);
        launch_rows(&block, ((struct row_launch){"pick_codes", .end = count}), arg_buffer(picks),
                    arg_buffer(slice.buffer), arg_u32(first), arg_u32(length),
                    arg_buffer(picked.buffer));
        column_release(run, &slice);
    }
    run_release(run, picks);
    return picked;
}

static void strike_out(struct centre_search *centres, const uint32_t *square, size_t row_words)
{
    uint32_t claimed[GPU_WINDOW / 32] = {0}, kept = 0;
    for (uint32_t n = 0; n < centres->count; n++) {
        if (claimed[n / 32] >> n % 32 & 1)
            continue;
        for (size_t word = 0; word < row_words; word++)
            claimed[word] |= square[n * row_words + word];
        centres->window[kept++] = centres->window[n];
    }
    centres->count = kept;
}

/* Leaves only the centres in the window. */
static void sift_window(struct centre_search *centres)
{
    struct run *run = centres->search.run;
    struct match_block block = {.search = &centres->search};
    size_t row_words = divide_up(centres->count, 32), words = centres->count * row_words;
    uint32_t *square = malloc(MAX(words, 1) * sizeof *square);
    if (!square) {
        error_memory(&run->error);
        return;
    }
    struct device_column codes = load_picks(centres, centres->window, centres->count);
    struct buffer *matches = run_alloc(run, words * sizeof *square);
    struct row_launch rows = {"match_square", .end = words, .cost = 32 * centres->match.words};
    launch_rows(&block, rows, arg_buffer(codes.buffer), arg_u32(centres->count),
                arg_u32(centres->match.most), arg_buffer(matches));
    if (run_read(run, matches, 0, words * sizeof *square, square))
        strike_out(centres, square, row_words);
    run_release(run, matches);
    column_release(run, &codes);
    free(square);
}

/* Keeps as many as there is room to list the pairs of, one at least, and returns those pairs. */
static uint64_t trim_window(struct centre_search *centres)
{
    uint64_t pairs = 0, room = keys_room(&centres->search);
    for (uint32_t n = 0; n < centres->count; n++) {
        uint64_t more = MIN(centres->degrees[centres->window[n]] + 1, centres->codes);
        if (n > 0 && pairs + more > room)
            centres->count = n;
        else
            pairs += more;
    }
    return pairs;
}

/* Pairs come in the window's order, so a code that is free at its turn is a centre. */
static void claim(void *context, struct listed_row pair)
{
    struct centre_search *centres = context;
    uint32_t centre = centres->window[pair.i], *claims = centres->claims;
    if (!claims[centre])
        claims[centre] = centre + 1;
    if (claims[centre] == centre + 1 && !claims[pair.j])
        claims[pair.j] = centre + 1;
}

static void claim_neighbours(struct centre_search *centres)
{
    struct run *run = centres->search.run;
    uint64_t pairs = trim_window(centres);
    struct device_column rows = load_picks(centres, centres->window, centres->count);
    for (uint32_t first = 0, count; first < centres->codes && run_ok(run); first += count) {
        count = MIN(centres->slice, centres->codes - first);
        struct match_block block = {
            .search = &centres->search,
            .area = {.rows = centres->count, .first_column = first, .columns = count},
            .a = rows};
        block.b = load_slice(centres, first, count);
        uint64_t capacity = MIN(pairs, (uint64_t)centres->count * count);
        uint64_t found = keys_search(&block, capacity);
        if (found > capacity)
            error_fill(&run->error, ERROR_INTERNAL, "", "a centre has more neighbours than before");
        else
            keys_take_block(&block, found, (struct pair_taker){claim, centres});
        run_release(run, block.found);
        column_release(run, &block.b);
    }
    column_release(run, &rows);
}

static void claim_all(struct centre_search *centres, bool was_indexed)
{
    struct run *run = centres->search.run;
    struct stage stage = run->stage;
    uint64_t most_codes = centres->search.most_codes;
    uint32_t sifted = MIN(run->gpu_shape ? GPU_WINDOW : CPU_WINDOW, MAX(most_codes / 8, 1));
    uint64_t spare = centres->slice == centres->codes ? most_codes - centres->codes : 0;
    bool may_skip_sifting = was_indexed && spare > sifted;

    while (centres->next < centres->end && run_ok(run)) {
        uint32_t code = centres->order[centres->next];
        if (centres->claims[code]) {
            centres->next++;
            continue;
        }
        double done = (double)centres->next / centres->end;
        run_enter_stage(run, stage, done, done);
        bool sifts = !may_skip_sifting || centres->degrees[code] > UNSIFTED_DEGREE;
        centres->match.algorithm = sifts ? ALGORITHM_ALL_PAIRS : ALGORITHM_AUTO;
        fill_window(centres, sifts ? sifted : MIN(spare, UNSIFTED_WINDOW));
        if (sifts)
            sift_window(centres);
        claim_neighbours(centres);
        if (run_checkpoint(run, 1) && !centres->claims[code])
            error_fill(&run->error, ERROR_INTERNAL, "", "a centre has lost its neighbours");
    }
    run->stage = stage;
}

/*
 * Numbers the distinct codes, and leaves them on the device. Fills `codes` with each row's, and
 * `lasts` with each one's last row. `room` is for two numbers a row.
 */
static void set_twins_aside(struct centre_search *centres, uint32_t *codes, uint32_t *lasts,
                            uint32_t *room)
{
    struct run *run = centres->search.run;
    uint32_t rows = centres->codes;
    struct match_block block = {.search = &centres->search, .area = area_whole(&centres->match)};
    block.a = load_slice(centres, 0, rows);
    struct distinct_block distinct = distinct_open(&block);
    column_release(run, &block.a);
    distinct_find_nodes(run, &distinct.sides[0], 0, room, codes);
    uint32_t count = distinct_nodes(&distinct), *numbers = room;
    distinct_close(&distinct);
    if (!run_ok(run))
        return;

    memset(numbers, 0xFF, count * sizeof *numbers);
    for (uint32_t row = rows, next = count; row-- > 0;) {
        if (numbers[codes[row]] == UINT32_MAX)
            lasts[numbers[codes[row]] = --next] = row;
        codes[row] = numbers[codes[row]];
    }
    centres->distinct = load_picks(centres, lasts, count);
    centres->codes = centres->slice = count;
}

/* `room` is zeroed, and for two numbers a row. */
static void claim_codes(struct centre_search *centres, uint32_t *room, bool was_indexed)
{
    centres->window = room;
    order_by_degree(centres, room, room + centres->match.rows.count);
    claim_all(centres, was_indexed);
}

/* `room` is zeroed, and for five numbers a row. */
static void claim_distinct(struct centre_search *centres, struct clustering *clustering,
                           uint32_t *room)
{
    size_t rows = centres->codes;
    uint32_t *codes = room + 2 * rows, *lasts = codes + rows, *claims = lasts + rows;
    uint32_t *degrees = clustering->degrees.data, *row_claims = clustering->claims.data;
    set_twins_aside(centres, codes, lasts, room);
    if (run_ok(centres->search.run)) {
        for (uint32_t code = 0; code < centres->codes; code++)
            degrees[code] = degrees[lasts[code]];
        centres->claims = claims;
        claim_codes(centres, memset(room, 0, rows * sizeof *room), clustering->was_indexed);
        for (size_t row = 0; row < rows; row++)
            row_claims[row] = claims[codes[row]] ? lasts[claims[codes[row]] - 1] + 1 : 0;
    }
    column_release(centres->search.run, &centres->distinct);
}

bool centres_claim(struct match_answer *answer, struct clustering *clustering)
{
    struct run *run = answer->run;
    uint32_t rows = answer->match->rows.count;
    if (rows < 2)
        return run_ok(run);
    const char *algorithm = answer->job->algorithm;
    struct centre_search centres = {.search = search_begin(answer),
                                    .match = *answer->match,
                                    .codes = rows,
                                    .degrees = clustering->degrees.data,
                                    .claims = clustering->claims.data};
    centres.match.output = &listing;
    centres.search.match = &centres.match;
    uint64_t most_codes = centres.search.most_codes;
    centres.slice = rows <= most_codes ? rows : most_codes - most_codes / 8;
    if (centres.match.is_tanimoto)
        centres.slice = MIN(centres.slice, TANIMOTO_SLICE);

    bool all_fit = centres.slice == rows;
    struct scratch room = {.folder = clustering->claims.folder};
    if (scratch_grow(&room, rows * sizeof(uint32_t) * (all_fit ? 5 : 2), &run->error)) {
        if (all_fit)
            claim_distinct(&centres, clustering, room.data);
        else
            claim_codes(&centres, room.data, clustering->was_indexed);
    }
    scratch_clear(&room);
    answer->job->algorithm = algorithm;
    return run_ok(run);
}
