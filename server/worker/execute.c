#include "worker/execute.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/janitor.h"
#include "engine/compute.h"
#include "engine/results.h"
#include "protocol/task_job.h"

enum {
    MAX_PARTS = 256
};

/* One job, from its request to its outcome. */
struct attempt {
    const struct task_job *task_job;
    struct outcome *outcome;
    struct parsed_job parsed;
    struct job *job;
    struct bytes json, steps;
    bool computed;
    bool alone;
};

struct work {
    struct execution *execution;
    struct column_folder folder;
    struct task_inputs inputs;
    struct compute_order order;
    struct attempt *attempts;
    struct outcome *outcomes;

    /* The jobs that share the current computation. */
    struct attempt **group;
    struct job **group_jobs;
    size_t group_size;
};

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

static void join_group(struct work *work, struct attempt *attempt)
{
    work->group[work->group_size] = attempt;
    work->group_jobs[work->group_size++] = attempt->job;
}

/* Computes the group once. False for a failure of them all. */
static bool run_group(struct work *work, bool stores, bool digests)
{
    work->order.stores = stores;
    work->order.digests = digests;
    bool ok = compute_jobs(&work->order, work->group_jobs, work->group_size);
    for (size_t i = 0; i < work->group_size; i++) {
        struct attempt *attempt = work->group[i];
        add_timings(attempt->outcome, &work->order.timings);
        attempt->outcome->batch_size = (uint32_t)work->group_size;
        attempt->outcome->is_deferred = work->order.lacks_program;
        attempt->computed = true;
    }
    return ok;
}

/* Only the last repetition is stored; the others leave a digest to compare. */
static void run_alone(struct work *work, struct attempt *attempt)
{
    struct execution *execution = work->execution;
    struct job *job = attempt->job;
    uint64_t count = execution->repetitions = job_count(job, "repeat"), first_digest = 0;
    uint64_t first_file = work->folder.next_file;
    work->group_size = 0;
    join_group(work, attempt);
    for (uint64_t i = 0; i < count && !job->error.code; i++) {
        execution->repetition = i;
        work->folder.next_file = first_file; /* or scratch would use up the task's TASK_FILES */
        run_group(work, i + 1 == count, count > 1);
        uint64_t digest = count > 1 ? results_digest(job) : 0;
        first_digest = i == 0 ? digest : first_digest;
        if (!job->error.code && digest != first_digest)
            error_fill(&job->error, ERROR_UNSTABLE_RESULT, "",
                       "run %" PRIu64 " gave another result than the first; suspect the device",
                       i + 1);
    }
    execution->repetition = 0;
    execution->repetitions = 1;
}

/* The partial results are the task's last inputs. */
static void run_merge(struct work *work, struct attempt *attempt)
{
    uint32_t parts = work->order.parts;
    const struct task_job *task_job = attempt->task_job;
    struct error *error = &attempt->job->error;
    struct column *columns = calloc(parts, sizeof *columns);
    struct partial partials[MAX_PARTS];
    if (!columns)
        error_memory(error);
    for (uint32_t i = 0; columns && i < parts && !error->code; i++) {
        const struct named_column *named = &task_job->inputs[task_job->input_count - parts + i];
        uint64_t length = named->info.rows;
        if (named_column_open(named, &work->folder, &columns[i], error))
            partials[i] = (struct partial){column_rows(&columns[i], 0, length, error), length};
    }
    work->order.partials = partials;
    run_alone(work, attempt);
    work->order.partials = NULL;
    for (uint32_t i = 0; columns && i < parts; i++)
        column_close(&columns[i]);
    free(columns);
}

static void run_share(struct work *work, struct attempt *attempt)
{
    const struct task *task = work->execution->task;
    bool merges = task->part >= task->parts;
    if (!attempt->job->kind->run_part || task->parts > MAX_PARTS ||
        (merges && attempt->task_job->input_count < task->parts))
        error_fill(&attempt->job->error, ERROR_INTERNAL, "", "the job cannot be split this way");
    else if (merges)
        run_merge(work, attempt);
    else
        run_alone(work, attempt);
}

