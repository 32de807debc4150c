/* What becomes of jobs whose task has been answered or lost, or whose time is up. */
#include <stdlib.h>

#include "queue/assignment.h"

enum {
    MAX_CRASHES = 3
};

static void fail_for_crashes(struct db *db, int64_t id)
{
    struct error error;
    error_fill(&error, ERROR_WORKER_CRASHED, "",
               "the worker crashed or hung %d times while running this job; the daemon's log has "
               "the details",
               MAX_CRASHES);
    jobs_fail(db, id, &error);
}

static void settle_lost_job(struct db *db, const struct assignment *assignment, int64_t id)
{
    bool is_to_blame = assignment->loss == LOSS_CULPRIT && assignment->job_count == 1;
    int64_t crashes = is_to_blame ? jobs_count_crash(db, id) : 0;
    if (assignment->loss == LOSS_UNCLAIMED)
        ready_forget_attempt(db, id);
    if (crashes >= MAX_CRASHES)
        fail_for_crashes(db, id);
    else
        jobs_requeue(db, id, assignment->loss < LOSS_SUSPECT ? COMPANY_BATCH : COMPANY_SHORT);
}

static bool was_crowded_out(const struct assignment *assignment, const struct outcome *outcome)
{
    return assignment->answer.report.had_elders && outcome->code == ERROR_DEVICE_MEMORY;
}

static struct job_ending prepare_ending(struct assignment *assignment, size_t index,
                                        const struct outcome *outcome, const char *shares)
{
    struct assigned_job *job = &assignment->jobs[index];
    runner_note_files(assignment->runner, outcome->outputs, outcome->output_count);
    return (struct job_ending){
        .id = job->id, .outcome = outcome, .shares = shares, .is_recorded = &job->published};
}

static void publish(struct db *db, struct assignment *assignment, size_t index,
                    const struct outcome *outcome, const char *shares)
{
    struct job_ending ending = prepare_ending(assignment, index, outcome, shares);
    jobs_end(db, &assignment->runner->info, &ending, 1);
}

static void settle_jobs(struct scheduler *scheduler, struct db *db, struct assignment *assignment)
{
    const struct outcome *outcomes = assignment->answer.report.outcomes;
    struct job_ending *endings = malloc(assignment->job_count * sizeof *endings);
    size_t count = 0;
    bool has_deferred = false;
    for (size_t i = 0; i < assignment->job_count; i++) {
        if (assignment_defers(assignment, i))
            has_deferred = true;
        else if (assignment->state == ASSIGNMENT_LOST)
            settle_lost_job(db, assignment, assignment->jobs[i].id);
        else if (was_crowded_out(assignment, &outcomes[i]))
            jobs_requeue(db, assignment->jobs[i].id, COMPANY_NONE);
        else if (endings)
            endings[count++] = prepare_ending(assignment, i, &outcomes[i], NULL);
        else
            publish(db, assignment, i, &outcomes[i], NULL);
    }
    jobs_end(db, &assignment->runner->info, endings, count);
    free(endings);
    if (has_deferred)
        claim_deferred(scheduler, db, assignment);
}

static void publish_merge(struct db *db, struct assignment *assignment)
{
    struct outcome merged = assignment->answer.report.outcomes[0];
    struct bytes shares = {0};
    struct error error;
    split_summarise(assignment->split, &merged, &shares);
    if (!bytes_check(&shares, &error))
        store_fail(db, &error);
    publish(db, assignment, 0, &merged, shares.data);
    bytes_free(&shares);
}

/* A part that comes to nothing is simply free again. True if the split keeps the assignment. */
static bool settle_part(struct db *db, struct assignment *assignment)
{
    struct split *split = assignment->split;
    struct share *share = &split->shares[assignment->part];
    const struct outcome *outcome = assignment->answer.report.outcomes;
    if (assignment->state == ASSIGNMENT_LOST) {
        share->crashes += assignment->loss == LOSS_CULPRIT;
        split->job.attempts += assignment->loss >= LOSS_SUSPECT;
        assignment->loss = LOSS_INNOCENT; /* a failed commit brings it here again */
        if (share->crashes >= MAX_CRASHES)
            fail_for_crashes(db, split->job.id);
    } else if (was_crowded_out(assignment, outcome)) {
        split->job.company = COMPANY_NONE;
    } else if (outcome->code) {
        publish(db, assignment, 0, outcome, NULL);
    } else if (assignment->part == split->parts) {
        publish_merge(db, assignment);
    } else if (outcome->output_count == 1) {
        share->done = assignment;
    }
    return share->done == assignment;
}

static void check_timeout(struct db *db, const struct ready_job *job, double running_ms)
{
    struct error error;
    if (job->timeout_s <= 0 || running_ms < job->timeout_s * 1e3)
        return;
    error_fill(&error, ERROR_TIMED_OUT, "timeout_s", "the job ran for more than %g seconds",
               job->timeout_s);
    jobs_fail(db, job->id, &error);
}

void settle_all(struct scheduler *scheduler, struct db *db)
{
    for (struct assignment **link = &scheduler->assignments; *link;) {
        struct assignment *assignment = *link;
        assignment->settled = assignment->state > ASSIGNMENT_SENT;
        if (!assignment->settled && !assignment->parts)
            check_timeout(db, &assignment->lead, assignment->running_ms);
        bool wanted = assignment->settled && !assignment->abandoned;
        if (wanted && !assignment->split)
            settle_jobs(scheduler, db, assignment);
        if (wanted && assignment->split && settle_part(db, assignment))
            *link = assignment->next;
        else
            link = &assignment->next;
    }
    for (const struct split *split = scheduler->splits; split; split = split->next)
        check_timeout(db, &split->job, scheduler->clock - split->started_at);
}
