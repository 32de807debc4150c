/*
 * A part of a job is some of its rows against the columns that they must meet. An area that is too
 * large for the device, or whose pairs are, is halved until it fits.
 */
#include "kinds/pair_match/search.h"

#include <math.h>

enum {
    ROW_SCRATCH = 24,        /* bytes beside the copies of a code: an index's, and what is found */
    GROUPS_ROW_SCRATCH = 28, /* and those to find the distinct codes */
    SMALLEST_BLOCK = 64      /* rows and columns; a device that cannot hold these says so */
};

static bool search_area(struct search *search, struct area area);

static bool fits(const struct search *search, struct area area)
{
    const struct match *match = search->match;
    uint64_t code = match->words * sizeof(uint32_t);
    uint64_t row = 2 * code + ROW_SCRATCH;
    row += match->goal == GOAL_GROUPS ? code + GROUPS_ROW_SCRATCH : 0;
    uint64_t rows = (uint64_t)area.rows + (area.same ? 0 : area.columns);
    unsigned key_bits = query_make(match, area, 0).row_shift + bit_length(area.rows);
    return rows <= SMALLEST_BLOCK ||
           (rows * row <= search->memory &&
            rows * (code + ROW_SCRATCH) <= search->run->info->largest_buffer &&
            (match->goal != GOAL_PAIRS || key_bits <= 64));
}

static bool search_halves(struct search *search, struct area area)
{
    uint32_t top = area.rows / 2, bottom = area.rows - top, middle = area.first_row + top;
    if (area.same)
        return search_area(search, (struct area){area.first_row, top, area.first_row, top, true}) &&
               search_area(search, (struct area){area.first_row, top, middle, bottom, false}) &&
               (search->match->goal != GOAL_NEAREST ||
                search_area(search, (struct area){middle, bottom, area.first_row, top, false})) &&
               search_area(search, (struct area){middle, bottom, middle, bottom, true});
    struct area first = area, second = area;
    if (area.rows >= area.columns) {
        first.rows = top;
        second.first_row = middle;
        second.rows = bottom;
    } else {
        first.columns /= 2;
        second.first_column += first.columns;
        second.columns -= first.columns;
    }
    return search_area(search, first) && search_area(search, second);
}

static struct block make_block(struct search *search, struct area area)
{
    return (struct block){search, area, .pairs = (double)area_pairs(search->match, area)};
}

static bool finish_block(struct block *block)
{
    struct search *search = block->search;
    search->pairs_done += block->pairs;
    return run_checkpoint(search->run, search->pairs_done / search->pairs);
}

static bool search_block(struct block *block)
{
    struct run *run = block->search->run;
    const struct match *match = block->search->match;
    struct area area = block->area;
    struct buffer *a = codes_load(run, match, match->rows, area.first_row, area.rows);
    struct buffer *b =
        area.same ? NULL : codes_load(run, match, match->columns, area.first_column, area.columns);
    block->a = a;
    block->b = area.same ? a : b;
    bool crowded = false;
    if (match->goal == GOAL_GROUPS)
        collect_groups(block);
    else
        crowded = collect_block(block) == COLLECT_CROWDED;
    run_release(run, a);
    run_release(run, b);
    return crowded ? search_halves(block->search, area) : finish_block(block);
}

static bool search_area(struct search *search, struct area area)
{
    struct block block = make_block(search, area);
    if (block.pairs == 0)
        return run_ok(search->run);
    return fits(search, area) ? search_block(&block) : search_halves(search, area);
}

/* The transform reads each code once, so it is offered a large area before that is cut up. */
static bool search_whole(struct search *search, struct area area)
{
    struct block block = make_block(search, area);
    struct varying varying;
    if (block.pairs > 0 && !fits(search, area) &&
        choose_algorithm(&block, &varying) == ALGORITHM_TRANSFORM)
        return transform_run(&block, &varying) && finish_block(&block);
    return run_ok(search->run) && search_area(search, area);
}

/* Where a part's rows begin. In a triangle, the early rows have more columns to meet. */
static uint32_t first_row_of(uint32_t rows, bool triangle, uint32_t part, uint32_t parts)
{
    if (!triangle)
        return (uint64_t)rows * part / parts;
    return rows - (uint32_t)(rows * sqrt((double)(parts - part) / parts));
}

bool match_search(struct run *run, struct job *job, uint32_t part, uint32_t parts,
                  struct bytes *findings)
{
    const struct match *match = job->plan;
    struct area whole = match_whole_area(match);
    bool triangle = whole.same && match->goal != GOAL_NEAREST;
    uint32_t first = first_row_of(whole.rows, triangle, part, parts);
    uint32_t end = first_row_of(whole.rows, triangle, part + 1, parts), rows = end - first;
    struct area areas[] = {
        {first, rows, 0, whole.same ? (triangle ? 0 : first) : whole.columns, false},
        {first, whole.same ? rows : 0, first, rows, true},
        {first, whole.same ? rows : 0, end, whole.columns - end, false},
    };
    struct search search = {run,      job,
                            match,    device_program(run, match),
                            findings, .memory = run_memory_left(run) / 4 * 3};
    for (size_t i = 0; i < COUNT_OF(areas); i++)
        search.pairs += (double)area_pairs(match, areas[i]);
    bool ok = run_ok(run) && findings_begin(match, findings, &run->error);
    for (size_t i = 0; ok && i < COUNT_OF(areas); i++)
        ok = search_whole(&search, areas[i]);
    return ok;
}