static void forget_run(struct attempt *attempt)
{
    *attempt->outcome = (struct outcome){0};
    attempt->job->error.code = ERROR_NONE;
    attempt->computed = false;
}

static bool is_like(const struct job *a, const struct job *b)
{
    return a->kind == b->kind && a->batch_key == b->batch_key;
}

static bool can_share(const struct attempt *attempt)
{
    return !attempt->computed && !attempt->alone && job_may_join_batch(attempt->job);
}

static void run_with_company(struct work *work, struct attempt *first)
{
    const struct attempt *end = work->attempts + work->execution->task->job_count;
    work->group_size = 0;
    for (struct attempt *each = first; can_share(first) && each < end; each++) {
        if (is_like(each->job, first->job) && can_share(each))
            join_group(work, each);
    }
    if (work->group_size > 1 && !run_group(work, true, false) && !work->order.lacks_program) {
        /* Nobody knows whose fault that was, so each job gets a run of its own. */
        for (size_t i = 0; i < work->group_size; i++) {
            forget_run(work->group[i]);
            work->group[i]->alone = true;
        }
    }
    if (!first->computed)
        run_alone(work, first);
}

static void run_the_rest(struct work *work)
{
    const struct task *task = work->execution->task;
    for (struct attempt *each = work->attempts; each < work->attempts + task->job_count; each++) {
        if (!each->computed)
            (task->parts ? run_share : run_with_company)(work, each);
    }
}

/*
 * Jobs whose programs are missing are deferred, so that the others' answers need not wait. If that
 * is all of them, the first and its like wait for the compiler.
 */
static void run_batch(struct work *work)
{
    const struct attempt *end = work->attempts + work->execution->task->job_count;
    work->order.skips_builds = true;
    run_the_rest(work);
    for (const struct attempt *each = work->attempts; each < end; each++) {
        if (!each->outcome->is_deferred)
            return;
    }
    for (struct attempt *each = work->attempts; each < end; each++) {
        if (is_like(each->job, work->attempts->job))
            forget_run(each);
    }
    work->order.skips_builds = false;
    run_the_rest(work);
}

static bool list_outputs(const struct job *job, struct outcome *outcome, struct error *error)
{
    const struct job *last = job_last_step(job);
    outcome->outputs = calloc(last->output_count + 1, sizeof *outcome->outputs);
    if (!outcome->outputs)
        return error_memory(error);
    for (size_t i = 0; i < last->output_count; i++) {
        const struct output *output = &last->outputs[i];
        const struct column_info *info = &output->column.info;
        struct span image = {output->column.image, info->file ? 0 : column_image_bytes(info)};
        if (!output->form.is_value)
            outcome->outputs[outcome->output_count++] =
                (struct named_column){output->form.name, *info, image};
    }
    return true;
}

static bool describe(struct attempt *attempt, struct error *error)
{
    struct job *job = attempt->job;
    struct outcome *outcome = attempt->outcome;
    if (!job->error.code && results_print(job, attempt->task_job->id, &attempt->json, &job->error))
        list_outputs(job, outcome, &job->error);
    if (job->error.code) {
        bytes_free(&attempt->json);
        json_put_error(&attempt->json, &job->error);
    }
    if (job_is_pipeline(job) && outcome->runs > 0)
        compute_print_steps(job, &attempt->steps);
    for (const struct input *input = job->first_input; input; input = input->next) {
        if (input->origin != INPUT_STEP)
            outcome->input_rows = MAX(outcome->input_rows, input->info.rows);
    }
    outcome->code = job->error.code;
    outcome->json = (struct span){attempt->json.data, attempt->json.length};
    outcome->algorithm = job->algorithm;
    outcome->size = job->size;
    outcome->steps = attempt->steps.data;
    return bytes_check(&attempt->json, error) && bytes_check(&attempt->steps, error);
}

