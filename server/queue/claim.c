/* Makes a task of the jobs that have been chosen for a runner. */
#include <stdlib.h>

#include "queue/rules.h"

#define MAX_BATCH_BYTES (4 * MIB)

static bool begin_task(struct scheduler *scheduler, struct db *db, const struct bid *bid,
                       size_t capacity, struct task *task)
{
    struct error error;
    *task = (struct task){
        .id = atomic_fetch_add(&store_folder(scheduler->store)->next_file, TASK_FILES),
        .part = bid->part,
        .parts = bid->split ? bid->split->parts : 0,
        .terms = rules_terms(&bid->job),
        .jobs = malloc(capacity * sizeof *task->jobs),
    };
    if (task->jobs)
        return true;
    error_memory(&error);
    store_fail(db, &error);
    return false;
}

/* Returns about how many bytes the job adds to the task. */
static size_t load_job(struct db *db, const struct bid *bid, int64_t id, struct task *task)
{
    struct task_job *job = &task->jobs[task->job_count++];
    ready_load(db, id, job);
    runner_note_files(bid->runner, job->inputs, job->input_count);
    size_t bytes = job->request.length;
    for (uint32_t i = 0; i < job->input_count; i++)
        bytes += job->inputs[i].image.length;
    return bytes;
}

/* A merge takes the partial results as further inputs. */
static bool encode_merge(const struct split *split, struct task task, struct bytes *out,
                         struct error *error)
{
    struct task_job job = task.jobs[0];
    job.inputs = calloc(job.input_count + split->parts, sizeof *job.inputs);
    if (!job.inputs)
        return error_memory(error);
    for (uint32_t i = 0; i < job.input_count; i++)
        job.inputs[i] = task.jobs[0].inputs[i];
    for (uint32_t part = 0; part < split->parts; part++)
        job.inputs[job.input_count++] =
            split->shares[part].done->answer.report.outcomes[0].outputs[0];
    task.jobs = &job;
    bool ok = message_encode(&(struct message){.type = MESSAGE_TASK, .task = task}, out, error);
    free(job.inputs);
    return ok;
}

static bool assign(struct scheduler *scheduler, const struct bid *bid, const struct task *task,
                   struct error *error)
{
    struct assignment *assignment =
        malloc(sizeof *assignment + task->job_count * sizeof(struct assigned_job));
    if (!assignment)
        return error_memory(error);
    *assignment = (struct assignment){
        .runner = bid->runner,
        .task_id = task->id,
        .lead = bid->job,
        .split = bid->split,
        .part = task->part,
        .parts = task->parts,
        .job_count = task->job_count,
    };
    for (size_t i = 0; i < task->job_count; i++)
        assignment->jobs[i] = (struct assigned_job){.id = task->jobs[i].id, .running = true};
    struct message message = {.type = MESSAGE_TASK, .task = *task};
    bool is_merge = bid->split && task->part == task->parts;
    bool ok = is_merge ? encode_merge(bid->split, *task, &assignment->encoded, error)
                       : message_encode(&message, &assignment->encoded, error);
    if (!ok) {
        assignment_free(scheduler, assignment);
        return false;
    }
    struct assignment **link = &scheduler->assignments;
    while (*link)
        link = &(*link)->next;
    *link = assignment;
    return true;
}

static void finish_task(struct scheduler *scheduler, struct db *db, const struct bid *bid,
                        struct task *task)
{
    struct error error;
    if (task->job_count > 0 && !assign(scheduler, bid, task, &error))
        store_fail(db, &error);
    for (uint32_t i = 0; i < task->job_count; i++)
        ready_unload(&task->jobs[i]);
    free(task->jobs);
}

void claim_bid(struct scheduler *scheduler, struct db *db, const struct bid *bid)
{
    size_t capacity = bid->job.company >= COMPANY_SLOW_BATCH ? scheduler->options.max_batch : 1;
    struct task task;
    if (!begin_task(scheduler, db, bid, capacity, &task))
        return;
    size_t bytes = load_job(db, bid, bid->job.id, &task);
    struct ready_line line = ready_open(db, &bid->job);
    struct ready_job next;
    while (task.job_count < capacity && bytes < MAX_BATCH_BYTES && ready_advance(db, line, &next) &&
           next.priority == bid->job.priority)
        bytes += next.id == bid->job.id ? 0 : load_job(db, bid, next.id, &task);
    ready_close(line);
    if (!bid->split || !bid->split->committed)
        jobs_start(db, &task, &bid->runner->info);
    finish_task(scheduler, db, bid, &task);
}

void claim_deferred(struct scheduler *scheduler, struct db *db, const struct assignment *answered)
{
    struct bid bid = {.runner = answered->runner, .job = answered->lead};
    struct task task;
    if (!begin_task(scheduler, db, &bid, answered->job_count, &task))
        return;
    for (size_t i = 0; i < answered->job_count; i++) {
        int64_t id = answered->jobs[i].id;
        if (!assignment_defers(answered, i) || jobs_status(db, id) != JOB_RUNNING)
            continue;
        if (task.job_count == 0)
            bid.job.id = id;
        if (bid.runner->is_up)
            load_job(db, &bid, id, &task);
        else
            jobs_requeue(db, id, COMPANY_BATCH);
    }
    finish_task(scheduler, db, &bid, &task);
}
