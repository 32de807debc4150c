#include "protocol/task_job.h"

#include <stdlib.h>
#include <string.h>

#include "column/series.h"
#include "column/widening.h"
#include "kinds/kinds.h"

bool named_column_open(const struct named_column *named, const struct column_folder *folder,
                       struct column *column, struct error *error)
{
    return column_open(column, &named->info, folder, named->image.data, named->image.length, error);
}

/* Its segments follow it, up to `end` at most. */
static bool open_prefix(const struct named_column *prefix, const struct named_column *end,
                        struct column_folder *folder, struct input *input, struct error *error)
{
    const struct named_column *named = prefix + 1;
    size_t count = 0;
    for (uint64_t rows = 0; rows < prefix->info.rows && named + count < end; count++)
        rows += named[count].info.rows;
    struct column *segments = calloc(count + 1, sizeof *segments);
    if (!segments)
        return error_memory(error);
    for (size_t i = 0; i < count; i++) {
        if (!named_column_open(&named[i], folder, &segments[i], error)) {
            series_close_segments(segments, i);
            return false;
        }
        column_drop_descriptor(&segments[i]);
    }
    enum series_words words = input->is_read_on_host ? WORDS_WHEN_READ : WORDS_REMEMBERED;
    return series_join(&input->column, &prefix->info, segments, count, words, folder, error);
}

static bool serves(const struct shared_column *shared, const struct input *input)
{
    const struct column_info *own = &shared->column.info, *wanted = &input->info;
    return own->file == wanted->file && own->series == wanted->series &&
           own->rows == wanted->rows && column_types_agree(own, wanted) &&
           own->keeps_blanks == wanted->keeps_blanks &&
           shared->is_read_on_host == input->is_read_on_host;
}

/* For an input that has been bound. */
static bool open_input(struct input *input, const struct named_column *named,
                       const struct named_column *end, struct task_inputs *inputs,
                       struct error *error)
{
    struct shared_column *shared = inputs->shared, *unused = shared + inputs->shared_count;
    while (shared < unused && !serves(shared, input))
        shared++;
    if (shared == unused) {
        if (named->info.series ? !open_prefix(named, end, inputs->folder, input, error)
                               : !named_column_open(named, inputs->folder, &input->column, error))
            return false;
        if (!input_is_large_array(input) || inputs->shared_count == COUNT_OF(inputs->shared))
            return true;
        *shared = (struct shared_column){input->column, input->is_read_on_host};
        inputs->shared_count++;
    }
    input->column = shared->column;
    input->column.is_borrowed = true;
    return true;
}

void task_inputs_close(struct task_inputs *inputs)
{
    while (inputs->shared_count > 0)
        column_close(&inputs->shared[--inputs->shared_count].column);
}

struct named_place {
    const char *name;
    uint32_t place; /* among the task's inputs */
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct named_place *)a)->name, ((const struct named_place *)b)->name);
}

static bool bind_input(struct input *input, const struct task_job *task_job,
                       const struct named_place *by_name, struct task_inputs *inputs,
                       struct error *error)
{
    const struct named_place wanted = {.name = input->path};
    const struct named_place *found =
        bsearch(&wanted, by_name, task_job->input_count, sizeof *by_name, compare_names);
    if (!found)
        return error_at(error, ERROR_INTERNAL, input->path, "the task lacks this input");
    const struct named_column *named = &task_job->inputs[found->place];
    const struct named_column *end = task_job->inputs + task_job->input_count;
    input_bind(input, &named->info, NULL);
    if (!inputs)
        return true;
    if (!open_input(input, named, end, inputs, error))
        return error_blame(error, input->path);
    input->info = input->column.info; /* joining counts a prefix's words */
    return true;
}

/* A pipeline of wide tables has too many inputs to search them all for each. */
static bool bind_inputs(struct job *job, const struct task_job *task_job,
                        struct task_inputs *inputs, struct error *error)
{
    struct named_place *by_name = calloc(task_job->input_count + 1UL, sizeof *by_name);
    if (!by_name)
        return error_memory(error);
    for (uint32_t i = 0; i < task_job->input_count; i++)
        by_name[i] = (struct named_place){.name = task_job->inputs[i].name, .place = i};
    qsort(by_name, task_job->input_count, sizeof *by_name, compare_names);
    bool ok = true;
    for (struct input *input = job->first_input; ok && input; input = input->next) {
        if (input->origin == INPUT_PENDING)
            ok = bind_input(input, task_job, by_name, inputs, error);
    }
    free(by_name);
    return ok;
}

struct task_lister {
    struct table_lister lister;
    const struct task_job *task_job;
};

/* A task has a table's columns in their order, each named PATH:COLUMN. */
static bool list_table(struct table_lister *lister, const struct input *table,
                       struct table_listing *listing, struct error *error)
{
    (void)error;
    const struct task_job *task_job = CONTAINER_OF(lister, struct task_lister, lister)->task_job;
    size_t length = strlen(table->path);
    for (uint32_t i = 0; i < task_job->input_count; i++) {
        const char *name = task_job->inputs[i].name;
        if (strncmp(name, table->path, length) == 0 && name[length] == ':')
            bytes_append(&listing->names, name + length + 1, strlen(name + length));
    }
    return true;
}

bool task_job_parse(struct parsed_job *parsed, const struct task_job *task_job,
                    struct task_inputs *inputs, struct error *error)
{
    const struct span *text = &task_job->request;
    struct job *job = &parsed->job;
    struct task_lister tables = {.lister.list = list_table, .task_job = task_job};
    *parsed = (struct parsed_job){json_parse(text->data, text->length, JOB_MAX_DEPTH, error)};
    if (!parsed->request ||
        !job_parse(job, kind_of_request, &tables.lister, parsed->request, NULL, error))
        return false;
    return bind_inputs(job, task_job, inputs, error) && job_plan(job, error);
}

void task_job_free(struct parsed_job *parsed)
{
    job_free(&parsed->job);
    cJSON_Delete(parsed->request);
}
