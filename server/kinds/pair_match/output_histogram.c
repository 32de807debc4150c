/* `histogram`: how many pairs there are at each distance. */
#include <stdlib.h>

#include "engine/output.h"
#include "kinds/pair_match/block.h"
#include "kinds/pair_match/listing.h"
#include "kinds/pair_match/metric.h"

struct histogram_answer {
    struct match_answer answer;
    uint64_t *counts;
    uint32_t length;
};

static struct histogram_answer *histogram_of(struct match_answer *answer)
{
    return CONTAINER_OF(answer, struct histogram_answer, answer);
}

static bool check(struct job *job, struct error *error)
{
    const char *field = metric_threshold(job);
    output_declare(job, (struct output_form){.name = "histogram", .dtype = DTYPE_INT64});
    if (((const struct match *)job->plan)->is_tanimoto)
        return error_invalid(error, "metric",
                             "tanimoto has no histogram; give min_similarity or top, or set output "
                             "to nearest");
    if (field)
        return error_invalid(error, field, "the histogram has every distance; leave %s out", field);
    return listing_refuse_ids(job, "histogram", error);
}

static uint64_t found_bytes(const struct match_query *query)
{
    return (query->most + 1) * sizeof(uint64_t);
}

static bool begin(struct match_answer *answer)
{
    struct histogram_answer *histogram = histogram_of(answer);
    histogram->length = answer->match->bits + 1;
    histogram->counts = calloc(histogram->length, sizeof *histogram->counts);
    return histogram->counts || error_memory(&answer->run->error);
}

static void release(struct match_answer *answer)
{
    free(histogram_of(answer)->counts);
}

static void add_histogram(struct match_answer *answer, const uint64_t *counts, uint32_t length)
{
    struct histogram_answer *histogram = histogram_of(answer);
    for (uint32_t distance = 0; distance < MIN(length, histogram->length); distance++)
        histogram->counts[distance] += counts[distance];
}

/* They are few enough to come in one piece. */
static bool take_counts(void *answer, const void *counts, size_t bytes, struct error *error)
{
    (void)error;
    add_histogram(answer, counts, bytes / sizeof(uint64_t));
    return true;
}

static enum block_outcome search_block(struct match_answer *answer, struct match_block *block)
{
    return block_collect(block, take_counts, answer);
}

static bool add_found(struct match_answer *answer, void *found)
{
    add_histogram(answer, found, histogram_of(answer)->length);
    return true;
}

static bool pack(struct match_answer *answer)
{
    const struct histogram_answer *histogram = histogram_of(answer);
    return output_partial(answer->run, answer->job, histogram->counts,
                          histogram->length * sizeof *histogram->counts);
}

static bool merge(struct match_answer *answer, struct partial partial)
{
    return take_counts(answer, partial.data, partial.length, &answer->run->error);
}

static bool write_histogram(struct match_answer *answer)
{
    const struct histogram_answer *histogram = histogram_of(answer);
    return output_rows(answer->run, answer->job, "histogram", histogram->counts, histogram->length);
}

const struct match_output histogram_output = {
    .check = check,
    .goal = GOAL_HISTOGRAM,
    .takes_every_pair = true,
    .found_bytes = found_bytes,
    .answer_size = sizeof(struct histogram_answer),
    .begin = begin,
    .release = release,
    .search_block = search_block,
    .add_found = add_found,
    .add_histogram = add_histogram,
    .pack = pack,
    .merge = merge,
    .write = write_histogram,
};
