/*
 * Look-ups: jobs of a few codes against the same stored ones. Each row of each has a contest with
 * its own threshold, so one pass serves them all.
 */
#include "engine/batch.h"
#include "kinds/pair_match/contest.h"
#include "kinds/pair_match/search.h"

#define LOOKUP_PAIR_WORDS (UINT64_C(1) << 32)

enum {
    LOOKUP_ROWS = 32,
    LOOKUP_LEADERS = 4096, /* of all its rows */
    BRIEF_PAIR_WORDS = 1 << 28,
    BRIEF_LEADERS = 1024,
    LOOKUP_MATCHES = 1024 /* of a row, without a `top`; a job that has so many is searched again */
};

bool search_is_lookup(const struct match *match)
{
    struct area area = area_whole(match);
    return match->algorithm <= ALGORITHM_ALL_PAIRS && match->output->add_pair &&
           match->least == 0 && input_is_large_array(match->columns.input) && !area.same &&
           area.rows > 0 && area.rows <= LOOKUP_ROWS && area.rows * match->top <= LOOKUP_LEADERS &&
           area.columns > 1 && area_pairs(match, area) * match->words <= LOOKUP_PAIR_WORDS;
}

bool search_is_long_lookup(const struct match *match)
{
    return match->rows.count * match->top > BRIEF_LEADERS ||
           area_pairs(match, area_whole(match)) * match->words > BRIEF_PAIR_WORDS;
}

static struct buffer *send_rows(struct run *run, const struct contestant *contestants, size_t count)
{
    struct batch batch = batch_begin(run, count, 0, code_bytes(contestants->answer->match));
    for (const struct contestant *each = contestants; each < contestants + count; each++) {
        const struct match *match = each->answer->match;
        codes_write(run, match, &match->rows, 0, each->rows, batch_add_rows(&batch, each->rows));
    }
    struct buffer *rows = batch_send(&batch);
    batch_free(&batch);
    return rows;
}

/* Appends may have come between the jobs, and each sees the rows that were there for it. */
static bool share_pass(struct run *run, struct contestant *contestants, size_t count)
{
    const struct contestant *longest = contestants;
    uint32_t rows = 0;
    for (const struct contestant *each = contestants; each < contestants + count; each++) {
        longest = each->columns > longest->columns ? each : longest;
        rows += each->rows;
    }
    struct match_search search = search_begin(longest->answer);
    struct match_block block = {.search = &search,
                                .area = {.rows = rows, .columns = longest->columns}};
    if (area_codes(block.area) > search.most_codes)
        return false;
    block.b = load_codes(&block, &search.match->columns, 0, longest->columns);
    block.a.buffer = send_rows(run, contestants, count);
    contest_run(&block, contestants);
    run_release(run, block.a.buffer);
    column_release(run, &block.b);
    return true;
}

bool search_lookups(struct run *run, struct job **jobs, size_t count)
{
    struct contestant *contestants = run_host_alloc(run, count, sizeof *contestants);
    if (!contestants)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct match *match = jobs[i]->plan;
        contestants[i] =
            (struct contestant){.answer = answer_begin(run, jobs[i], 0, match->rows.count),
                                .rows = match->rows.count,
                                .wanted = match->top ? match->top : LOOKUP_MATCHES,
                                .columns = match->columns.count};
    }
    bool was_shared = run_ok(run) && share_pass(run, contestants, count);
    if (was_shared)
        run_enter_stage(run, run->stage, 1, 1);
    for (size_t i = 0; i < count; i++) {
        const struct match *match = jobs[i]->plan;
        if (!was_shared || (contestants[i].is_full && !match->top))
            search_job(run, jobs[i]);
        else if (run_ok(run))
            match->output->write(contestants[i].answer);
        answer_free(contestants[i].answer);
    }
    return run_ok(run);
}
