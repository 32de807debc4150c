/* `nearest`: for each code, the nearest other one. */
#include "column/scratch.h"
#include "engine/output.h"
#include "kinds/pair_match/contest.h"
#include "kinds/pair_match/listing.h"
#include "kinds/pair_match/metric.h"

enum {
    STRETCH_ROWS = 1 << 19
};

struct nearest_answer {
    struct match_answer answer;
    struct scratch best; /* for each of its rows a uint64, as in `found`: the greater, the nearer */

    /* Of what is being added. */
    uint32_t next_row, first_column;
};

static struct nearest_answer *nearest_of(struct match_answer *answer)
{
    return CONTAINER_OF(answer, struct nearest_answer, answer);
}

/* Without a match, both halves of the complement are LISTED_NONE. */
static bool next_row(struct match_answer *answer, uint64_t index, struct listed_row *row)
{
    struct scratch *scratch = &nearest_of(answer)->best;
    uint64_t best = ((const uint64_t *)scratch->data)[index];
    *row = (struct listed_row){.i = index, .j = ~best, .number = ~best >> 32};
    scratch_note_use(scratch, sizeof best);
    return true;
}

static const struct listing_form form = {.j = "j", .may_lack_j = true, .next_row = next_row};

static bool check(struct job *job, struct error *error)
{
    struct match *match = job->plan;
    match->top = 1;
    listing_declare(job, &form);
    return metric_refuse_exact(job, "nearest", error);
}

static uint64_t found_bytes(const struct match_query *query)
{
    return query->rows * sizeof(uint64_t);
}

static bool begin(struct match_answer *answer)
{
    struct scratch *best = &nearest_of(answer)->best;
    best->folder = answer->job->destination.folder;
    return scratch_grow(best, answer->rows * sizeof(uint64_t), &answer->run->error);
}

static void release(struct match_answer *answer)
{
    scratch_clear(&nearest_of(answer)->best);
}

static bool take_rows(void *context, const void *piece, size_t bytes, struct error *error)
{
    (void)error;
    struct nearest_answer *nearest = context;
    const uint64_t *found = piece;
    uint64_t *best = nearest->best.data;
    size_t count = bytes / sizeof *found;
    for (size_t n = 0, row = nearest->next_row; n < count; n++, row++) {
        if (found[n])
            best[row] = MAX(best[row], found[n] - nearest->first_column);
    }
    nearest->next_row += count;
    scratch_note_use(&nearest->best, bytes);
    return true;
}

static void add_pair(struct match_answer *answer, struct listed_row pair)
{
    struct scratch *scratch = &nearest_of(answer)->best;
    uint64_t *best = (uint64_t *)scratch->data + (pair.i - answer->first_row);
    *best = MAX(*best, ~((uint64_t)pair.number << 32 | pair.j));
    scratch_note_use(scratch, sizeof *best);
}

/* Only Hamming's sieve can be narrowed match by match. */
static enum block_outcome search_block(struct match_answer *answer, struct match_block *block)
{
    if (answer->match->is_tanimoto)
        return contest_block(answer, block);
    struct nearest_answer *nearest = nearest_of(answer);
    nearest->next_row = block->area.first_row - answer->first_row;
    nearest->first_column = block->area.first_column;
    return block_collect(block, take_rows, nearest);
}

static bool add_found(struct match_answer *answer, void *found)
{
    return take_rows(nearest_of(answer), found, answer->rows * sizeof(uint64_t),
                     &answer->run->error);
}

static bool pack(struct match_answer *answer)
{
    struct scratch *scratch = &nearest_of(answer)->best;
    const uint64_t *best = scratch->data;
    for (uint32_t first = 0; first < answer->rows && run_ok(answer->run); first += STRETCH_ROWS) {
        size_t bytes = MIN(answer->rows - first, STRETCH_ROWS) * sizeof *best;
        output_partial(answer->run, answer->job, best + first, bytes);
        scratch_note_use(scratch, bytes);
    }
    return run_ok(answer->run);
}

/* Each part's rows follow the last one's. */
static bool merge(struct match_answer *answer, struct partial partial)
{
    struct nearest_answer *nearest = nearest_of(answer);
    if (partial.length / sizeof(uint64_t) > answer->rows - nearest->next_row)
        return error_set(&answer->run->error, ERROR_INTERNAL, "a part has too many rows");
    return take_rows(nearest, partial.data, partial.length, &answer->run->error);
}

static bool write_nearest(struct match_answer *answer)
{
    return listing_write(answer, &form);
}

const struct match_output nearest_output = {
    .check = check,
    .goal = GOAL_NEAREST,
    .compares_both_ways = true,
    .found_bytes = found_bytes,
    .answer_size = sizeof(struct nearest_answer),
    .begin = begin,
    .release = release,
    .search_block = search_block,
    .add_found = add_found,
    .add_pair = add_pair,
    .pack = pack,
    .merge = merge,
    .write = write_nearest,
};
