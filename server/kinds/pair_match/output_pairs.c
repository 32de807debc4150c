/*
 * `pairs`: every match, ordered by i and then j. Each block's pairs are sorted and put after the
 * others. That leaves ascending stretches, which are merged as the rows are written.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "column/scratch.h"
#include "engine/output.h"
#include "kinds/pair_match/block.h"
#include "kinds/pair_match/listing.h"
#include "kinds/pair_match/metric.h"
#include "ops/sort.h"

enum {
    PAIR_BYTES = 4 * sizeof(uint64_t), /* on the device, with the room to sort it */
    MOST_LISTED = 1 << 27,             /* in a block */
    FEW_PAIRS = 1 << 12,               /* the host sorts these sooner than the device could start */
    PACKED_TOGETHER = 1 << 18
};

struct pair_stretch {
    uint32_t next, end;
};

struct pairs_answer {
    struct match_answer answer;
    uint64_t count, max_pairs;
    uint32_t listed;        /* none, once the count is over max_pairs */
    struct scratch pairs;   /* each a listed_row */
    struct bytes stretches; /* each a pair_stretch; a heap, while they are merged */
    struct area area;       /* of the keys that are being added */
};

static struct pairs_answer *pairs_of(struct match_answer *answer)
{
    return CONTAINER_OF(answer, struct pairs_answer, answer);
}

static bool precedes(struct listed_row a, struct listed_row b)
{
    return a.i != b.i ? a.i < b.i : a.j < b.j;
}

static size_t count_stretches(const struct pairs_answer *list)
{
    return list->stretches.length / sizeof(struct pair_stretch);
}

/* Moves a stretch down the heap, below those whose next pairs come first. */
static void sift_down(struct pairs_answer *list, size_t at)
{
    const struct listed_row *pairs = list->pairs.data;
    struct pair_stretch *heap = (struct pair_stretch *)list->stretches.data;
    size_t count = count_stretches(list);
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && precedes(pairs[heap[child + 1].next], pairs[heap[child].next]))
            child++;
        if (precedes(pairs[heap[at].next], pairs[heap[child].next]))
            return;
        struct pair_stretch lower = heap[at];
        heap[at] = heap[child];
        heap[child] = lower;
    }
}

static void next_rows(struct match_answer *answer, uint64_t first, size_t count,
                      struct listed_row *rows)
{
    (void)first;
    struct pairs_answer *list = pairs_of(answer);
    const struct listed_row *pairs = list->pairs.data;
    struct pair_stretch *heap = (struct pair_stretch *)list->stretches.data;
    for (size_t n = 0; n < count; n++) {
        rows[n] = pairs[heap->next++];
        if (heap->next == heap->end) {
            *heap = heap[count_stretches(list) - 1];
            bytes_resize(&list->stretches, list->stretches.length - sizeof *heap);
        }
        sift_down(list, 0);
    }
    scratch_note_use(&list->pairs, count * sizeof *rows);
}

static const struct listing_form form = {
    .i = "i", .j = "j", .number = METRIC_ARRAY, .next_rows = next_rows};

static bool check(struct job *job, struct error *error)
{
    output_declare(job, (struct output_form){.name = "count", .is_value = true});
    listing_declare(job, &form);
    return metric_require_threshold(job, "pairs", error);
}

static uint64_t found_bytes(const struct match_query *query)
{
    return (1 + query->capacity) * sizeof(uint64_t);
}

/* A pair must fit in its key. */
static bool can_span(const struct match *match, struct area area)
{
    return area_query(match, area, 0).row_shift + bit_length(area.rows) <= 64;
}

static bool begin(struct match_answer *answer)
{
    struct pairs_answer *list = pairs_of(answer);
    list->max_pairs = job_count(answer->job, "max_pairs");
    list->pairs.folder = answer->job->destination.folder;
    return true;
}

static void release(struct match_answer *answer)
{
    struct pairs_answer *list = pairs_of(answer);
    scratch_clear(&list->pairs);
    bytes_free(&list->stretches);
    list->listed = 0;
}

/* Counts more pairs, and makes room for them. False if they are not to be listed. */
static bool admit(struct pairs_answer *list, uint64_t count)
{
    list->count += count;
    if (list->count > list->max_pairs) {
        release(&list->answer);
        return false;
    }
    return scratch_grow(&list->pairs, list->count * sizeof(struct listed_row),
                        &list->answer.run->error);
}

static void append(struct pairs_answer *list, struct listed_row pair)
{
    ((struct listed_row *)list->pairs.data)[list->listed++] = pair;
}

