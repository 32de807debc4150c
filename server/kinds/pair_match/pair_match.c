/* The pair_match kind: its fields, its outputs, and the plan. */
#include "kinds/pair_match/algorithms.h"
#include "kinds/pair_match/metric.h"
#include "kinds/pair_match/search.h"

/* The choices of `output`. Each NAME is the NAME_output of output_NAME.c. */
#define OUTPUTS(X) \
    X(count)       \
    X(histogram)   \
    X(pairs)       \
    X(groups)      \
    X(nearest)

#define DECLARATION(name) extern const struct match_output name##_output;
#define ADDRESS(name) &name##_output,
#define NAME(name) #name,
OUTPUTS(DECLARATION)
static const struct match_output *const outputs[] = {OUTPUTS(ADDRESS)};
static const char *const output_names[] = {OUTPUTS(NAME) NULL};

static const struct param params[] = {
    {"values", PARAM_INPUT,
     "The codes: integers, rows of a 2-D unsigned array, or hex text, of up to 4,096 bits.",
     .required = true},
    {"other", PARAM_INPUT, .help = "Match values against these codes, and not against each other."},
    {"distance", PARAM_COUNT, "Match pairs that differ in exactly this many bits.",
     .max = INT64_MAX},
    {"k", PARAM_COUNT, "Another spelling of distance.", .max = INT64_MAX},
    {"max_distance", PARAM_COUNT, "Match pairs that differ in at most this many bits.",
     .max = INT64_MAX},
    {"output", PARAM_CHOICE, "By default the count with a distance, and the histogram without.",
     .choices = output_names},
    {"max_pairs", PARAM_COUNT, "Fail rather than list more pairs than this.",
     .fallback = "10000000", .max = INT32_MAX},
    {"ids", PARAM_INPUT, .help = "Your own names for the rows of values."},
    {"other_ids", PARAM_INPUT, .help = "Your own names for the rows of other."},
    {"algorithm", PARAM_CHOICE, "All are exact; auto picks the fastest.", .fallback = "auto",
     .choices = match_algorithm_names},
    {0},
};

static const struct match_output *choose_output(const struct job *job)
{
    if (job_has(job, "output"))
        return outputs[job_choice(job, "output")];
    return metric_threshold(job) ? &count_output : &histogram_output;
}

static bool check_algorithm(const struct job *job, const struct match *match, struct error *error)
{
    if (match->algorithm == ALGORITHM_TRANSFORM && !match->output->add_histogram)
        return error_invalid(error, "algorithm",
                             "transform only counts, and cannot give %s; leave algorithm out",
                             output_names[job_choice(job, "output")]);
    if (match->algorithm == ALGORITHM_MULTI_INDEX && !metric_threshold(job))
        return error_invalid(
            error, "algorithm",
            "multi_index needs max_distance or distance; give one, or leave algorithm "
            "out");
    return true;
}

static bool check(struct job *job, struct error *error)
{
    struct match *match = job->plan;
    match->output = choose_output(job);
    match->algorithm = job_choice(job, "algorithm");
    if (!metric_check(job, error))
        return false;
    if (job_has(job, "other_ids") && !job_has(job, "other"))
        return error_invalid(error, "other_ids", "other_ids names the rows of other; give both");
    return match->output->check(job, error) && check_algorithm(job, match, error);
}

static bool plan_ids(const struct job *job, const char *name, const struct input *codes,
                     struct error *error)
{
    const struct input *ids = job_input(job, name);
    if (ids && ids->info.dtype > DTYPE_TEXT)
        return error_invalid(error, name, "%s must be numbers or text, and is %s", name,
                             dtype_name(ids->info.dtype));
    return !ids || (input_require_1d(ids, error) && input_require_same_rows(ids, codes, error));
}

/* Whether a step's text is codes, and how wide, shows only once it has run. */
static bool is_unread_text(const struct input *input)
{
    return input->info.dtype == DTYPE_TEXT && input->known < KNOWN_ALL;
}

static bool plan(struct job *job, struct error *error)
{
    struct match *match = job->plan;
    match->rows = job_input(job, "values");
    match->columns = job_has(job, "other") ? job_input(job, "other") : match->rows;
    bool can_read = !is_unread_text(match->rows) && !is_unread_text(match->columns);
    if (can_read && !codes_plan(match, error))
        return false;
    if (!plan_ids(job, "ids", match->rows, error) ||
        !plan_ids(job, "other_ids", match->columns, error))
        return false;
    if (!can_read)
        return true;
    metric_plan(job, match);
    job->algorithm = match_algorithm_names[MAX(match->algorithm, ALGORITHM_ALL_PAIRS)];
    job->split_ms = choose_split_ms(match);
    if (search_is_small(match))
        job_set_batch(job, "%u", match->words);
    return true;
}

static bool run_whole(struct run *run, struct job *job)
{
    struct match_answer *answer = search_part(run, job, 0, 1);
    if (answer)
        answer->match->output->write(answer);
    answer_free(answer);
    return run_ok(run);
}

static bool run_part(struct run *run, struct job *job, uint32_t part, uint32_t parts)
{
    struct match_answer *answer = search_part(run, job, part, parts);
    if (answer)
        answer->match->output->pack(answer);
    answer_free(answer);
    return run_ok(run);
}

static bool merge(struct run *run, struct job *job, const struct partial *partials, uint32_t parts)
{
    const struct match *match = job->plan;
    struct match_answer *answer = answer_begin(run, job, 0, match->rows->info.rows);
    for (uint32_t part = 0; part < parts && run_checkpoint(run, 0); part++)
        match->output->merge(answer, partials[part]);
    if (run_ok(run))
        match->output->write(answer);
    answer_free(answer);
    return run_ok(run);
}

const struct kind pair_match_kind = {
    .name = "pair_match",
    .summary = "Counts, lists or groups the pairs of bit codes within a Hamming distance.",
    .params = params,
    .example = "{\"kind\":\"pair_match\",\"values\":[0,3,2,1],\"k\":1}",
    .example_result = "{\"count\":4}",
    .plan_size = sizeof(struct match),
    .check = check,
    .plan = plan,
    .run = run_whole,
    .run_batch = search_batch,
    .run_part = run_part,
    .merge = merge,
};
