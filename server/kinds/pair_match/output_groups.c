/* `groups`: for each code, the lowest one that a chain of matches links it to. */
#include "engine/output.h"
#include "kinds/pair_match/distinct.h"
#include "kinds/pair_match/forest.h"
#include "kinds/pair_match/listing.h"
#include "kinds/pair_match/metric.h"

enum {
    STRETCH_ROWS = 1 << 13
};

struct groups_answer {
    struct match_answer answer;
    uint32_t rows; /* of the whole job, since a part's rows meet all the later ones */
    struct row_forest forest;
    struct scratch others; /* at last, for each root a uint32: how many others its group has */
};

/* A part's forest travels as these. */
struct group_link {
    uint32_t row, parent;
};

static struct groups_answer *groups_of(struct match_answer *answer)
{
    return CONTAINER_OF(answer, struct groups_answer, answer);
}

static void note_rows_used(struct groups_answer *groups, uint64_t count)
{
    scratch_note_use(&groups->forest.drops, count * sizeof(uint32_t));
    scratch_note_use(&groups->others, count * sizeof(uint32_t));
}

static bool next_row(struct match_answer *answer, uint64_t index, struct listed_row *row)
{
    struct groups_answer *groups = groups_of(answer);
    const uint32_t *others = groups->others.data;
    uint32_t root = forest_root(&groups->forest, index);
    *row = (struct listed_row){.i = index, .j = root, .number = others[root] + 1};
    if (index % STRETCH_ROWS == 0)
        note_rows_used(groups, STRETCH_ROWS);
    return true;
}

static const struct listing_form form = {.j = "group", .number = "size", .next_row = next_row};

static bool check(struct job *job, struct error *error)
{
    listing_declare(job, &form);
    if (!metric_require_threshold(job, "groups", error))
        return false;
    if (job_has(job, "other"))
        return error_invalid(
            error, "other", "groups takes no other; put all the codes in values, or ask for pairs");
    return true;
}

static uint64_t found_bytes(const struct match_query *query)
{
    uint64_t nodes = (uint64_t)query->rows + (query->same ? 0 : query->columns);
    return round_up(nodes * sizeof(uint32_t), sizeof(uint64_t));
}

static bool begin(struct match_answer *answer)
{
    struct groups_answer *groups = groups_of(answer);
    groups->rows = answer->match->rows.count;
    groups->forest.drops.folder = groups->others.folder = answer->job->destination.folder;
    return scratch_grow(&groups->forest.drops, groups->rows * sizeof(uint32_t),
                        &answer->run->error);
}

static void release(struct match_answer *answer)
{
    scratch_clear(&groups_of(answer)->forest.drops);
    scratch_clear(&groups_of(answer)->others);
}

static enum block_outcome search_block(struct match_answer *answer, struct match_block *block)
{
    return forest_link_block(&groups_of(answer)->forest, block);
}

static bool add_found(struct match_answer *answer, void *found)
{
    const uint32_t *drops = found;
    for (uint32_t row = 0; row < answer->rows; row++)
        forest_link(&groups_of(answer)->forest, row, row - drops[row]);
    return true;
}

static bool pack(struct match_answer *answer)
{
    struct groups_answer *groups = groups_of(answer);
    const uint32_t *drops = groups->forest.drops.data;
    for (uint32_t first = 0; first < groups->rows && run_ok(answer->run); first += STRETCH_ROWS) {
        struct group_link links[STRETCH_ROWS];
        size_t count = 0;
        for (uint32_t row = first; row < MIN(first + STRETCH_ROWS, groups->rows); row++) {
            if (drops[row])
                links[count++] = (struct group_link){.row = row, .parent = row - drops[row]};
        }
        output_partial(answer->run, answer->job, links, count * sizeof *links);
        note_rows_used(groups, STRETCH_ROWS);
    }
    return run_ok(answer->run);
}

static bool merge(struct match_answer *answer, struct partial partial)
{
    struct groups_answer *groups = groups_of(answer);
    const struct group_link *links = partial.data;
    for (size_t n = 0; n < partial.length / sizeof *links; n++)
        forest_link(&groups->forest, links[n].row, links[n].parent);
    note_rows_used(groups, groups->rows);
    return true;
}

static bool write_groups(struct match_answer *answer)
{
    struct groups_answer *groups = groups_of(answer);
    if (!scratch_grow(&groups->others, groups->rows * sizeof(uint32_t), &answer->run->error))
        return false;
    uint32_t *others = groups->others.data;
    for (uint32_t row = 0; row < groups->rows; row++) {
        uint32_t root = forest_root(&groups->forest, row);
        if (root != row)
            others[root]++;
        if (row % STRETCH_ROWS == 0)
            note_rows_used(groups, STRETCH_ROWS);
    }
    return listing_write(answer, &form);
}

const struct match_output groups_output = {
    .check = check,
    .goal = GOAL_GROUPS,
    .found_bytes = found_bytes,
    .extra_row_bytes = distinct_row_bytes,
    .answer_size = sizeof(struct groups_answer),
    .begin = begin,
    .release = release,
    .search_block = search_block,
    .add_found = add_found,
    .pack = pack,
    .merge = merge,
    .write = write_groups,
};
