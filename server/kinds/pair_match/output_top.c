/* `top`: the nearest few for each code. Each block adds its own, and the best of all are written.
 */
#include "kinds/pair_match/contest.h"
#include "kinds/pair_match/listing.h"
#include "kinds/pair_match/metric.h"
#include "kinds/pair_match/pair_list.h"

struct top_answer {
    struct match_answer answer;
    struct pair_list list;
    uint32_t i, written; /* the row that is being written, and how many it has so far */
};

static struct top_answer *top_of(struct match_answer *answer)
{
    return CONTAINER_OF(answer, struct top_answer, answer);
}

static bool next_row(struct match_answer *answer, uint64_t index, struct listed_row *row)
{
    (void)index;
    struct top_answer *top = top_of(answer);
    while (pair_list_next(&top->list, row)) {
        top->written = row->i == top->i ? top->written + 1 : 1;
        top->i = row->i;
        if (top->written <= answer->match->top)
            return true;
    }
    return false;
}

static const struct listing_form form = {.i = "i", .j = "j", .next_row = next_row};

static bool check(struct job *job, struct error *error)
{
    struct match *match = job->plan;
    match->top = job_count(job, "top");
    listing_declare(job, &form);
    if (!match->top)
        return error_invalid(error, "top", "say how many neighbours each code gets, with top");
    return metric_refuse_exact(job, "top", error);
}

/* Without a threshold its size is known, and a disk too small for it is found out at once. */
static bool begin(struct match_answer *answer)
{
    const struct match *match = answer->match;
    struct column_folder *folder = answer->job->destination.folder;
    top_of(answer)->list = (struct pair_list){.by_nearness = true, .pairs.folder = folder};
    uint64_t bytes = (uint64_t)answer->rows * MIN(match->top, match->columns.count) *
                     (sizeof(struct listed_row) + sizeof(int64_t[3]));
    return metric_threshold(answer->job) || bytes < SCRATCH_HEAP_BYTES ||
           column_check_room(folder, bytes, &answer->run->error);
}

static void release(struct match_answer *answer)
{
    pair_list_clear(&top_of(answer)->list);
}

static void add_pair(struct match_answer *answer, struct listed_row pair)
{
    pair_list_add(&top_of(answer)->list, pair, &answer->run->error);
}

static bool pack(struct match_answer *answer)
{
    return pair_list_pack(&top_of(answer)->list, answer);
}

static bool merge(struct match_answer *answer, struct partial partial)
{
    return pair_list_merge(&top_of(answer)->list, partial, &answer->run->error);
}

static bool write_top(struct match_answer *answer)
{
    return pair_list_begin_reading(&top_of(answer)->list, &answer->run->error) &&
           listing_write(answer, &form);
}

const struct match_output top_output = {
    .check = check,
    .goal = GOAL_CONTESTS,
    .compares_both_ways = true,
    .answer_size = sizeof(struct top_answer),
    .begin = begin,
    .release = release,
    .search_block = contest_block,
    .add_pair = add_pair,
    .pack = pack,
    .merge = merge,
    .write = write_top,
};
