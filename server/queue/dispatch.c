/*
 * Who runs what next. Each runner with room bids for the first job in line that it may run, and
 * the best bid is granted, until none is left:
 *
 *   - An idle runner takes anything. A busy one takes only what outranks its current task, or a
 *     second batch to follow its first, so that it computes one while the other is committed.
 *   - A CPU leaves to the GPUs any job that they could run. It takes only parts of split jobs,
 *     which a GPU with nothing left takes over, and small jobs that would wait behind long ones.
 *   - Between runners, an idle one wins, then a GPU, then the one that holds more of the inputs.
 */
#include <stdlib.h>
#include <string.h>

#include "queue/assignment.h"
#include "store/settings.h"

enum {
    MAX_NESTING = 4
};
#define MAX_BATCH_BYTES (4 * MIB)

struct bid {
    struct runner *runner;
    bool is_busy;
    const struct assignment *interrupted; /* NULL for a busy runner's second batch */
    struct ready_job job;
    struct split *split;
    uint32_t part;
};

/* The slots of the runners that a job's `device` admits. */
static unsigned count_slots(const struct scheduler *scheduler, const char *spec, bool only_gpus)
{
    unsigned slots = 0;
    for (const struct runner *runner = scheduler->runners; runner; runner = runner->next) {
        if (device_matches(&runner->info, spec) && (runner->info.is_gpu || !only_gpus))
            slots += runner->slots;
    }
    return slots;
}

static bool is_outclassed(const struct scheduler *scheduler, const struct bid *bid,
                          const struct ready_job *job)
{
    return !bid->runner->info.is_gpu && count_slots(scheduler, job->device, true) > 0;
}

static bool gpu_is_nearly_free(const struct scheduler *scheduler, const char *spec)
{
    unsigned held = 0;
    for (const struct assignment *each = scheduler->assignments; each; each = each->next) {
        const struct device_info *device = &each->runner->info;
        held += device->is_gpu && device_matches(device, spec) && each->state <= ASSIGNMENT_SENT &&
                each->lead.company != COMPANY_BATCH && !each->interrupts;
    }
    return held < count_slots(scheduler, spec, true);
}

static bool find_room(const struct scheduler *scheduler, struct bid *bid)
{
    const struct assignment *newest = NULL;
    unsigned busy = 0;
    for (const struct assignment *each = scheduler->assignments; each; each = each->next) {
        if (each->runner == bid->runner && each->state <= ASSIGNMENT_SENT && busy++ == 0)
            newest = each;
    }
    if (busy < bid->runner->slots)
        return true;
    if (!newest || bid->runner->slots == 0 || !bid->runner->nests)
        return false;
    bid->is_busy = true;
    if (newest->lead.company == COMPANY_BATCH)
        return busy == 1 && scheduler->options.max_batch > 1;
    bid->interrupted = newest;
    return busy < MAX_NESTING && newest->state == ASSIGNMENT_SENT &&
           newest->lead.company == COMPANY_INTERRUPTIONS;
}

static bool may_run(const struct bid *bid, const struct ready_job *job)
{
    if (!device_matches(&bid->runner->info, job->device))
        return false;
    if (bid->interrupted)
        return job->priority > bid->interrupted->lead.priority && job->company != COMPANY_NONE;
    return !bid->is_busy || job->company == COMPANY_BATCH;
}

static bool comes_before(const struct ready_job *a, const struct ready_job *b)
{
    return !b->id || (a->priority != b->priority ? a->priority > b->priority : a->id < b->id);
}

static void bid_on_jobs(const struct scheduler *scheduler, struct db *db, struct bid *bid)
{
    struct ready_job job;
    for (bool found = ready_next_line(db, NULL, &job); found;
         found = ready_next_line(db, job.device, &job)) {
        if (may_run(bid, &job) && comes_before(&job, &bid->job) &&
            (!is_outclassed(scheduler, bid, &job) ||
             (job.company == COMPANY_BATCH && !gpu_is_nearly_free(scheduler, job.device))))
            bid->job = job;
    }
}

static void bid_on_parts(const struct scheduler *scheduler, struct db *db, struct bid *bid)
{
    for (struct split *split = scheduler->splits; split; split = split->next) {
        uint32_t part;
        if (may_run(bid, &split->job) && comes_before(&split->job, &bid->job) &&
            split_next_part(scheduler, split, bid->runner->info.is_gpu, &part) &&
            (part < split->parts || !is_outclassed(scheduler, bid, &split->job)) &&
            jobs_status(db, split->job.id) == JOB_RUNNING) {
            bid->job = split->job;
            bid->split = split;
            bid->part = part;
        }
    }
}

