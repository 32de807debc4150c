/* The pair_match kind: its fields, their checks, and the plan. */
#include "engine/output.h"
#include "kinds/pair_match/match.h"

enum {
    /* The bounds of a batched job. */
    SMALL_WORDS = 1 << 12,
    SMALL_PAIR_WORDS = 1 << 18,
    SMALL_LIST = 1 << 13
};

static const char *const goal_names[] = {"count", "histogram", "pairs", "groups", "nearest", NULL};
const char *const match_algorithm_names[] = {"auto", "all_pairs", "transform", "multi_index", NULL};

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
     .choices = goal_names},
    {"max_pairs", PARAM_COUNT, "Fail rather than list more pairs than this.",
     .fallback = "10000000", .max = INT32_MAX},
    {"ids", PARAM_INPUT, .help = "Your own names for the rows of values."},
    {"other_ids", PARAM_INPUT, .help = "Your own names for the rows of other."},
    {"algorithm", PARAM_CHOICE, "All are exact; auto picks the fastest.", .fallback = "auto",
     .choices = match_algorithm_names},
    {0},
};

/* The field that says which distances match, or NULL. */
static const char *distance_field(const struct job *job, const char *besides)
{
    static const char *const names[] = {"distance", "k", "max_distance"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i] != besides && job_has(job, names[i]))
            return names[i];
    }
    return NULL;
}

static bool check_distance(const struct job *job, enum goal goal, struct error *error)
{
    const char *field = distance_field(job, NULL), *second = distance_field(job, field);
    if (second)
        return error_invalid(error, second, "give %s or %s, not both", field, second);
    if (field && goal == GOAL_HISTOGRAM)
        return error_invalid(error, field, "the histogram has every distance; leave %s out", field);
    if (field && goal == GOAL_NEAREST && !job_has(job, "max_distance"))
        return error_invalid(error, field, "nearest takes max_distance, and not %s", field);
    if (!field && goal != GOAL_HISTOGRAM && goal != GOAL_NEAREST)
        return error_invalid(error, "max_distance", "%s needs max_distance or distance",
                             goal_names[goal]);
    return true;
}

static bool check_inputs(const struct job *job, enum goal goal, struct error *error)
{
    if (goal == GOAL_GROUPS && job_has(job, "other"))
        return error_invalid(
            error, "other", "groups takes no other; put all the codes in values, or ask for pairs");
    if (job_has(job, "other_ids") && !job_has(job, "other"))
        return error_invalid(error, "other_ids", "other_ids names the rows of other; give both");
    const char *ids = job_has(job, "ids") ? "ids" : "other_ids";
    return goal > GOAL_HISTOGRAM || !job_has(job, ids) ||
           error_invalid(error, ids,
                         "a %s names no rows; set output to pairs, groups or nearest, or leave %s "
                         "out",
                         goal_names[goal], ids);
}

static bool check_algorithm(const struct job *job, const struct match *match, struct error *error)
{
    if (match->algorithm == ALGORITHM_TRANSFORM && match->goal > GOAL_HISTOGRAM)
        return error_invalid(error, "algorithm",
                             "transform only counts, and cannot give %s; leave algorithm out",
                             goal_names[match->goal]);
    return match->algorithm != ALGORITHM_MULTI_INDEX || distance_field(job, NULL) ||
           error_invalid(error, "algorithm",
                         "multi_index needs max_distance or distance; give one, or leave algorithm "
                         "out");
}

