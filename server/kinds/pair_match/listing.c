#include "kinds/pair_match/listing.h"

#include "engine/output.h"
#include "kinds/pair_match/metric.h"

enum {
    CHUNK_ROWS = 1 << 13,
    CHECKPOINT_ROWS = 1 << 20
};

struct listed_chunk {
    size_t count;
    uint32_t i[CHUNK_ROWS], j[CHUNK_ROWS], numbers[CHUNK_ROWS];
};

static struct input *column_ids(const struct job *job)
{
    return job_input(job, job_has(job, "other") ? "other_ids" : "ids");
}

static struct output_form number_form(const struct match *match, const struct listing_form *form)
{
    if (!form->number && match->is_tanimoto)
        return (struct output_form){"similarity", .dtype = DTYPE_FLOAT64};
    return (struct output_form){form->number ? form->number : "distance", .dtype = DTYPE_INT64};
}

void listing_declare(struct job *job, const struct listing_form *form)
{
    struct input *ids = job_input(job, "ids"), *other_ids = column_ids(job);
    struct output_form arrays[] = {
        {form->i, .dtype = DTYPE_INT64},
        {form->j, .dtype = DTYPE_INT64},
        number_form(job->plan, form),
        {ids ? "id_i" : NULL, .like = ids},
        {other_ids ? "id_j" : NULL, .like = other_ids},
    };
    for (size_t n = 0; n < COUNT_OF(arrays); n++) {
        arrays[n].as_long_as = form->i ? NULL : job_input(job, "values");
        if (arrays[n].name)
            output_declare(job, arrays[n]);
    }
}

bool listing_refuse_ids(const struct job *job, const char *output, struct error *error)
{
    const char *ids = job_has(job, "ids") ? "ids" : "other_ids";
    if (job_has(job, ids))
        return error_invalid(error, ids,
                             "a %s names no rows; give top, or set output to pairs, groups, "
                             "clusters or nearest, or leave %s out",
                             output, ids);
    return true;
}

static void read_chunk(struct match_answer *answer, const struct listing_form *form, uint64_t first,
                       struct listed_chunk *chunk)
{
    size_t most = form->i ? CHUNK_ROWS : MIN(CHUNK_ROWS, answer->match->rows.count - first), n = 0;
    for (struct listed_row row; n < most && form->next_row(answer, first + n, &row); n++) {
        chunk->i[n] = row.i;
        chunk->j[n] = row.j;
        chunk->numbers[n] = row.number;
    }
    chunk->count = n;
}

static void write_numbers(struct match_answer *answer, struct output_form array,
                          const uint32_t *numbers, size_t count)
{
    union scalar elements[CHUNK_ROWS];
    for (size_t n = 0; n < count; n++) {
        if (array.dtype == DTYPE_FLOAT64)
            elements[n].f = numbers[n] == LISTED_NONE ? -1 : metric_similarity(numbers[n]);
        else
            elements[n].i = numbers[n] == LISTED_NONE ? -1 : (int64_t)numbers[n];
    }
    output_rows(answer->run, answer->job, array.name, elements, count);
}

bool listing_write(struct match_answer *answer, const struct listing_form *form)
{
    struct run *run = answer->run;
    struct listed_ids i_ids = {"id_i", job_input(answer->job, "ids")};
    struct listed_ids j_ids = {"id_j", column_ids(answer->job), form->may_lack_j};
    struct stage whole = run->stage;
    run_enter_stage(run, whole, 1, 1);

    struct listed_chunk chunk;
    for (uint64_t first = 0; run_ok(run); first += CHUNK_ROWS) {
        read_chunk(answer, form, first, &chunk);
        bool is_last = chunk.count < CHUNK_ROWS;
        if (i_ids.input)
            ids_write(answer, &i_ids, chunk.i, chunk.count, is_last && first == 0);
        if (j_ids.input)
            ids_write(answer, &j_ids, chunk.j, chunk.count, is_last && first == 0);
        if (form->i)
            write_numbers(answer, (struct output_form){form->i}, chunk.i, chunk.count);
        write_numbers(answer, (struct output_form){form->j}, chunk.j, chunk.count);
        write_numbers(answer, number_form(answer->match, form), chunk.numbers, chunk.count);
        if (is_last)
            break;
        if ((first + CHUNK_ROWS) % CHECKPOINT_ROWS == 0)
            run_checkpoint(run, 1);
    }
    ids_close(&i_ids);
    ids_close(&j_ids);
    run->stage = whole;
    return run_ok(run);
}