static uint64_t bytes_held(struct db *db, const struct bid *bid)
{
    return ready_bytes_among(db, bid->job.id, bid->runner->recent_files,
                             MIN(bid->runner->recent_count, RUNNER_RECENT_FILES));
}

static bool beats(struct db *db, const struct bid *a, const struct bid *b)
{
    if (b->job.id && a->is_busy != b->is_busy)
        return !a->is_busy;
    if (a->job.id != b->job.id)
        return comes_before(&a->job, &b->job);
    if (a->runner->info.is_gpu != b->runner->info.is_gpu)
        return a->runner->info.is_gpu;
    return bytes_held(db, a) > bytes_held(db, b);
}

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

/* The bid's job, and if it is small, the small ones straight behind it. */
static void load_jobs(struct db *db, const struct bid *bid, size_t capacity, struct task *task)
{
    size_t bytes = load_job(db, bid, bid->job.id, task);
    struct ready_line line = ready_open(db, bid->job.device);
    struct ready_job next;
    while (task->job_count < capacity && bytes < MAX_BATCH_BYTES &&
           ready_advance(db, line, &next) && next.company == COMPANY_BATCH && may_run(bid, &next))
        bytes += next.id == bid->job.id ? 0 : load_job(db, bid, next.id, task);
    ready_close(line);
    if (!bid->split || !bid->split->committed)
        jobs_start(db, task, &bid->runner->info);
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
        .next = scheduler->assignments,
        .runner = bid->runner,
        .task_id = task->id,
        .lead = bid->job,
        .split = bid->split,
        .part = task->part,
        .parts = task->parts,
        .interrupts = bid->interrupted,
        .job_count = task->job_count,
    };
    for (size_t i = 0; i < task->job_count; i++)
        assignment->jobs[i] = (struct assigned_job){.id = task->jobs[i].id, .running = true};
    struct message message = {.type = MESSAGE_TASK, .task = *task};
    bool is_merge = bid->split && task->part == task->parts;
    bool ok = is_merge ? encode_merge(bid->split, *task, &assignment->encoded, error)
                       : message_encode(&message, &assignment->encoded, error);
    if (ok) {
        scheduler->assignments = assignment;
        return true;
    }
    assignment_free(scheduler, assignment);
    return false;
}

static void grant(struct scheduler *scheduler, struct db *db, struct bid *bid)
{
    unsigned slots = count_slots(scheduler, bid->job.device, false);
    unsigned peers = count_slots(scheduler, bid->job.device, bid->runner->info.is_gpu);
    uint32_t parts = bid->split ? 0 : split_choose_parts(&bid->job, bid->runner, slots, peers);
    struct assignment *slow = bid->split ? split_holder(scheduler, bid->split, bid->part) : NULL;
    if (slow)
        assignment_abandon(slow);
    if (parts)
        bid->split = split_begin(scheduler, &bid->job, parts); /* without memory, it runs whole */

    size_t capacity = bid->job.company == COMPANY_BATCH ? scheduler->options.max_batch : 1;
    struct task task = {
        .id = atomic_fetch_add(&store_folder(scheduler->store)->next_file, TASK_FILES),
        .part = bid->part,
        .parts = bid->split ? bid->split->parts : 0,
        .jobs = malloc(capacity * sizeof *task.jobs),
    };
    struct error error;
    if (task.jobs)
        load_jobs(db, bid, capacity, &task);
    if (!(task.jobs ? assign(scheduler, bid, &task, &error) : error_memory(&error)))
        store_fail(db, &error);
    for (uint32_t i = 0; i < task.job_count; i++)
        ready_unload(&task.jobs[i]);
    free(task.jobs);
}

void dispatch_all(struct scheduler *scheduler, struct db *db)
{
    bool paused = settings_paused(db);
    while (store_ok(db)) {
        struct bid best = {0};
        for (struct runner *runner = scheduler->runners; runner; runner = runner->next) {
            struct bid bid = {.runner = runner};
            if (!find_room(scheduler, &bid))
                continue;
            if (!paused)
                bid_on_jobs(scheduler, db, &bid);
            bid_on_parts(scheduler, db, &bid);
            if (bid.job.id && beats(db, &bid, &best))
                best = bid;
        }
        if (!best.job.id)
            return;
        grant(scheduler, db, &best);
    }
}
