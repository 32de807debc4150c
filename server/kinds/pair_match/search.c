/*
 * A part of a job is some of its rows against the columns that they must meet. An area that is too
 * large for the device, or whose pairs are, is halved until it fits.
 */
#include "kinds/pair_match/search.h"

#include <math.h>

#include "engine/slicer.h"
#include "kinds/pair_match/algorithms.h"

enum {
    ROW_SCRATCH = 24,   /* bytes beside the copies of a code: an index's, and what is found */
    SMALLEST_BLOCK = 64 /* rows and columns; a device that cannot hold these says so */
};

static bool search_area(struct match_search *search, struct area area);

static bool fits(const struct match_search *search, struct area area)
{
    const struct match *match = search->match;
    if (area_codes(area) > search->most_codes)
        return false;
    return !match->output->can_span || match->output->can_span(match, area);
}

/* The rows of one area against those of another, among the same codes. */
static struct area across(struct area rows, struct area columns)
{
    return (struct area){.first_row = rows.first_row,
                         .rows = rows.rows,
                         .first_column = columns.first_row,
                         .columns = columns.rows};
}

static struct area square(uint32_t first, uint32_t count)
{
    return (struct area){
        .first_row = first, .rows = count, .first_column = first, .columns = count, .same = true};
}

static bool search_quarters(struct match_search *search, struct area area)
{
    struct area top = square(area.first_row, area.rows / 2);
    struct area bottom = square(area.first_row + top.rows, area.rows - top.rows);
    search_area(search, top);
    search_area(search, across(top, bottom));
    if (!area_is_triangle(search->match, area))
        search_area(search, across(bottom, top));
    return search_area(search, bottom);
}

static bool search_halves(struct match_search *search, struct area area)
{
    if (area.same)
        return search_quarters(search, area);
    struct area first = area, second = area;
    if (area.rows >= area.columns) {
        first.rows /= 2;
        second.first_row += first.rows;
        second.rows -= first.rows;
    } else {
        first.columns /= 2;
        second.first_column += first.columns;
        second.columns -= first.columns;
    }
    search_area(search, first);
    return search_area(search, second);
}

/* Makes an area's share of the pairs the run's stage. */
static struct match_block begin_block(struct match_search *search, struct area area)
{
    double end = search->pairs_done + (double)area_pairs(search->match, area);
    run_enter_stage(search->run, search->stage, search->pairs_done / search->pairs,
                    end / search->pairs);
    return (struct match_block){.search = search, .area = area};
}

static bool finish_block(struct match_block *block)
{
    block->search->pairs_done += (double)area_pairs(block->search->match, block->area);
    return run_checkpoint(block->search->run, 1);
}

static bool search_block(struct match_search *search, struct area area)
{
    struct run *run = search->run;
    struct match_block block = begin_block(search, area);
    block.a = load_codes(&block, &search->match->rows, area.first_row, area.rows);
    block.b = area.same
                  ? block.a
                  : load_codes(&block, &search->match->columns, area.first_column, area.columns);
    enum block_outcome outcome = search->match->output->search_block(search->answer, &block);
    column_release(run, &block.a);
    if (!area.same)
        column_release(run, &block.b);
    return outcome == BLOCK_CROWDED ? search_halves(search, area) : finish_block(&block);
}

static bool search_area(struct match_search *search, struct area area)
{
    if (!run_ok(search->run) || area_pairs(search->match, area) == 0)
        return run_ok(search->run);
    return fits(search, area) ? search_block(search, area) : search_halves(search, area);
}

/* The transform reads each code once, so it is offered a large area before that is cut up. */
static bool search_whole(struct match_search *search, struct area area)
{
    if (area_pairs(search->match, area) == 0 || fits(search, area))
        return search_area(search, area);
    struct match_block block = begin_block(search, area);
    struct varying_bits varying;
    if (choose_algorithm(&block, &varying) != ALGORITHM_TRANSFORM)
        return search_area(search, area);
    transform_run(&block, &varying);
    return finish_block(&block);
}

struct match_search search_begin(struct match_answer *answer)
{
    struct run *run = answer->run;
    const struct match *match = answer->match;
    struct match_search search = {
        .run = run,
        .match = match,
        .answer = answer,
        .program = launch_program(run, match),
        .stage = run->stage,
    };
    search.spare_bytes = run_memory_left(run) / 4;
    struct footprint footprint = {
        .row_bytes = 2 * code_bytes(match) + ROW_SCRATCH,
        .widest = code_bytes(match) + ROW_SCRATCH,
        .fixed_bytes = search.spare_bytes,
    };
    if (match->output->extra_row_bytes)
        footprint.row_bytes += match->output->extra_row_bytes(match);
    search.most_codes = MAX(slicer_rows_that_fit(run, footprint), SMALLEST_BLOCK);
    return search;
}

static bool search_rows(struct match_answer *answer)
{
    struct area whole = area_whole(answer->match), own = square(answer->first_row, answer->rows);
    uint32_t end = own.first_row + own.rows;
    struct area areas[3] = {across(own, square(0, whole.columns))};
    if (whole.same) {
        areas[0].columns = area_is_triangle(answer->match, whole) ? 0 : own.first_row;
        areas[1] = own;
        areas[2] = across(own, square(end, whole.columns - end));
    }

    struct match_search search = search_begin(answer);
    for (size_t i = 0; i < COUNT_OF(areas); i++)
        search.pairs += (double)area_pairs(answer->match, areas[i]);
    for (size_t i = 0; i < COUNT_OF(areas) && run_ok(search.run); i++)
        search_whole(&search, areas[i]);
    search.run->stage = search.stage;
    return run_ok(search.run);
}

/* Where a part's rows begin. In a triangle, the early rows have more columns to meet. */
static uint32_t first_row_of(const struct match *match, uint32_t part, uint32_t parts)
{
    struct area whole = area_whole(match);
    if (!area_is_triangle(match, whole))
        return (uint64_t)whole.rows * part / parts;
    return whole.rows - (uint32_t)(whole.rows * sqrt((double)(parts - part) / parts));
}

struct match_answer *search_part(struct run *run, struct job *job, uint32_t part, uint32_t parts)
{
    uint32_t first = first_row_of(job->plan, part, parts);
    uint32_t end = first_row_of(job->plan, part + 1, parts);
    struct match_answer *answer = answer_begin(run, job, first, end - first);
    if (!answer || search_rows(answer))
        return answer;
    answer_free(answer);
    return NULL;
}

bool search_job(struct run *run, struct job *job)
{
    struct match_answer *answer = search_part(run, job, 0, 1);
    if (answer)
        answer->match->output->write(answer);
    answer_free(answer);
    return run_ok(run);
}
