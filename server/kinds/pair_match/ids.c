#include "kinds/pair_match/ids.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/output.h"
#include "engine/slicer.h"
#include "kinds/pair_match/few_ids.h"

enum {
    SLICE_ROWS = 1 << 22
};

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

/* Random ids have no file of their own to be read from. */
static const void *generate_ids(struct run *run, struct input *ids, struct scratch *scratch)
{
    uint64_t size = column_row_bytes(&ids->info);
    if (!run_ok(run) || !scratch_grow(scratch, column_data_bytes(&ids->info), &run->error))
        return NULL;
    struct slicing slicing = {.inputs = &ids,
                              .input_count = 1,
                              .rows = ids->info.rows,
                              .footprint = {.row_bytes = size, .widest = size},
                              .most_rows = SLICE_ROWS};
    for (struct slicer slicer = slicer_begin(run, slicing); slicer_next(run, &slicer);) {
        uint64_t bytes = (slicer.end - slicer.first) * size;
        run_read(run, slicer.slice.columns[0].buffer, 0, bytes,
                 (char *)scratch->data + slicer.first * size);
        scratch_note_use(scratch, bytes);
    }
    return scratch->data;
}

static void read_all(struct match_answer *answer, struct listed_ids *ids)
{
    static const uint64_t no_ids;
    struct run *run = answer->run;
    struct input *input = ids->input;
    ids->generated.folder = answer->job->destination.folder;
    if (input->info.rows == 0)
        ids->all = &no_ids;
    else if (input->origin == INPUT_RANDOM)
        ids->all = generate_ids(run, input, &ids->generated);
    else
        ids->all = input_rows(run, input, 0, input->info.rows);
    if (input->info.dtype != DTYPE_TEXT)
        return;
    const struct dictionary *given = input_dictionary(run, input);
    const struct dictionary *words = ids->may_lack ? with_blank(run, given) : given;
    ids->added = words != given;
    output_form(answer->job, ids->name)->words = words;
}

static void look_up(struct match_answer *answer, struct listed_ids *ids, const uint32_t *rows,
                    size_t count, void *elements)
{
    enum dtype dtype = ids->input->info.dtype;
    if (!ids->all)
        read_all(answer, ids);
    for (size_t n = 0; n < count && run_ok(answer->run); n++) {
        if (rows[n] == LISTED_NONE)
            continue;
        union scalar id = dtype_load(dtype, ids->all, rows[n]);
        id.u += ids->added;
        dtype_store(dtype, elements, n, id);
    }
    scratch_note_use(&ids->generated, count * dtype_size(dtype));
}

bool ids_write(struct match_answer *answer, struct listed_ids *ids, const uint32_t *rows,
               size_t count, bool are_all)
{
    struct run *run = answer->run;
    enum dtype dtype = ids->input->info.dtype;
    void *elements = calloc(count + 1, dtype_size(dtype));
    if (!elements)
        return error_memory(&run->error);
    if (are_all && input_is_large_array(ids->input))
        output_form(answer->job, ids->name)->words =
            few_ids_read(run, ids->input, rows, count, elements);
    else
        look_up(answer, ids, rows, count, elements);

    union scalar none = dtype_is_float(dtype) ? (union scalar){.f = NAN} : (union scalar){.i = -1};
    for (size_t n = 0; n < count && dtype != DTYPE_TEXT; n++) {
        if (rows[n] == LISTED_NONE)
            dtype_store(dtype, elements, n, none);
    }
    output_rows(run, answer->job, ids->name, elements, count);
    free(elements);
    return run_ok(run);
}

void ids_close(struct listed_ids *ids)
{
    scratch_clear(&ids->generated);
}