static void declare_outputs(struct job *job, enum goal goal)
{
    static const char *const arrays[][4] = {
        [GOAL_HISTOGRAM] = {"histogram"},
        [GOAL_PAIRS] = {"i", "j", "distance"},
        [GOAL_GROUPS] = {"group", "size"},
        [GOAL_NEAREST] = {"j", "distance"},
    };
    const struct input *rows = goal >= GOAL_GROUPS ? job_input(job, "values") : NULL;
    struct input *ids = job_input(job, "ids");
    struct input *other_ids = job_has(job, "other") ? job_input(job, "other_ids") : ids;
    if (goal == GOAL_COUNT || goal == GOAL_PAIRS)
        output_declare(job, (struct output_form){.name = "count", .is_value = true});
    for (const char *const *name = arrays[goal]; *name; name++)
        output_declare(job, (struct output_form){*name, .dtype = DTYPE_INT64, .as_long_as = rows});
    if (ids)
        output_declare(job, (struct output_form){"id_i", .like = ids, .as_long_as = rows});
    if (other_ids)
        output_declare(job, (struct output_form){"id_j", .like = other_ids, .as_long_as = rows});
}

static bool check(struct job *job, struct error *error)
{
    struct match *match = job->plan;
    enum goal usual = distance_field(job, NULL) ? GOAL_COUNT : GOAL_HISTOGRAM;
    match->goal = job_has(job, "output") ? job_choice(job, "output") : usual;
    match->algorithm = job_choice(job, "algorithm");
    match->max_pairs = job_count(job, "max_pairs");
declare_outputs(job, match->goal);
    return check_distance(job, match->goal, error) && check_inputs(job, match->goal, error) &&
           check_algorithm(job, match, error);
}

static bool plan_ids(const struct job *job, const char *name, const struct input *codes,
                     struct error *error)
{
    const struct input *ids = job_input(job, name);
    return !ids || (input_require_1d(ids, error) && input_require_same_rows(ids, codes, error));
}

/* An exact distance beyond the width stays beyond it, where it matches nothing. */
static void plan_distances(const struct job *job, struct match *match)
{
    const char *field = distance_field(job, NULL);
    bool exact = field && !job_has(job, "max_distance");
    match->most = field ? MIN(job_count(job, field), match->bits + exact) : match->bits;
    match->least = exact ? match->most : 0;
}

static bool is_small(const struct match *match)
{
    struct area area = match_whole_area(match);
    uint64_t pairs = area_pairs(match, area);
    return match->algorithm <= ALGORITHM_ALL_PAIRS &&
           (uint64_t)MAX(area.rows, area.columns) * match->words <= SMALL_WORDS &&
           pairs * match->words <= SMALL_PAIR_WORDS &&
           (match->goal != GOAL_PAIRS || pairs <= SMALL_LIST);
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
if ((can_read && !codes_plan(match, error)) || !plan_ids(job, "ids", match->rows, error) || !plan_ids(job, "other_ids", match->columns, error))
return false;
if (!can_read)
return true;
    plan_distances(job, match);
    job->algorithm = match_algorithm_names[MAX(match->algorithm, ALGORITHM_ALL_PAIRS)];
    job->split_ms = choose_split_ms(match);
    if (is_small(match))
        job_set_batch(job, "%u", match->words);
    return true;
}

static bool run_whole(struct run *run, struct job *job)
{
    struct bytes findings = {0};
    bool ok = match_search(run, job, 0, 1, &findings) && match_results(run, job, &findings);
    bytes_free(&findings);
    return ok;
}

static bool run_part(struct run *run, struct job *job, uint32_t part, uint32_t parts,
                     struct bytes *partial)
{
    struct bytes findings = {0};
    bool ok = match_search(run, job, part, parts, &findings) &&
              findings_pack(job->plan, &findings, partial, &run->error);
    bytes_free(&findings);
    return ok;
}

static bool merge(struct run *run, struct job *job, const struct partial *partials, uint32_t parts)
{
    struct bytes findings = {0};
    bool ok = findings_begin(job->plan, &findings, &run->error);
    for (uint32_t part = 0; ok && part < parts; part++)
        ok = findings_merge(job->plan, &findings, partials[part], &run->error);
    ok = ok && match_results(run, job, &findings);
    bytes_free(&findings);
    return ok;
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
    .run_batch = match_batch,
    .run_part = run_part,
    .merge = merge,
};
