/*
 * Only centres need their neighbours listed, so the pairs of a crowd never are. The codes are taken
 * in order of degree, a window of free ones at a time. Comparing the window with itself shows which
 * of them are centres, and those are then searched against all the codes.
 */
#include "kinds/pair_match/centres.h"

#include <stdlib.h>
#include <string.h>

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

struct centre_search {
    struct match_search search;
    struct match match; /* the job's, but listing pairs */
    const uint32_t *degrees;
    uint32_t *claims;
    uint32_t slice; /* columns at a time */

    const uint32_t *order; /* the codes that have neighbours */
    uint32_t next, end;    /* in that */

    uint32_t *window; /* free codes from `next` on, and later the centres among them */
    uint32_t count;
};

/* A counting sort: most neighbours first, and then the higher index. Returns how many have any. */
static uint32_t order_by_degree(const uint32_t *degrees, uint32_t count, uint32_t *ends,
                                uint32_t *order)
{
    for (uint32_t code = 0; code < count; code++)
        ends[degrees[code]]++;
    uint32_t lonely = ends[0];
    for (uint32_t degree = count - 1; degree > 0; degree--)
        ends[degree - 1] += ends[degree];
    for (uint32_t code = 0; code < count; code++)
        order[--ends[degrees[code]]] = code;
    return count - lonely;
}

static void fill_window(struct centre_search *centres, uint32_t most)
{
    centres->count = 0;
    for (uint32_t at = centres->next; at < centres->end && centres->count < most; at++) {
        if (!centres->claims[centres->order[at]])
            centres->window[centres->count++] = centres->order[at];
    }
}

static struct device_column load_window(struct centre_search *centres)
{
    struct run *run = centres->search.run;
    const struct codes *all = &centres->match.rows;
    struct match_block block = {.search = &centres->search};
    struct device_column picked = load_alloc(run, &centres->match, centres->count);
    struct buffer *picks = run_upload(run, centres->window, centres->count * sizeof(uint32_t));
    for (uint32_t first = 0, count; first < all->count && run_ok(run); first += count) {
        count = MIN(centres->slice, all->count - first);
        struct device_column slice = load_codes(&block, all, first, count);
        launch_rows(&block, ((struct row_launch){"pick_codes", .end = centres->count}),
                    arg_buffer(picks), arg_buffer(slice.buffer), arg_u32(first), arg_u32(count),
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
    struct device_column codes = load_window(centres);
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
        uint64_t more = centres->degrees[centres->window[n]] + UINT64_C(1);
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
    const struct codes *all = &centres->match.rows;
    uint64_t pairs = trim_window(centres);
    struct device_column rows = load_window(centres);
    for (uint32_t first = 0, count; first < all->count && run_ok(run); first += count) {
        count = MIN(centres->slice, all->count - first);
        struct match_block block = {
            .search = &centres->search,
            .area = {.rows = centres->count, .first_column = first, .columns = count},
            .a = rows};
        block.b = load_codes(&block, all, first, count);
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
    uint64_t most_codes = centres->search.most_codes, count = centres->match.rows.count;
    uint64_t spare = count < most_codes ? most_codes - count : most_codes / 4;
    uint32_t sifted = MIN(run->gpu_shape ? GPU_WINDOW : CPU_WINDOW, MAX(most_codes / 8, 1));
    centres->slice = count <= most_codes ? count : most_codes - sifted;
    if (centres->match.is_tanimoto)
        centres->slice = MIN(centres->slice, TANIMOTO_SLICE);
    bool may_skip_sifting = was_indexed && centres->slice == count && spare > sifted;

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

bool centres_claim(struct match_answer *answer, struct clustering *clustering)
{
    struct run *run = answer->run;
    uint32_t count = answer->match->rows.count;
    const char *algorithm = answer->job->algorithm;
    struct scratch room = {.folder = clustering->claims.folder};
    if (count > 1 && scratch_grow(&room, count * sizeof(uint32_t[2]), &run->error)) {
        uint32_t *order = room.data, *spare = order + count;
        struct centre_search centres = {
            .search = search_begin(answer),
            .match = *answer->match,
            .degrees = clustering->degrees.data,
            .claims = clustering->claims.data,
            .order = order,
            .end = order_by_degree(clustering->degrees.data, count, spare, order),
            .window = spare,
        };
        centres.match.output = &listing;
        centres.search.match = &centres.match;
        claim_all(&centres, clustering->was_indexed);
    }
    scratch_clear(&room);
    answer->job->algorithm = algorithm;
    return run_ok(run);
}