static bool take_keys(void *context, const void *piece, size_t bytes, struct error *error)
{
    (void)error;
    struct pairs_answer *list = context;
    struct match_query query = area_query(list->answer.match, list->area, 0);
    const uint64_t *keys = piece;
    size_t count = bytes / sizeof *keys;
    for (size_t n = 0; n < count; n++) {
        uint64_t rest = keys[n] & ((UINT64_C(1) << query.row_shift) - 1);
        append(list, (struct listed_row){
                         .i = list->area.first_row + (keys[n] >> query.row_shift),
                         .j = list->area.first_column + (rest >> query.column_shift),
                         .number = rest & ((1U << query.column_shift) - 1),
                     });
    }
    scratch_note_use(&list->pairs, count * sizeof(struct listed_row));
    return true;
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* One work-item finds its pairs in order. */
static void take_few_keys(struct pairs_answer *list, uint64_t *keys, size_t count)
{
    size_t ordered = 1;
    while (ordered < count && keys[ordered - 1] < keys[ordered])
        ordered++;
    if (ordered < count)
        qsort(keys, count, sizeof *keys, compare_keys);
    take_keys(list, keys, count * sizeof *keys, &list->answer.run->error);
}

static void take_many_keys(struct pairs_answer *list, struct match_block *block, uint64_t count)
{
    struct run *run = block->search->run;
    struct match_query query = area_query(block->search->match, block->area, count);
    struct device_column keys = column_alloc(run, NULL, DTYPE_UINT64, count);
    uint64_t bytes = column_data_bytes(&keys.info);
    keys.info.max.u = ((uint64_t)query.rows << query.row_shift) - 1;
    run_copy(run, keys.buffer, 0, block->found, sizeof(uint64_t), bytes);
    run_release(run, block->found);
    block->found = NULL;

    run_enter_stage(run, run->stage, 1, 1);
    column_replace(run, &keys, sort_column(run, &keys));
    transfer_receive(run, keys.buffer, 0, bytes, take_keys, list);
    column_release(run, &keys);
}

static void take_block(struct pairs_answer *list, struct match_block *block, uint64_t count)
{
    uint64_t keys[FEW_PAIRS];
    list->area = block->area;
    if (count > FEW_PAIRS)
        take_many_keys(list, block, count);
    else if (run_read(block->search->run, block->found, sizeof count, count * sizeof *keys, keys))
        take_few_keys(list, keys, count);
}

static enum block_outcome search_block(struct match_answer *answer, struct match_block *block)
{
    struct run *run = answer->run;
    struct pairs_answer *list = pairs_of(answer);
    uint64_t allowed = list->max_pairs - MIN(list->count, list->max_pairs);
    uint64_t wanted = MIN(allowed, area_pairs(answer->match, block->area));
    uint64_t room = MIN(block->search->spare_bytes, run->info->largest_buffer) / PAIR_BYTES;
    uint64_t capacity = MIN(wanted, MIN(MAX(room, 1), MOST_LISTED)), count = 0;
    block_search(block, capacity);
    run_read(run, block->found, 0, sizeof count, &count);

    bool is_crowded = count > capacity && count <= allowed;
    if (run_ok(run) && !is_crowded && admit(list, count))
        take_block(list, block, count);
    run_release(run, block->found);
    if (!run_ok(run))
        return BLOCK_FAILED;
    return is_crowded ? BLOCK_CROWDED : BLOCK_DONE;
}

static bool add_found(struct match_answer *answer, void *found)
{
    struct pairs_answer *list = pairs_of(answer);
    uint64_t *words = found;
    list->area = area_whole(answer->match);
    if (admit(list, words[0]))
        take_few_keys(list, words + 1, words[0]);
    return run_ok(answer->run);
}

/* The count, and then those that are listed. */
static bool pack(struct match_answer *answer)
{
    struct pairs_answer *list = pairs_of(answer);
    const struct listed_row *pairs = list->pairs.data;
    output_partial(answer->run, answer->job, &list->count, sizeof list->count);
    for (uint32_t first = 0; first < list->listed && run_ok(answer->run);
         first += PACKED_TOGETHER) {
        size_t bytes = MIN(list->listed - first, PACKED_TOGETHER) * sizeof *pairs;
        output_partial(answer->run, answer->job, pairs + first, bytes);
        scratch_note_use(&list->pairs, bytes);
    }
    return run_ok(answer->run);
}

static bool merge(struct match_answer *answer, struct partial partial)
{
    struct pairs_answer *list = pairs_of(answer);
    const uint64_t *count = partial.data;
    const struct listed_row *pairs = (const struct listed_row *)(count + 1);
    if (!admit(list, *count))
        return run_ok(answer->run);
    for (uint64_t n = 0; n < *count; n++)
        append(list, pairs[n]);
    scratch_note_use(&list->pairs, partial.length);
    return true;
}

static bool make_heap(struct pairs_answer *list)
{
    const struct listed_row *pairs = list->pairs.data;
    struct pair_stretch stretch = {0};
    for (stretch.end = 1; stretch.end <= list->listed; stretch.end++) {
        if (stretch.end % PACKED_TOGETHER == 0)
            scratch_note_use(&list->pairs, PACKED_TOGETHER * sizeof *pairs);
        if (stretch.end < list->listed && precedes(pairs[stretch.end - 1], pairs[stretch.end]))
            continue;
        bytes_append(&list->stretches, &stretch, sizeof stretch);
        stretch.next = stretch.end;
    }
    for (size_t at = count_stretches(list) / 2; at > 0; at--)
        sift_down(list, at - 1);
    return bytes_check(&list->stretches, &list->answer.run->error);
}

static bool write_pairs(struct match_answer *answer)
{
    struct pairs_answer *list = pairs_of(answer);
    struct error *refusal = &answer->job->error;
    if (list->count > list->max_pairs) {
        error_fill(refusal, ERROR_TOO_MANY_PAIRS, "max_pairs",
                   "%" PRIu64 " pairs match, and max_pairs is %" PRIu64
                   "; raise it, lower the distance, or ask for groups or nearest",
                   list->count, list->max_pairs);
        refusal->count = list->count;
        return true;
    }
    if (!make_heap(list))
        return false;
    output_count(answer->run, answer->job, "count", list->count);
    return listing_write(answer, &form, list->count);
}

const struct match_output pairs_output = {
    .check = check,
    .goal = GOAL_PAIRS,
    .found_bytes = found_bytes,
    .can_span = can_span,
    .answer_size = sizeof(struct pairs_answer),
    .begin = begin,
    .release = release,
    .search_block = search_block,
    .add_found = add_found,
    .pack = pack,
    .merge = merge,
    .write = write_pairs,
};
