#include <inttypes.h>
#include <stdlib.h>

#include "kinds/join/join.h"
#include "ops/join/take.h"

#define DEFAULT_MAX_ROWS UINT64_C(100000000)

static const enum join_rule rules[] = {
    [HOW_INNER] = JOIN_EACH_MATCH,       [HOW_LEFT] = JOIN_EACH_MATCH_OR_ONE,
    [HOW_FULL] = JOIN_EACH_MATCH_OR_ONE, [HOW_SEMI] = JOIN_ONE_IF_MATCHED,
    [HOW_ANTI] = JOIN_ONE_IF_UNMATCHED,
};

/* One side's way through the device. */
struct walk {
    enum side side;
    enum join_rule rule;
    const struct partners *partners;
    struct partners *marks; /* for the groups that it meets, or NULL */
};

/* Some rows of the result, out of a slice. */
struct chunk {
    const struct walk *walk;
    const struct slicer *slicer;
    struct pairs pairs;
    uint32_t *far_rows;
    bool has_gaps; /* among the partners */
};

static struct device_column make_column(const struct joiner *join, const struct chunk *chunk,
                                        size_t number)
{
    struct run *run = join->run;
    const struct slicer *slicer = chunk->slicer;
    enum side side = chunk->walk->side;
    struct input *const *sources = join->plan->columns[number].sources;
    if (!sources[side] && side == SIDE_A)
        return join_take_from_b(join, number, &chunk->pairs.partners, chunk->far_rows,
                                chunk->has_gaps);
    if (!sources[side])
        return join_gaps(run, sources[SIDE_A]->info.dtype, chunk->pairs.own.info.rows);

    struct device_column column =
        input_load(run, sources[side], slicer->first, slicer->end - slicer->first);
    column_replace(run, &column, join_take(run, &column, &chunk->pairs.own, false));
    if (join->plan->how == HOW_FULL && number < join->plan->key_count)
        join_convert_keys(join, number, side, &column);
    return column;
}

static void output_chunk(const struct joiner *join, struct chunk *chunk)
{
    struct run *run = join->run;
    if (chunk->walk->side == SIDE_A)
        join_locate_partners(join, &chunk->pairs.partners, &chunk->far_rows);
    for (size_t i = 0; i < join->plan->column_count && run_ok(run); i++) {
        const char *name = join->plan->columns[i].name;
        if (!steps_want_output(join->job, name))
            continue;
        struct device_column column = make_column(join, chunk, i);
        column.name = name;
        run_pause_clock(run);
        output_column(run, join->job, column);
    }
    free(chunk->far_rows);
    column_release(run, &chunk->pairs.own);
    column_release(run, &chunk->pairs.partners);
}

static void output_slice(const struct joiner *join, const struct walk *walk,
                         const struct slicer *slicer, const struct device_column *groups)
{
    struct run *run = join->run;
    struct pairing pairing = pairing_begin(run, groups, walk->partners, walk->rule);
    for (uint64_t done = 0; done < pairing.count && run_ok(run); done += slicer->step) {
        if (done > 0)
            run_checkpoint(run, (double)done / (double)pairing.count);
        struct chunk chunk = {
            .walk = walk,
            .slicer = slicer,
            .pairs = pairing_list(run, &pairing, done, slicer->step),
            .has_gaps = pairing.has_unmatched && walk->rule == JOIN_EACH_MATCH_OR_ONE,
        };
        output_chunk(join, &chunk);
    }
    pairing_end(run, &pairing);
}

/* Adds the side's rows to `count`, or without one to the result. */
static void take_walk(const struct joiner *join, const struct walk *walk, uint64_t *count)
{
    struct run *run = join->run;
    struct slicer slicer = join_slicer(join, walk->side);
    while (slicer_next(run, &slicer)) {
        struct device_column groups = join_find_groups(join, walk->side, &slicer);
        if (walk->marks)
            partners_mark(run, walk->marks, &groups);
        if (!count)
            output_slice(join, walk, &slicer, &groups);
        else if (__builtin_add_overflow(
                     *count, pairing_count(run, &groups, walk->partners, walk->rule), count))
            *count = UINT64_MAX;
        column_release(run, &groups);
    }
}

static void walk_sides(const struct joiner *join, uint64_t *count)
{
    struct run *run = join->run;
    struct walk a = {.side = SIDE_A, .rule = rules[join->plan->how], .partners = &join->partners};
    if (join->plan->how != HOW_FULL) {
        take_walk(join, &a, count);
        return;
    }
    struct stage whole = run->stage;
    struct partners in_a = partners_none(run, &join->index);
    struct walk b = {.side = SIDE_B, .rule = JOIN_ONE_IF_UNMATCHED, .partners = &in_a};
    a.marks = &in_a;
    run_enter_stage(run, whole, 0, 0.7);
    take_walk(join, &a, count);
    run_enter_stage(run, whole, 0.7, 1);
    take_walk(join, &b, count);
    run_release(run, in_a.counts);
}

/* A bound on the result's rows, which for most joins spares counting them first. */
static uint64_t most_rows(const struct joiner *join)
{
    const struct join_plan *plan = join->plan;
    if (!join_takes_from_b(plan))
        return plan->rows[SIDE_A];
    if (join->index.has_repeats)
        return UINT64_MAX;
    bool keeps_indexed =
        plan->how == HOW_FULL || (plan->how == HOW_LEFT && plan->indexed == SIDE_A);
    return plan->rows[!plan->indexed] + (keeps_indexed ? plan->rows[plan->indexed] : 0);
}

static bool check_size(const struct joiner *join)
{
    struct run *run = join->run;
    const uint64_t *rows = join->plan->rows;
    uint64_t count = 0, limit = job_has(join->job, "max_rows")
                                    ? job_count(join->job, "max_rows")
                                    : MAX(DEFAULT_MAX_ROWS, MAX(rows[SIDE_A], rows[SIDE_B]));
    if (most_rows(join) > limit)
        walk_sides(join, &count);
    if (!run_ok(run) || count <= limit)
        return run_ok(run);
    error_fill(&run->error, ERROR_TOO_LARGE, "max_rows",
               "the result would have %" PRIu64 " rows, and max_rows is %" PRIu64
               "; join on more keys, or raise it",
               count, limit);
    run->error.count = count;
    return false;
}

bool join_run(struct run *run, struct job *job)
{
    struct joiner join = {.run = run, .job = job, .plan = job->plan};
    struct stage whole = run->stage;
    run_enter_stage(run, whole, 0, 0.15);
    if (!join_build_index(&join) || !join_find_partners(&join))
        return false;
    run_enter_stage(run, whole, 0.15, 0.25);
    if (!check_size(&join))
        return false;
    run_enter_stage(run, whole, 0.25, 1);
    walk_sides(&join, NULL);
    return run_ok(run);
}
