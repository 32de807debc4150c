#include "kinds/pair_match/pair_list.h"

#include "engine/output.h"

enum {
    STRETCH_PAIRS = 1 << 18
};

struct pair_stretch {
    uint64_t next, end;
};

/* Call it for each pair that is touched. */
static void note_use(struct pair_list *list, uint64_t index)
{
    if (index % STRETCH_PAIRS == 0)
        scratch_note_use(&list->pairs, STRETCH_PAIRS * sizeof(struct listed_row));
}

bool pair_list_reserve(struct pair_list *list, uint64_t more, struct error *error)
{
    uint64_t bytes = (list->count + more) * sizeof(struct listed_row), held = list->pairs.bytes;
    return bytes <= held || scratch_grow(&list->pairs, MAX(bytes, held + held / 4 + KIB), error);
}

bool pair_list_add(struct pair_list *list, struct listed_row pair, struct error *error)
{
    if (!pair_list_reserve(list, 1, error))
        return false;
    ((struct listed_row *)list->pairs.data)[list->count++] = pair;
    note_use(list, list->count);
    return true;
}

void pair_list_clear(struct pair_list *list)
{
    scratch_clear(&list->pairs);
    bytes_free(&list->stretches);
    list->count = 0;
}

bool pair_list_pack(struct pair_list *list, struct match_answer *answer)
{
    const struct listed_row *pairs = list->pairs.data;
    for (uint64_t first = 0; first < list->count && run_ok(answer->run); first += STRETCH_PAIRS) {
        output_partial(answer->run, answer->job, pairs + first,
                       MIN(list->count - first, STRETCH_PAIRS) * sizeof *pairs);
        note_use(list, first);
    }
    return run_ok(answer->run);
}

bool pair_list_merge(struct pair_list *list, struct partial partial, struct error *error)
{
    const struct listed_row *pairs = partial.data;
    uint64_t count = partial.length / sizeof *pairs;
    bool ok = pair_list_reserve(list, count, error);
    for (uint64_t n = 0; ok && n < count; n++)
        ok = pair_list_add(list, pairs[n], error);
    return ok;
}

static bool precedes(const struct pair_list *list, uint64_t first, uint64_t second)
{
    const struct listed_row *pairs = list->pairs.data, *a = pairs + first, *b = pairs + second;
    if (a->i != b->i)
        return a->i < b->i;
    return list->by_nearness && a->number != b->number ? a->number < b->number : a->j < b->j;
}

static size_t count_stretches(const struct pair_list *list)
{
    return list->stretches.length / sizeof(struct pair_stretch);
}

/* Moves a stretch down the heap, below those whose next pairs come first. */
static void sift_down(struct pair_list *list, size_t at)
{
    struct pair_stretch *heap = (struct pair_stretch *)list->stretches.data;
    size_t count = count_stretches(list);
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && precedes(list, heap[child + 1].next, heap[child].next))
            child++;
        if (precedes(list, heap[at].next, heap[child].next))
            return;
        struct pair_stretch lower = heap[at];
        heap[at] = heap[child];
        heap[child] = lower;
    }
}

bool pair_list_begin_reading(struct pair_list *list, struct error *error)
{
    struct pair_stretch stretch = {0};
    for (stretch.end = 1; stretch.end <= list->count; stretch.end++) {
        note_use(list, stretch.end);
        if (stretch.end < list->count && precedes(list, stretch.end - 1, stretch.end))
            continue;
        bytes_append(&list->stretches, &stretch, sizeof stretch);
        stretch.next = stretch.end;
    }
    for (size_t at = count_stretches(list) / 2; at > 0; at--)
        sift_down(list, at - 1);
    return bytes_check(&list->stretches, error);
}

bool pair_list_next(struct pair_list *list, struct listed_row *pair)
{
    struct pair_stretch *heap = (struct pair_stretch *)list->stretches.data;
    if (count_stretches(list) == 0)
        return false;
    *pair = ((const struct listed_row *)list->pairs.data)[heap->next++];
    note_use(list, heap->next);
    if (heap->next == heap->end) {
        *heap = heap[count_stretches(list) - 1];
        bytes_resize(&list->stretches, list->stretches.length - sizeof *heap);
    }
    sift_down(list, 0);
    return true;
}
