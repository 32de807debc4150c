#include "worker/execute.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/results.h"
#include "kinds/kinds.h"

/* One job, from its request to its outcome. */
struct entry {
    const struct task_job *task_job;
    struct outcome *outcome;
    cJSON *request;
    struct job job;
    struct results results;
    struct bytes json;
    bool computed;
    bool alone;
};

struct work {
    struct execution *execution;
    struct column_folder folder;
    struct entry *entries;
    struct outcome *outcomes;
    struct entry **group; /* the jobs that share the current run */
    struct job **group_jobs;
    size_t group_size;
};

static bool open_column(struct work *work, const struct named_column *named, struct column *column,
                        struct error *error)
{
    return column_open(column, &named->info, &work->folder, named->image.data, named->image.length,
                       error);
}

static bool bind_input(struct work *work, const struct task_job *task_job, struct input *input,
                       struct error *error)
{
    for (uint32_t i = 0; i < task_job->input_count; i++) {
        const struct named_column *named = &task_job->inputs[i];
        if (strcmp(named->name, input->field) != 0)
            continue;
        input->origin = INPUT_STORED;
        input->info = named->info;
        return open_column(work, named, &input->column, error) || error_blame(error, input->field);
    }
    return error_at(error, ERROR_INTERNAL, input->field, "the task lacks this input");
}

static bool prepare(struct work *work, struct entry *entry, struct error *error)
{
    const struct span *text = &entry->task_job->request;
    struct job *job = &entry->job;
    entry->request = json_parse(text->data, text->length, JOB_MAX_DEPTH, error);
    if (!entry->request ||
        !job_parse(job, kind_of_request(entry->request, error), entry->request, NULL, error))
        return false;
    job->results = &entry->results;
    for (size_t i = 0; i < job->input_count; i++) {
        struct input *input = &job->inputs[i];
        if (input->origin == INPUT_PENDING && !bind_input(work, entry->task_job, input, error))
            return false;
        entry->outcome->input_rows = MAX(entry->outcome->input_rows, input->info.rows);
    }
    return job_plan(job, error);
}

static void run_part(struct run *run, struct job *job, const struct task *task)
{
    struct bytes partial = {0};
    if (job->kind->run_part(run, job, task->part, task->parts, &partial) &&
        bytes_check(&partial, &run->error))
        output_append(run, output_open(run, job, "partial", DTYPE_UINT8, NULL), partial.data,
                      partial.length);
    bytes_free(&partial);
}

static void run_merge(struct work *work, struct run *run, struct entry *entry, uint32_t parts)
{
    const struct task_job *task_job = entry->task_job;
    struct column *columns = run_host_alloc(run, parts, sizeof *columns);
    struct partial *partials = run_host_alloc(run, parts, sizeof *partials);
    for (uint32_t i = 0; i < parts && run_ok(run); i++) {
        const struct named_column *named = &task_job->inputs[task_job->input_count - parts + i];
        if (open_column(work, named, &columns[i], &run->error))
            partials[i] = (struct partial){
                column_rows(&columns[i], 0, named->info.rows, &run->error), named->info.rows};
    }
    if (run_ok(run))
        entry->job.kind->merge(run, &entry->job, partials, parts);
    for (uint32_t i = 0; columns && i < parts; i++)
        column_close(&columns[i]);
}

static void call_kind(struct work *work, struct run *run)
{
    const struct task *task = work->execution->task;
    struct job *job = work->group_jobs[0];
    if (task->parts == 0 && job->batch_key)
        job->kind->run_batch(run, work->group_jobs, work->group_size);
    else if (task->parts == 0)
        job->kind->run(run, job);
    else if (!job->kind->run_part || task->parts > 256 ||
             (task->part >= task->parts && work->group[0]->task_job->input_count < task->parts))
        error_fill(&run->error, ERROR_INTERNAL, "", "the job cannot be split this way");
    else if (task->part < task->parts)
        run_part(run, job, task);
    else
        run_merge(work, run, work->group[0], task->parts);
}

static void add_timings(struct outcome *outcome, const struct run_timings *timings)
{
    double compute = timings->compute;
    outcome->runs++;
    outcome->run_min = outcome->runs == 1 ? compute : MIN(outcome->run_min, compute);
    outcome->run_max = MAX(outcome->run_max, compute);
    outcome->timings.compute += (compute - outcome->timings.compute) / outcome->runs;
    outcome->timings.build += timings->build;
    outcome->timings.upload += timings->upload;
    outcome->timings.download += timings->download;
}

/* Computes the group once. A failure of the whole run becomes each job's. */
static bool run_group(struct work *work, bool stores, bool wants_digest)
{
    struct execution *execution = work->execution;
    for (size_t i = 0; i < work->group_size; i++) {
        struct results *results = &work->group[i]->results;
        results_free(results, execution->device, false);
        *results = (struct results){stores ? &work->folder : NULL, .wants_digest = wants_digest};
    }
    execution->is_brief = work->group_jobs[0]->batch_key && execution->repetitions == 1;
    struct run run;
    if (run_begin(&run, execution->device)) {
        run.on_checkpoint = execution->on_checkpoint;
        run.context = execution;
        if (execution->on_checkpoint(&run, 0))
            call_kind(work, &run);
        for (size_t i = 0; i < work->group_size && run_ok(&run); i++) {
            if (!work->group_jobs[i]->error.code)
                results_finish(&run, work->group_jobs[i]);
        }
        run_end(&run);
    }
    for (size_t i = 0; i < work->group_size; i++) {
        struct entry *entry = work->group[i];
        add_timings(entry->outcome, &run.timings);
        entry->outcome->batch_size = (uint32_t)work->group_size;
        entry->computed = true;
        if (!run_ok(&run) && !entry->job.error.code)
            entry->job.error = run.error;
    }
    return run_ok(&run);
}

