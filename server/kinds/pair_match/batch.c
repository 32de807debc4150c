/* Small jobs of one width, whatever their outputs: a work-group each, in one launch. */
#include "engine/batch.h"

#include "kinds/pair_match/launch.h"
#include "kinds/pair_match/search.h"

enum {
    SMALL_WORDS = 1 << 12,
    SMALL_PAIR_WORDS = 1 << 18,
    SMALL_FOUND_WORDS = 1 + (1 << 13)
};

/* With room to list every pair. */
static struct match_query whole_query(const struct match *match)
{
    return area_query(match, area_whole(match), area_pairs(match, area_whole(match)));
}

static uint64_t found_words(const struct match *match)
{
    struct match_query query = whole_query(match);
    return match->output->found_bytes(&query) / sizeof(uint64_t);
}

bool search_is_small(const struct match *match)
{
    struct area area = area_whole(match);
    return match->algorithm <= ALGORITHM_ALL_PAIRS && match->output->add_found &&
           (uint64_t)MAX(area.rows, area.columns) * match->words <= SMALL_WORDS &&
           area_pairs(match, area) * match->words <= SMALL_PAIR_WORDS &&
           found_words(match) <= SMALL_FOUND_WORDS;
}

/* Returns the row at which they lie. */
static uint32_t add_codes(struct batch *batch, const struct match *match, const struct codes *codes)
{
    uint32_t first = batch_next_row(batch);
    codes_write(batch->run, match, codes, 0, codes->count, batch_add_rows(batch, codes->count));
    return first;
}

/* Each job's `found`, end to end, or NULL. */
static uint64_t *launch(struct run *run, struct job **jobs, size_t count)
{
    const struct match *any = jobs[0]->plan;
    struct program *program = launch_program(run, any);
    struct batch batch = batch_begin(run, count, sizeof(struct match_query), code_bytes(any));
    uint64_t words = 0;
    for (size_t i = 0; i < count; i++) {
        const struct match *match = jobs[i]->plan;
        struct match_query query = whole_query(match);
        query.first_row = add_codes(&batch, match, &match->rows);
        query.first_column =
            query.same ? query.first_row : add_codes(&batch, match, &match->columns);
        query.first_found = words;
        batch_set_header(&batch, i, &query);
        words += found_words(match);
    }
    struct buffer *packed = batch_send(&batch);
    batch_free(&batch);

    struct buffer *found = launch_zeros(run, words * sizeof(uint64_t));
    run_launch(run, program, "match_batch", count, launch_group_size(run), arg_buffer(packed),
               arg_buffer(packed), arg_buffer(found));
    return batch_fetch(run, found, words * sizeof(uint64_t));
}

bool search_batch(struct run *run, struct job **jobs, size_t count)
{
    uint64_t *found = launch(run, jobs, count);
    for (size_t i = 0; i < count && run_ok(run); i++) {
        const struct match *match = jobs[i]->plan;
        struct match_answer *answer = answer_begin(run, jobs[i], 0, match->rows.count);
        if (answer && match->output->add_found(answer, found))
            match->output->write(answer);
        answer_free(answer);
        found += found_words(match);
    }
    return run_ok(run);
}
