/* The pair_match kind: its fields, its outputs, and the plan. */
#include <inttypes.h>

#include "engine/output.h"
#include "kinds/pair_match/algorithms.h"
#include "kinds/pair_match/metric.h"
#include "kinds/pair_match/notation.h"
#include "kinds/pair_match/search.h"

/* The choices of `output`. Each NAME is the NAME_output of output_NAME.c. */
#define OUTPUTS(X) \
    X(count)       \
    X(histogram)   \
    X(pairs)       \
    X(groups)      \
    X(nearest)     \
    X(top)         \
    X(clusters)

#define DECLARATION(name) extern const struct match_output name##_output;
#define ADDRESS(name) &name##_output,
#define NAME(name) #name,
OUTPUTS(DECLARATION)
static const struct match_output *const outputs[] = {OUTPUTS(ADDRESS)};
static const char *const output_names[] = {OUTPUTS(NAME) NULL};

static const struct param params[] = {
    {"values", PARAM_INPUT,
     "The codes, of up to 4,096 bits: integers, rows of bytes or of bits, or text.",
     .required = true},
    {"other", PARAM_INPUT, .help = "Match values against these codes, and not against each other."},
    {"metric", PARAM_CHOICE,
     "hamming counts the bits that differ; tanimoto is shared bits over bits in either.",
     .fallback = "hamming", .choices = metric_names},
    {"top", PARAM_COUNT, "List this many nearest neighbours of each code.", .min = 1, .max = 4096},
    {"max_distance", PARAM_COUNT, "Match pairs that differ in at most this many bits.",
     .max = INT64_MAX},
    {"min_similarity", PARAM_NUMBER,
     .help = "With tanimoto, match pairs at least this similar, from 0 to 1."},
    {"distance", PARAM_COUNT, "Match pairs that differ in exactly this many bits.",
     .max = INT64_MAX},
    {"k", PARAM_COUNT,
     "Another spelling of distance. For the k nearest, use top; for a radius, max_distance.",
     .max = INT64_MAX},
    {"output", PARAM_CHOICE,
     "By default top with top, the count with a threshold, and otherwise the histogram.",
     .choices = output_names},
    {"notation", PARAM_CHOICE, "How text spells its codes.", .fallback = "hex",
     .choices = notation_names},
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
    if (job_has(job, "top"))
        return &top_output;
    return metric_threshold(job) ? &count_output : &histogram_output;
}

static bool check_algorithm(const struct job *job, struct match *match, struct error *error)
{
    if (match->is_tanimoto || match->output == &top_output) {
        if (match->algorithm > ALGORITHM_ALL_PAIRS)
            return error_invalid(error, "algorithm", "%s compares all pairs; leave algorithm out",
                                 match->is_tanimoto ? "tanimoto" : "top");
        match->algorithm = ALGORITHM_ALL_PAIRS;
    }
    if (match->algorithm == ALGORITHM_TRANSFORM && !match->output->add_histogram)
        return error_invalid(error, "algorithm",
                             "transform only counts, and cannot give %s; leave algorithm out",
                             output_names[job_choice(job, "output")]);
    if (match->algorithm == ALGORITHM_MULTI_INDEX && !metric_threshold(job))
        return error_invalid(
            error, "algorithm",
            "multi_index needs max_distance or distance; give one, or leave algorithm out");
    return true;
}

static bool check(struct job *job, struct error *error)
{
    struct match *match = job->plan;
    match->output = choose_output(job);
    match->algorithm = job_choice(job, "algorithm");
    match->is_tanimoto = job_choice(job, "metric");
    for (size_t i = 0; i < job->input_count; i++)
        job->inputs[i].is_read_on_host = true;
    if (!metric_check(job, error))
        return false;
    if (job_has(job, "top") && match->output != &top_output)
        return error_invalid(error, "top", "top is an output of its own; leave top or output out");
    if (job_has(job, "other_ids") && !job_has(job, "other"))
        return error_invalid(error, "other_ids", "other_ids names the rows of other; give both");
    return match->output->check(job, error) && check_algorithm(job, match, error);
}

static bool plan_ids(const struct job *job, const char *name, const struct codes *codes,
                     struct error *error)
{
    const struct input *ids = job_input(job, name);
    if (!ids)
        return true;
    if (ids->info.dtype > DTYPE_TEXT)
        return error_invalid(error, name, "%s must be numbers or text, and is %s", name,
                             dtype_name(ids->info.dtype));
    if (!input_require_1d(ids, error))
        return false;
    if (!codes_are_one_row(codes))
        return input_require_same_rows(ids, codes->input, error);
    return ids->info.rows == 1 ||
           error_invalid(error, name, "%s is one code, so %s must have one name",
                         codes->input->field, name);
}

/* Whether a step's text is codes, and how wide, shows only once it has run. */
static bool is_unread_text(const struct input *input)
{
    return input->info.dtype == DTYPE_TEXT && input->known < KNOWN_ALL;
}

static void plan_batch(struct job *job, const struct match *match)
{
    const struct column_info *stored = &match->columns.input->info;
    if (search_is_small(match)) {
        job_set_batch(job, "%u %d", match->words, match->is_tanimoto);
    } else if (search_is_lookup(match)) {
        job->is_slow = search_is_long_lookup(match);
        job_set_batch(job, "%u %d %u %" PRIu64, match->bits, match->is_tanimoto,
                      codes_variety(&match->columns),
                      stored->series ? stored->series : stored->file);
    }
}

static bool plan(struct job *job, struct error *error)
{
    struct match *match = job->plan;
    struct input *rows = job_input(job, "values");
    struct input *columns = job_has(job, "other") ? job_input(job, "other") : rows;
    match->rows = (struct codes){.input = rows, .count = rows->info.rows};
    match->columns = (struct codes){.input = columns, .count = columns->info.rows};
    bool can_read = !is_unread_text(rows) && !is_unread_text(columns);
    if (!can_read && !is_unread_text(rows))
        return true; /* even the count of values' codes may depend on other's width */
    if ((can_read && !forms_plan(job, match, error)) ||
        !plan_ids(job, "ids", &match->rows, error) ||
        !plan_ids(job, "other_ids", &match->columns, error))
        return false;
    for (size_t i = 0; i < job->output_count && codes_are_one_row(&match->rows); i++)
        job->outputs[i].form.as_long_as = NULL;
    if (!can_read)
        return true;
    metric_plan(job, match);
    job->algorithm = match_algorithm_names[MAX(match->algorithm, ALGORITHM_ALL_PAIRS)];
    job->split_ms = choose_split_ms(match);
    plan_batch(job, match);
    return true;
}

static bool run_batch(struct run *run, struct job **jobs, size_t count)
{
    return (search_is_small(jobs[0]->plan) ? search_batch : search_lookups)(run, jobs, count);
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
    struct match_answer *answer = answer_begin(run, job, 0, match->rows.count);
    for (uint32_t part = 0; part < parts && run_checkpoint(run, 0); part++)
        match->output->merge(answer, partials[part]);
    if (run_ok(run))
        match->output->write(answer);
    answer_free(answer);
    return run_ok(run);
}

const struct kind pair_match_kind = {
    .name = "pair_match",
    .summary =
        "Finds the nearest bit codes, or pairs and clusters of them, by Hamming or Tanimoto.",
    .params = params,
    .example = "{\"kind\":\"pair_match\",\"values\":[0,3,2,1],\"k\":1}",
    .example_result = "{\"count\":4}",
    .plan_size = sizeof(struct match),
    .check = check,
    .plan = plan,
    .run = search_job,
    .run_batch = run_batch,
    .run_part = run_part,
    .merge = merge,
};
