/* Makes a job's outputs from its findings. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "engine/output.h"
#include "kinds/pair_match/match.h"

enum {
    CHUNK_ROWS = 1 << 13
};

#define NONE UINT32_MAX

/* A column of the results: every `stride`th number from `first`, with NONE for -1. */
struct numbers {
    const uint32_t *first;
    size_t stride, count;
};

/* The ids that name rows, and what stands in for the id of none. */
struct names {
    enum dtype dtype;
    const void *ids;
    uint32_t added; /* words put before a text's dictionary */
    union scalar none;
};

static void name_rows(const struct names *names, struct numbers rows, void *elements)
{
    for (size_t n = 0; n < rows.count; n++) {
        uint32_t row = rows.first[n * rows.stride];
        if (!names->ids) {
            ((int64_t *)elements)[n] = row == NONE ? -1 : (int64_t)row;
            continue;
        }
        union scalar id = row == NONE ? names->none : dtype_load(names->dtype, names->ids, row);
        id.u += row == NONE ? 0 : names->added;
        dtype_store(names->dtype, elements, n, id);
    }
}

static bool append_named(struct run *run, struct job *job, const char *name, const struct names *names,
                         struct numbers rows)
{
    int64_t elements[CHUNK_ROWS];
    for (size_t done = 0; done < rows.count && run_ok(run); done += CHUNK_ROWS) {
        struct numbers chunk = {rows.first + done * rows.stride, rows.stride,
                                MIN(rows.count - done, CHUNK_ROWS)};
        name_rows(names, chunk, elements);
        output_rows(run, job, name, elements, chunk.count);
    }
    return run_ok(run);
}

static bool output_numbers(struct run *run, struct job *job, const char *name,
                           struct numbers numbers)
{
    return append_named(run, job, name, &(struct names){0},
                        numbers);
}

/* The dictionary with the empty word, which is its first. */
static const struct dictionary *with_blank(struct run *run, const struct dictionary *words)
{
    if (!words || (words->count > 0 && words->starts[1] == words->starts[0]))
        return words;
    struct dictionary *longer = run_host_alloc(run, 1, sizeof *longer);
    uint64_t *starts = run_host_alloc(run, (size_t)words->count + 2, sizeof *starts);
    if (!run_ok(run))
        return NULL;
    memcpy(starts + 1, words->starts, ((size_t)words->count + 1) * sizeof *starts);
    *longer = (struct dictionary){words->count + 1, starts, words->text};
    return longer;
}

static bool output_ids(struct run *run, struct job *job, const char *name, struct input *ids,
                       struct numbers rows)
{
    if (!ids)
        return run_ok(run);
    static const uint64_t no_ids;
    enum dtype dtype = ids->info.dtype;
    const void *all = ids->info.rows ? input_rows(run, ids, 0, ids->info.rows) : &no_ids;
    struct names names = {dtype, all, .none.i = dtype == DTYPE_TEXT ? 0 : -1};
    if (dtype_is_float(dtype))
        names.none.f = NAN;
    const struct dictionary *words = dtype == DTYPE_TEXT ? input_dictionary(run, ids) : NULL;
    if (((const struct match *)job->plan)->goal == GOAL_NEAREST) {
        const struct dictionary *longer = with_blank(run, words);
        names.added = longer != words;
        words = longer;
    }
    output_form(job, name)->words = words;
return append_named(run, job, name, &names, rows);
}

static bool output_both_ids(struct run *run, struct job *job, struct numbers i, struct numbers j)
{
    struct input *ids = job_input(job, "ids");
    struct input *other_ids = job_has(job, "other") ? job_input(job, "other_ids") : ids;
    return output_ids(run, job, "id_i", ids, i) && output_ids(run, job, "id_j", other_ids, j);
}

/* Outputs with a row for each code name it in id_i. */
static bool output_row_ids(struct run *run, struct job *job, struct numbers j)
{
    uint32_t *rows = job_has(job, "ids") ? run_host_alloc(run, j.count, sizeof *rows) : NULL;
    for (uint32_t row = 0; rows && row < j.count; row++)
        rows[row] = row;
    return run_ok(run) && output_both_ids(run, job, (struct numbers){rows, 1, j.count}, j);
}