static void join_group(struct work *work, struct entry *entry)
{
    work->group[work->group_size] = entry;
    work->group_jobs[work->group_size++] = &entry->job;
}

/* Only the last repetition is stored; the others leave a digest to compare. */
static void run_alone(struct work *work, struct entry *entry)
{
    struct execution *execution = work->execution;
    uint64_t count = execution->repetitions = job_count(&entry->job, "repeat"), first_digest = 0;
    work->group_size = 0;
    join_group(work, entry);
    for (uint64_t i = 0; i < count && !entry->job.error.code; i++) {
        execution->repetition = i;
        run_group(work, i + 1 == count, count > 1);
        first_digest = i == 0 ? entry->results.digest : first_digest;
        if (!entry->job.error.code && entry->results.digest != first_digest)
            error_fill(&entry->job.error, ERROR_UNSTABLE_RESULT, "",
                       "run %" PRIu64 " gave another result than the first; suspect the device",
                       i + 1);
    }
    execution->repetition = 0;
    execution->repetitions = 1;
}

static bool can_share(const struct entry *entry)
{
    return !entry->computed && !entry->alone && entry->job.batch_key &&
           job_count(&entry->job, "repeat") == 1;
}

static void run_with_company(struct work *work, size_t index)
{
    struct entry *first = &work->entries[index];
    size_t count = work->execution->task->job_count;
    work->group_size = 0;
    for (struct entry *entry = first; can_share(first) && entry < work->entries + count; entry++) {
        if (entry->job.kind == first->job.kind && entry->job.batch_key == first->job.batch_key &&
            can_share(entry))
            join_group(work, entry);
    }
    if (work->group_size > 1 && !run_group(work, true, false)) {
        /* Nobody knows whose fault that was, so each job gets a run of its own. */
        for (size_t i = 0; i < work->group_size; i++) {
            struct entry *entry = work->group[i];
            *entry->outcome = (struct outcome){.input_rows = entry->outcome->input_rows};
            entry->job.error.code = ERROR_NONE;
            entry->computed = false;
            entry->alone = true;
        }
    }
    if (!first->computed)
        run_alone(work, first);
}

static bool list_outputs(struct entry *entry, struct error *error)
{
    struct outcome *outcome = entry->outcome;
    size_t count = 0;
    for (const struct output *output = entry->results.outputs; output; output = output->next)
        count++;
    outcome->outputs = calloc(count + 1, sizeof *outcome->outputs);
    if (!outcome->outputs)
        return error_memory(error);
    for (const struct output *output = entry->results.outputs; output; output = output->next) {
        const struct column_info *info = &output->column.info;
        struct span image = {output->column.image, info->file ? 0 : column_image_bytes(info)};
        if (output->json.length == 0)
            outcome->outputs[outcome->output_count++] =
                (struct named_column){output->name, *info, image};
    }
    return true;
}

static bool describe(struct entry *entry, struct error *error)
{
    struct error *failure = &entry->job.error;
    if (!failure->code &&
        results_print(&entry->results, entry->task_job->id, &entry->json, failure))
        list_outputs(entry, failure);
    if (failure->code) {
        bytes_free(&entry->json);
        json_put_error(&entry->json, failure);
    }
    entry->outcome->code = failure->code;
    entry->outcome->json = (struct span){entry->json.data, entry->json.length};
    entry->outcome->algorithm = entry->job.algorithm;
    entry->outcome->size = entry->job.size;
    return bytes_check(&entry->json, error);
}

static bool run_entries(struct work *work, struct bytes *result, struct error *error)
{
    const struct task *task = work->execution->task;
    for (size_t i = 0; i < task->job_count; i++) {
        struct entry *entry = &work->entries[i];
        struct error refusal;
        entry->task_job = &task->jobs[i];
        entry->outcome = &work->outcomes[i];
        if (!prepare(work, entry, &refusal)) {
            entry->job.error = refusal;
            entry->computed = true;
        }
    }
    for (size_t i = 0; i < task->job_count; i++) {
        if (!work->entries[i].computed)
            run_with_company(work, i);
        if (!describe(&work->entries[i], error))
            return false;
    }
    struct message message = {
        MESSAGE_RESULT,
        .report = {task->id, 1, device_memory_used(work->execution->device), task->job_count,
                   work->outcomes},
    };
    return message_encode(&message, result, error);
}

bool execute_task(struct execution *execution, struct bytes *result, struct error *error)
{
    size_t count = execution->task->job_count;
    struct work work = {
        .execution = execution,
        .folder = {execution->folder_fd, execution->task->id},
        .entries = calloc(count + 1, sizeof *work.entries),
        .outcomes = calloc(count + 1, sizeof *work.outcomes),
        .group = calloc(count + 1, sizeof *work.group),
        .group_jobs = calloc(count + 1, sizeof *work.group_jobs),
    };
    execution->repetitions = 1;
    bool allocated = work.entries && work.outcomes && work.group && work.group_jobs;
    bool ok = allocated ? run_entries(&work, result, error) : error_memory(error);
    for (size_t i = 0; allocated && i < count; i++) {
        struct entry *entry = &work.entries[i];
        results_free(&entry->results, execution->device, ok && !entry->job.error.code);
        job_free(&entry->job);
        cJSON_Delete(entry->request);
        bytes_free(&entry->json);
        free(work.outcomes[i].outputs);
    }
    free(work.entries);
    free(work.outcomes);
    free(work.group);
    free(work.group_jobs);
    return ok;
}
