#include "kinds/pair_match/listing.h"

#include <math.h>
#include <string.h>

#include "column/scratch.h"
#include "engine/output.h"
#include "engine/slicer.h"

enum {
    CHUNK_ROWS = 1 << 13,
    CHECKPOINT_ROWS = 1 << 22,
    ARRAY_COUNT = 5
};

static struct input *column_ids(const struct job *job)
{
    return job_input(job, job_has(job, "other") ? "other_ids" : "ids");
}

void listing_declare(struct job *job, const struct listing_form *form)
{
    const struct input *rows = form->i ? NULL : job_input(job, "values");
    const char *names[] = {form->i, form->j, form->number};
    for (size_t n = form->i ? 0 : 1; n < COUNT_OF(names); n++)
        output_declare(job,
                       (struct output_form){names[n], .dtype = DTYPE_INT64, .as_long_as = rows});
    struct input *ids = job_input(job, "ids"), *other_ids = column_ids(job);
    if (ids)
        output_declare(job, (struct output_form){"id_i", .like = ids, .as_long_as = rows});
    if (other_ids)
        output_declare(job, (struct output_form){"id_j", .like = other_ids, .as_long_as = rows});
}

bool listing_refuse_ids(const struct job *job, const char *output, struct error *error)
{
    const char *ids = job_has(job, "ids") ? "ids" : "other_ids";
    if (job_has(job, ids))
        return error_invalid(
            error, ids,
            "a %s names no rows; set output to pairs, groups or nearest, or leave %s out", output,
            ids);
    return true;
}

/* One array of the results: a member of each row, or the id that this picks. */
struct listed_array {
    const char *name; /* NULL if the job has no such array */
    size_t member;    /* its offset in a listed_row */
    enum dtype dtype;
    const void *ids;
    uint32_t added; /* words put before a text's dictionary */
    union scalar none;
    struct scratch generated;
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
                              .most_rows = CHECKPOINT_ROWS};
    for (struct slicer slicer = slicer_begin(run, slicing); slicer_next(run, &slicer);) {
        uint64_t bytes = (slicer.end - slicer.first) * size;
        run_read(run, slicer.slice.columns[0].buffer, 0, bytes,
                 (char *)scratch->data + slicer.first * size);
        scratch_note_use(scratch, bytes);
    }
    return scratch->data;
}

static void open_ids(struct match_answer *answer, struct listed_array *array, const char *name,
                     struct input *ids, bool may_lack)
{
    static const uint64_t no_ids;
    struct run *run = answer->run;
    if (!ids)
        return;
    array->name = name;
    array->dtype = ids->info.dtype;
    array->generated.folder = answer->job->destination.folder;
    if (ids->info.rows == 0)
        array->ids = &no_ids;
    else if (ids->origin == INPUT_RANDOM)
        array->ids = generate_ids(run, ids, &array->generated);
    else
        array->ids = input_rows(run, ids, 0, ids->info.rows);

    if (array->dtype != DTYPE_TEXT) {
        array->none =
            dtype_is_float(array->dtype) ? (union scalar){.f = NAN} : (union scalar){.i = -1};
        return;
    }
    const struct dictionary *given = input_dictionary(run, ids);
    const struct dictionary *words = may_lack ? with_blank(run, given) : given;
    array->added = words != given;
    output_form(answer->job, name)->words = words;
}

static void fill_elements(struct listed_array *array, const struct listed_row *rows, size_t count,
                          int64_t *elements)
{
    for (size_t n = 0; n < count; n++) {
        uint32_t number = *(const uint32_t *)((const char *)&rows[n] + array->member);
        if (!array->ids) {
            elements[n] = number == LISTED_NONE ? -1 : (int64_t)number;
        } else if (number == LISTED_NONE) {
            dtype_store(array->dtype, elements, n, array->none);
        } else {
            union scalar id = dtype_load(array->dtype, array->ids, number);
            id.u += array->added;
            dtype_store(array->dtype, elements, n, id);
        }
    }
    scratch_note_use(&array->generated, count * sizeof *elements);
}

static void write_chunk(struct match_answer *answer, struct listed_array *arrays,
                        const struct listed_row *rows, size_t count)
{
    int64_t elements[CHUNK_ROWS];
    for (struct listed_array *array = arrays; array < arrays + ARRAY_COUNT; array++) {
        if (!array->name)
            continue;
        fill_elements(array, rows, count, elements);
        output_rows(answer->run, answer->job, array->name, elements, count);
    }
}

bool listing_write(struct match_answer *answer, const struct listing_form *form, uint64_t count)
{
    struct run *run = answer->run;
    struct listed_array arrays[ARRAY_COUNT] = {
        {.member = offsetof(struct listed_row, i)},
        {.member = offsetof(struct listed_row, j)},
        {.member = offsetof(struct listed_row, i), .name = form->i},
        {.member = offsetof(struct listed_row, j), .name = form->j},
        {.member = offsetof(struct listed_row, number), .name = form->number},
    };
    struct stage whole = run->stage;
    run_enter_stage(run, whole, 1, 1);
    open_ids(answer, &arrays[0], "id_i", job_input(answer->job, "ids"), false);
    open_ids(answer, &arrays[1], "id_j", column_ids(answer->job), form->may_lack_j);

    struct listed_row rows[CHUNK_ROWS];
    for (uint64_t first = 0; first < count && run_ok(run); first += CHUNK_ROWS) {
        size_t chunk = MIN(count - first, CHUNK_ROWS);
        form->next_rows(answer, first, chunk, rows);
        write_chunk(answer, arrays, rows, chunk);
        if ((first + chunk) % CHECKPOINT_ROWS == 0)
            run_checkpoint(run, 1);
    }
    for (size_t n = 0; n < ARRAY_COUNT; n++)
        scratch_clear(&arrays[n].generated);
    run->stage = whole;
    return run_ok(run);
}