static bool precedes(struct pair a, struct pair b)
{
    return a.i != b.i ? a.i < b.i : a.j < b.j;
}

static size_t end_of_run(const struct pair *pairs, size_t first, size_t count)
{
    size_t end = MIN(first + 1, count);
    while (end < count && precedes(pairs[end - 1], pairs[end]))
        end++;
    return end;
}

static void merge_runs(const struct pair *from, struct pair *to, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        size_t middle = end_of_run(from, first, count), left = first, right = middle;
        end = end_of_run(from, middle, count);
        for (size_t n = first; n < end; n++) {
            bool from_left = right == end || (left < middle && precedes(from[left], from[right]));
            to[n] = from[from_left ? left++ : right++];
        }
    }
}

/* Each block's pairs come sorted, unless they are few, so a merge sort has little left to do. */
static const struct pair *order_pairs(struct run *run, struct pair *pairs, size_t count)
{
    struct pair *spare = NULL;
    while (end_of_run(pairs, 0, count) < count) {
        struct pair *merged = spare ? spare : run_host_alloc(run, count, sizeof *pairs);
        if (!merged)
            return NULL;
        merge_runs(pairs, merged, count);
        spare = pairs;
        pairs = merged;
    }
    return pairs;
}

static bool output_pairs(struct run *run, struct job *job, struct bytes *findings)
{
    uint64_t count = *(uint64_t *)findings->data;
    uint64_t max_pairs = ((const struct match *)job->plan)->max_pairs;
    if (count > max_pairs) {
        error_fill(&job->error, ERROR_TOO_MANY_PAIRS, "max_pairs",
                   "%" PRIu64 " pairs match, and max_pairs is %" PRIu64
                   "; raise it, lower the distance, or ask for groups or nearest",
                   count, max_pairs);
        job->error.count = count;
        return true;
    }
    const struct pair *pairs =
        order_pairs(run, (struct pair *)(findings->data + sizeof count), count);
    if (!pairs)
        return false;
    struct numbers i = {&pairs->i, 3, count}, j = {&pairs->j, 3, count};
    output_count(run, job, "count", count);
    output_numbers(run, job, "i", i);
    output_numbers(run, job, "j", j);
    output_numbers(run, job, "distance", (struct numbers){&pairs->distance, 3, count});
    return output_both_ids(run, job, i, j);
}

static bool output_groups(struct run *run, struct job *job, struct bytes *findings, uint32_t rows)
{
    uint32_t *groups = (uint32_t *)findings->data,
             *sizes = run_host_alloc(run, rows, sizeof *sizes);
    if (!sizes)
        return false;
    for (uint32_t row = 0; row < rows; row++)
        sizes[groups[row] = findings_group(findings, row)]++;
    for (uint32_t row = 0; row < rows; row++)
        sizes[row] = sizes[groups[row]];
    output_numbers(run, job, "group", (struct numbers){groups, 1, rows});
    output_numbers(run, job, "size", (struct numbers){sizes, 1, rows});
    return output_row_ids(run, job, (struct numbers){groups, 1, rows});
}

/* The complement of each finding is j, then the distance; and both are NONE without one. */
static bool output_nearest(struct run *run, struct job *job, struct bytes *findings, uint32_t rows)
{
    for (size_t i = 0; i < findings->length; i++)
        findings->data[i] = (char)~findings->data[i];
    const uint32_t *halves = (const uint32_t *)findings->data;
    output_numbers(run, job, "j", (struct numbers){halves, 2, rows});
    output_numbers(run, job, "distance", (struct numbers){halves + 1, 2, rows});
    return output_row_ids(run, job, (struct numbers){halves, 2, rows});
}

bool match_results(struct run *run, struct job *job, struct bytes *findings)
{
    const struct match *match = job->plan;
    switch (match->goal) {
    case GOAL_COUNT:
        return output_count(run, job, "count", *(const uint64_t *)findings->data);
    case GOAL_HISTOGRAM:
        return output_rows(run, job, "histogram",
                             findings->data, match->bits + 1);
    case GOAL_PAIRS:
        return output_pairs(run, job, findings);
    case GOAL_GROUPS:
        return output_groups(run, job, findings, match->rows->info.rows);
    default:
        return output_nearest(run, job, findings, match->rows->info.rows);
    }
}