static void begin_attempt(struct work *work, size_t index)
{
    struct attempt *attempt = &work->attempts[index];
    struct error refusal;
    *attempt = (struct attempt){.task_job = &work->execution->task->jobs[index],
                                .outcome = &work->outcomes[index],
                                .job = &attempt->parsed.job};
    *attempt->outcome = (struct outcome){0};
    if (!task_job_parse(&attempt->parsed, attempt->task_job, &work->inputs, &refusal)) {
        attempt->job->error = refusal;
        attempt->computed = true;
    }
}

static bool lacked_memory(const struct attempt *attempt)
{
    return attempt->job->error.code == ERROR_DEVICE_MEMORY;
}

/* Short tasks soon give their memory back, where the queue would wait for the long ones too. */
static void retry_after_short_elders(struct work *work)
{
    struct execution *execution = work->execution;
    bool any_lacked = false;
    for (size_t i = 0; i < execution->task->job_count; i++) {
        if (lacked_memory(&work->attempts[i])) {
            results_clear(work->attempts[i].job, execution->device, false);
            any_lacked = true;
        }
    }
    if (!any_lacked || !turn_await_short_elders(&execution->turn))
        return;
    for (size_t i = 0; i < execution->task->job_count; i++) {
        if (lacked_memory(&work->attempts[i])) {
            task_job_free(&work->attempts[i].parsed);
            begin_attempt(work, i);
        }
    }
    run_the_rest(work);
}

static bool run_attempts(struct work *work, struct bytes *result, struct error *error)
{
    const struct task *task = work->execution->task;
    for (size_t i = 0; i < task->job_count; i++)
        begin_attempt(work, i);
    (task->job_count > 1 ? run_batch : run_the_rest)(work);
    retry_after_short_elders(work);
    for (struct attempt *each = work->attempts; each < work->attempts + task->job_count; each++) {
        if (!describe(each, error))
            return false;
    }
    struct message message = {
        .type = MESSAGE_RESULT,
        .report = {.task_id = task->id,
                   .progress = 1,
                   .had_elders = work->execution->turn.had_elders,
                   .memory_used = device_memory_used(work->execution->device),
                   .outcome_count = task->job_count,
                   .outcomes = work->outcomes},
    };
    return message_encode(&message, result, error);
}

bool execute_task(struct execution *execution, struct bytes *result, struct error *error)
{
    const struct task *task = execution->task;
    size_t count = task->job_count;
    struct work work = {
        .execution = execution,
        .folder = {.fd = execution->folder_fd, .next_file = task->id},
        .inputs.folder = &work.folder,
        .order = {.device = execution->device,
                  .folder = &work.folder,
                  .turn = &execution->turn,
                  .part = task->part,
                  .parts = task->parts},
        .attempts = calloc(count + 1, sizeof *work.attempts),
        .outcomes = calloc(count + 1, sizeof *work.outcomes),
        .group = calloc(count + 1, sizeof *work.group),
        .group_jobs = calloc(count + 1, sizeof *work.group_jobs),
    };
    execution->repetitions = 1;
    bool allocated = work.attempts && work.outcomes && work.group && work.group_jobs;
    bool ok = allocated ? run_attempts(&work, result, error) : error_memory(error);

    bool lacked_disk = false;
    for (size_t i = 0; allocated && i < count; i++) {
        struct attempt *attempt = &work.attempts[i];
        results_clear(attempt->job, execution->device, ok && !attempt->job->error.code);
        lacked_disk |= attempt->job->error.code == ERROR_STORAGE;
        task_job_free(&attempt->parsed);
        bytes_free(&attempt->json);
        bytes_free(&attempt->steps);
        free(work.outcomes[i].outputs);
    }
    task_inputs_close(&work.inputs);
    if (lacked_disk)
        janitor_catch_up(); /* or the front would find the disk still full of what they wrote */
    free(work.attempts);
    free(work.outcomes);
    free(work.group);
    free(work.group_jobs);
    return ok;
}
