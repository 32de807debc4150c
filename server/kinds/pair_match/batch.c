/* Small jobs of one width, whatever their outputs: a work-group each, in one launch. */
#include "kinds/pair_match/search.h"

struct batch {
    struct job **jobs;
    size_t count;
    struct query *queries;
    uint32_t rows, found_words; /* of all the jobs */
};

static void lay_out(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct match *match = batch->jobs[i]->plan;
        struct area area = match_whole_area(match);
        struct query *query = &batch->queries[i];
        *query = query_make(match, area, match->goal == GOAL_PAIRS ? area_pairs(match, area) : 0);
        query->first_row = batch->rows;
        query->first_column = batch->rows + (area.same ? 0 : area.rows);
        query->first_found = batch->found_words;
        batch->rows = query->first_column + area.columns;
        batch->found_words += query_found_bytes(query) / sizeof(uint64_t);
    }
}

static struct buffer *pack_codes(struct run *run, const struct batch *batch, size_t words)
{
    uint32_t *codes = run_host_alloc(run, batch->rows * words, sizeof *codes);
    for (size_t i = 0; i < batch->count && run_ok(run); i++) {
        const struct match *match = batch->jobs[i]->plan;
        const struct query *query = &batch->queries[i];
        codes_write(run, match, match->rows, 0, query->rows, codes + query->first_row * words);
        if (!query->same)
            codes_write(run, match, match->columns, 0, query->columns,
                        codes + query->first_column * words);
    }
    return run_upload(run, codes, batch->rows * words * sizeof *codes);
}

static const uint64_t *launch(struct run *run, const struct batch *batch)
{
    const struct match *first = batch->jobs[0]->plan;
    uint64_t bytes = batch->found_words * sizeof(uint64_t);
    struct program *program = device_program(run, first);
    struct buffer *codes = pack_codes(run, batch, first->words);
    struct buffer *queries = run_upload(run, batch->queries, batch->count * sizeof(struct query));
    struct buffer *found = run_alloc(run, bytes);
    uint64_t *words = run_host_alloc(run, bytes, 1);
    run_fill(run, found, 0, bytes, 0);
    run_launch(run, program, "match_batch", batch->count, device_group_size(run),
               arg_buffer(queries), arg_buffer(codes), arg_buffer(found));
    return run_read(run, found, 0, bytes, words) ? words : NULL;
}

bool match_batch(struct run *run, struct job **jobs, size_t count)
{
    struct batch batch = {jobs, count, .queries = run_host_alloc(run, count, sizeof(struct query))};
    if (!batch.queries)
        return false;
    lay_out(&batch);
    const uint64_t *found = launch(run, &batch);
    for (size_t i = 0; i < count && run_ok(run); i++) {
        const struct match *match = jobs[i]->plan;
        struct bytes findings = {0};
        if (findings_begin(match, &findings, &run->error) &&
            findings_add(match, &findings, match_whole_area(match),
                         found + batch.queries[i].first_found, &run->error))
            match_results(run, jobs[i], &findings);
        bytes_free(&findings);
    }
    return run_ok(run);
}
