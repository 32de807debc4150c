#include "kinds/pair_match/few_ids.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "column/series.h"
#include "column/word_reader.h"

enum {
    NEARBY_ROWS = 1 << 17 /* are read at once, since a whole block is checked for any of them */
};

struct wanted_id {
    uint32_t row, place;
    const char *word;
    size_t length;
};

static int compare_rows(const void *a, const void *b)
{
    const struct wanted_id *x = a, *y = b;
    return (x->row > y->row) - (x->row < y->row);
}

static int compare_words(const void *a, const void *b)
{
    const struct wanted_id *x = a, *y = b;
    return dictionary_compare(x->word, x->length, y->word, y->length);
}

/* Copies the elements of those that lie in a column whose first row is `start`. Returns how many.
 */
static size_t copy_elements(struct run *run, const struct column *column, uint64_t start,
                            const struct wanted_id *ids, size_t count, char *elements)
{
    size_t size = dtype_size(column->info.dtype), done = 0;
    uint64_t end = start + column->info.rows;
    while (done < count && ids[done].row < end && run_ok(run)) {
        uint64_t first = ids[done].row, last = done;
        while (last + 1 < count && ids[last + 1].row < MIN(end, first + NEARBY_ROWS))
            last++;
        const char *rows =
            column_rows(column, first - start, ids[last].row + 1 - first, &run->error);
        for (; rows && done <= last; done++)
            memcpy(elements + ids[done].place * size, rows + (ids[done].row - first) * size, size);
    }
    return done;
}

/* The same for the words of one segment. One of blank cells may have any type. */
static size_t find_words(struct run *run, const struct column *whole, struct wanted_id *ids,
                         size_t count, uint32_t *codes)
{
    uint64_t start;
    const struct column *segment = series_segment_at(whole, ids->row, &start);
    if (segment->info.dtype != DTYPE_TEXT)
        return 1;
    size_t done = copy_elements(run, segment, start, ids, count, (char *)codes);
    struct word_reader reader = {0};
    if (run_ok(run))
        word_reader_open(&reader, segment, false, &run->error);
    for (struct wanted_id *id = ids; id < ids + done && run_ok(run); id++)
        id->word = word_reader_get(&reader, codes[id->place], &id->length, &run->error);
    word_reader_close(&reader);
    return done;
}

static const struct dictionary *number_words(struct run *run, struct wanted_id *ids, size_t count,
                                             uint32_t *codes)
{
    size_t bytes = 0;
    for (size_t n = 0; n < count; n++)
        bytes += ids[n].length;
    struct dictionary *words = run_host_alloc(run, 1, sizeof *words);
    uint64_t *starts = run_host_alloc(run, count + 1, sizeof *starts);
    char *text = run_host_alloc(run, bytes + 1, 1);
    if (!run_ok(run))
        return NULL;
    *words = (struct dictionary){.starts = starts, .text = text};
    qsort(ids, count, sizeof *ids, compare_words);
    for (const struct wanted_id *id = ids; id < ids + count; id++) {
        if (id == ids || compare_words(id - 1, id) != 0) {
            memcpy(text + starts[words->count], id->word, id->length);
            starts[words->count + 1] = starts[words->count] + id->length;
            words->count++;
        }
        codes[id->place] = words->count - 1;
    }
    return words;
}

const struct dictionary *few_ids_read(struct run *run, struct input *input, const uint32_t *rows,
                                      size_t count, void *elements)
{
    double started = clock_ms();
    const struct column *whole = input_host_column(input);
    const struct dictionary *words = NULL;
    struct wanted_id *ids = run_host_alloc(run, count + 1, sizeof *ids);
    if (!ids)
        return NULL;
    for (uint32_t n = 0; n < count; n++)
        ids[n] = (struct wanted_id){.row = rows[n], .place = n, .word = ""};
    qsort(ids, count, sizeof *ids, compare_rows);
    if (input->info.dtype == DTYPE_TEXT) {
        for (size_t done = 0; done < count && ids[done].row < input->info.rows && run_ok(run);)
            done += find_words(run, whole, ids + done, count - done, elements);
        words = number_words(run, ids, count, elements);
    } else {
        copy_elements(run, whole, 0, ids, count, elements);
    }
    run->timings.download += clock_ms() - started;
    return words;
}
