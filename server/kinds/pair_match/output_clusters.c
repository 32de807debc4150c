/* `clusters`: the search counts every code's neighbours, and centres.c goes on from there. */
#include <string.h>

#include "engine/output.h"
#include "kinds/pair_match/algorithms.h"
#include "kinds/pair_match/centres.h"
#include "kinds/pair_match/degrees.h"
#include "kinds/pair_match/distinct.h"
#include "kinds/pair_match/listing.h"
#include "kinds/pair_match/metric.h"

#define COUNTING_SHARE 0.75 /* of the job's progress */

enum {
    STRETCH_ROWS = 1 << 19
};

struct clusters_answer {
    struct match_answer answer;
    struct clustering clustering; /* at last its degrees give way to the centres' sizes */
    struct stage stage;           /* of the whole job */
};

static struct clusters_answer *clusters_of(struct match_answer *answer)
{
    return CONTAINER_OF(answer, struct clusters_answer, answer);
}

static struct clustering *clustering_of(struct match_answer *answer)
{
    return &clusters_of(answer)->clustering;
}

static uint64_t array_bytes(const struct match_answer *answer)
{
    return answer->match->rows.count * sizeof(uint32_t);
}

static uint32_t centre_of(const struct clustering *clustering, uint32_t code)
{
    uint32_t claim = ((const uint32_t *)clustering->claims.data)[code];
    return claim ? claim - 1 : code;
}

static bool next_row(struct match_answer *answer, uint64_t index, struct listed_row *row)
{
    struct clustering *clustering = clustering_of(answer);
    const uint32_t *sizes = clustering->degrees.data;
    uint32_t centre = centre_of(clustering, index);
    *row = (struct listed_row){.i = index, .j = centre, .number = sizes[centre]};
    scratch_note_use(&clustering->claims, sizeof centre);
    scratch_note_use(&clustering->degrees, sizeof centre);
    return true;
}

static const struct listing_form form = {.j = "cluster", .number = "size", .next_row = next_row};

static bool check(struct job *job, struct error *error)
{
    listing_declare(job, &form);
    if (job_has(job, "other"))
        return error_invalid(error, "other",
                             "clusters takes no other; put all the codes in values");
    return metric_require_threshold(job, "clusters", error) &&
           metric_refuse_exact(job, "clusters", error);
}

static uint64_t found_bytes(const struct match_query *query)
{
    uint64_t nodes = (uint64_t)query->rows + (query->same ? 0 : query->columns);
    return nodes * sizeof(struct match_tally);
}

static bool begin(struct match_answer *answer)
{
    struct clustering *clustering = clustering_of(answer);
    clusters_of(answer)->stage = answer->run->stage;
    run_enter_stage(answer->run, answer->run->stage, 0, COUNTING_SHARE);
    clustering->degrees.folder = clustering->claims.folder = answer->job->destination.folder;
    return scratch_grow(&clustering->degrees, array_bytes(answer), &answer->run->error);
}

static void release(struct match_answer *answer)
{
    scratch_clear(&clustering_of(answer)->degrees);
    scratch_clear(&clustering_of(answer)->claims);
}

static enum block_outcome search_block(struct match_answer *answer, struct match_block *block)
{
    struct clustering *clustering = clustering_of(answer);
    enum block_outcome outcome = degrees_add_block(block, &clustering->degrees);
    clustering->was_indexed |=
        answer->job->algorithm == match_algorithm_names[ALGORITHM_MULTI_INDEX];
    return outcome;
}

static bool pack(struct match_answer *answer)
{
    struct scratch *degrees = &clustering_of(answer)->degrees;
    uint32_t count = answer->match->rows.count;
    for (uint64_t first = 0; first < count && run_ok(answer->run); first += STRETCH_ROWS) {
        size_t bytes = MIN(count - first, STRETCH_ROWS) * sizeof(uint32_t);
        output_partial(answer->run, answer->job, (uint32_t *)degrees->data + first, bytes);
        scratch_note_use(degrees, bytes);
    }
    return run_ok(answer->run);
}

static bool merge(struct match_answer *answer, struct partial partial)
{
    if (partial.length != array_bytes(answer))
        return error_set(&answer->run->error, ERROR_INTERNAL, "a part has the wrong length");
    uint32_t *degrees = clustering_of(answer)->degrees.data;
    const uint32_t *more = partial.data;
    for (uint32_t code = 0; code < answer->match->rows.count; code++)
        degrees[code] += more[code];
    return true;
}

static bool write_clusters(struct match_answer *answer)
{
    struct run *run = answer->run;
    struct clustering *clustering = clustering_of(answer);
    run_enter_stage(run, clusters_of(answer)->stage, COUNTING_SHARE, 1);
    if (!scratch_grow(&clustering->claims, array_bytes(answer), &run->error) ||
        !centres_claim(answer, clustering))
        return false;
    scratch_clear(&clustering->degrees);
    if (!scratch_grow(&clustering->degrees, array_bytes(answer), &run->error))
        return false;
    uint32_t *sizes = clustering->degrees.data;
    for (uint32_t code = 0; code < answer->match->rows.count; code++)
        sizes[centre_of(clustering, code)]++;
    return listing_write(answer, &form);
}

const struct match_output clusters_output = {
    .check = check,
    .goal = GOAL_DEGREES,
    .found_bytes = found_bytes,
    .extra_row_bytes = distinct_row_bytes,
    .answer_size = sizeof(struct clusters_answer),
    .begin = begin,
    .release = release,
    .search_block = search_block,
    .pack = pack,
    .merge = merge,
    .write = write_clusters,
};
