/*
 * The scheduler lives in the writer's transactions. Before each commit it records the tasks that
 * have come back and claims new ones; after the commit it sends those. So one sync serves the end
 * of a batch and the start of the next, a job is never sent before it is on disk, and if the
 * commit fails, the claims are forgotten and the results wait here for the next try.
 *
 *     CLAIMED -> SENT -> ANSWERED or LOST -> settled, and freed after the commit
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/courtesy.h"
#include "queue/rules.h"

struct scheduler *scheduler_create(struct store *store, const struct scheduler_options *options,
                                   struct error *error)
{
    struct scheduler *scheduler = malloc(sizeof *scheduler);
    if (scheduler)
        *scheduler = (struct scheduler){
            .lock = PTHREAD_MUTEX_INITIALIZER, .options = *options, .store = store};
    else
        error_memory(error);
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    while (scheduler->assignments) {
        struct assignment *assignment = scheduler->assignments;
        scheduler->assignments = assignment->next;
        assignment->state =
            assignment->state == ASSIGNMENT_SENT ? ASSIGNMENT_LOST : assignment->state;
        assignment_free(scheduler, assignment);
    }
    while (scheduler->splits)
        split_end(scheduler, scheduler->splits);
    free(scheduler);
}

void scheduler_attach(struct scheduler *scheduler, struct writer *writer)
{
    scheduler->writer = writer;
}

static bool is_timed(const struct assignment *assignment)
{
    return assignment->state == ASSIGNMENT_SENT && assignment->lead.timeout_s > 0 &&
           !assignment->parts && !assignment->abandoned;
}

/* It comes before anything that changes the tasks' shares. */
static void advance_clock(struct scheduler *scheduler)
{
    double now = clock_ms();
    for (struct assignment *each = scheduler->assignments; each; each = each->next) {
        if (is_timed(each))
            each->running_ms += (now - scheduler->clock) * rules_share(scheduler, each);
    }
    scheduler->clock = now;
}

void scheduler_before_commit(struct scheduler *scheduler, struct db *db)
{
    pthread_mutex_lock(&scheduler->lock);
    advance_clock(scheduler);
    settle_all(scheduler, db);
    jobs_settle_dependents(db);
    dispatch_all(scheduler, db);
    pthread_mutex_unlock(&scheduler->lock);
}

/* A job has been cancelled, or has failed or ended in some other way, under its workers' feet. */
static void note_stopped(struct scheduler *scheduler, int64_t id)
{
    for (struct split *split = scheduler->splits; split; split = split->next) {
        if (split->job.id == id) {
            split_end(scheduler, split);
            break;
        }
    }
    for (struct assignment *each = scheduler->assignments; each; each = each->next) {
        size_t wanted = 0;
        for (size_t i = 0; i < each->job_count; i++) {
            each->jobs[i].running &= each->jobs[i].id != id;
            wanted += each->jobs[i].running;
        }
        if (wanted == 0)
            assignment_abandon(each);
        else if (wanted <= each->job_count / 2)
            assignment_recall(each);
    }
}

/* Frees what the commit has settled, or what a failed one had claimed, and sends the claims. */
static void conclude_assignments(struct scheduler *scheduler, bool committed)
{
    for (struct assignment **link = &scheduler->assignments; *link;) {
        struct assignment *assignment = *link;
        if (committed ? assignment->settled : assignment->encoded.data != NULL) {
            *link = assignment->next;
            assignment_free(scheduler, assignment);
            continue;
        }
        assignment->settled = false;
        for (size_t i = 0; i < assignment->job_count; i++)
            assignment->jobs[i].published = false;
        if (assignment->state == ASSIGNMENT_CLAIMED) {
            assignment->state = ASSIGNMENT_SENT;
            assignment->sent_at = assignment->heard_at = scheduler->clock;
            if (rules_terms(&assignment->lead).is_short)
                courtesy_ask();
            assignment->runner->send(assignment->runner, assignment->task_id, &assignment->encoded);
        }
        bytes_free(&assignment->encoded);
        link = &assignment->next;
    }
}

static void conclude_splits(struct scheduler *scheduler, bool committed)
{
    for (struct split *split = scheduler->splits, *next; split; split = next) {
        next = split->next;
        split->committed |= committed;
        if (!split->committed)
            split_end(scheduler, split);
    }
}

/* Gives up on silent machines, and returns when something is next due. */
static double watch_clocks(struct scheduler *scheduler)
{
    double now = scheduler->clock, patience = scheduler->options.hang_timeout_s * 1e3,
           due = INFINITY;
    for (struct assignment *each = scheduler->assignments; each; each = each->next) {
        if (each->state != ASSIGNMENT_SENT)
            continue;
        if (each->runner->give_up) {
            if (now >= each->heard_at + patience) {
                each->heard_at = now;
                each->runner->give_up(each->runner, each->task_id);
            }
            due = MIN(due, each->heard_at + patience);
        }
        if (rules_overdue_at(each) > now)
            due = MIN(due, rules_overdue_at(each));
        double share = is_timed(each) ? rules_share(scheduler, each) : 0;
        if (share > 0)
            due = MIN(due, now + (each->lead.timeout_s * 1e3 - each->running_ms) / share);
    }
    for (const struct split *split = scheduler->splits; split; split = split->next) {
        if (split->job.timeout_s > 0)
            due = MIN(due, split->started_at + split->job.timeout_s * 1e3);
    }
    return due;
}

double scheduler_after_commit(struct scheduler *scheduler, bool committed,
                              const struct job_change *changes, size_t count)
{
    pthread_mutex_lock(&scheduler->lock);
    advance_clock(scheduler);
    conclude_assignments(scheduler, committed);
    conclude_splits(scheduler, committed);
    for (size_t i = 0; i < count; i++) {
        bool by_its_worker = changes[i].batch_size > 0 && !scheduler->splits;
        if (changes[i].from == JOB_RUNNING && job_status_has_ended(changes[i].to) && !by_its_worker)
            note_stopped(scheduler, changes[i].id);
    }
    double due = watch_clocks(scheduler);
    pthread_mutex_unlock(&scheduler->lock);
    return due;
}

void scheduler_add_runner(struct scheduler *scheduler, struct runner *runner)
{
    pthread_mutex_lock(&scheduler->lock);
    struct runner **link = &scheduler->runners;
    while (*link)
        link = &(*link)->next;
    *link = runner;
    pthread_mutex_unlock(&scheduler->lock);
    writer_wake(scheduler->writer);
}

void scheduler_set_up(struct scheduler *scheduler, struct runner *runner, bool is_up)
{
    pthread_mutex_lock(&scheduler->lock);
    runner->is_up = is_up;
    if (!is_up)
        runner->recent_count = 0;
    pthread_mutex_unlock(&scheduler->lock);
    writer_wake(scheduler->writer);
}

static struct assignment *hear_from(struct scheduler *scheduler, uint64_t task_id)
{
    struct assignment *found = scheduler->assignments;
    while (found && !(found->task_id == task_id && found->state == ASSIGNMENT_SENT))
        found = found->next;
    if (found)
        found->heard_at = clock_ms();
    return found;
}

bool scheduler_report(struct scheduler *scheduler, struct message *message, const char *worker)
{
    bool is_result = message->type == MESSAGE_RESULT;
    pthread_mutex_lock(&scheduler->lock);
    struct assignment *assignment = hear_from(scheduler, message->report.task_id);
    if (assignment && is_result && message->report.outcome_count != assignment->job_count)
        assignment = NULL;
    bool is_news =
        assignment && (is_result || assignment->waiting_for != message->report.waiting_for);
    if (is_news)
        advance_clock(scheduler);
    if (assignment) {
        assignment->progress = fmin(fmax(message->report.progress, assignment->progress), 1);
        assignment->waiting_for = message->report.waiting_for;
    }
    if (assignment && is_result) {
        assignment->state = ASSIGNMENT_ANSWERED;
        assignment->answer = *message;
        snprintf(assignment->worker, sizeof assignment->worker, "%s", worker);
    } else {
        message_free(message);
    }
    pthread_mutex_unlock(&scheduler->lock);
    if (is_news)
        writer_wake(scheduler->writer);
    return assignment;
}

void scheduler_lose(struct scheduler *scheduler, struct runner *runner, uint64_t task_id,
                    enum loss loss)
{
    pthread_mutex_lock(&scheduler->lock);
    advance_clock(scheduler);
    for (struct assignment *each = scheduler->assignments; each; each = each->next) {
        if (each->runner != runner || each->state > ASSIGNMENT_SENT ||
            (task_id && each->task_id != task_id))
            continue;
        each->loss = each->state == ASSIGNMENT_SENT ? loss : LOSS_UNCLAIMED;
        each->state = ASSIGNMENT_LOST;
    }
    pthread_mutex_unlock(&scheduler->lock);
    writer_wake(scheduler->writer);
}

static bool has_job(const struct assignment *assignment, int64_t job_id)
{
    size_t at = 0;
    while (at < assignment->job_count && assignment->jobs[at].id != job_id)
        at++;
    return at < assignment->job_count;
}

struct job_standing scheduler_standing(struct scheduler *scheduler, int64_t job_id)
{
    struct job_standing standing = {0};
    bool is_at_work = false;
    pthread_mutex_lock(&scheduler->lock);
    for (struct assignment *each = scheduler->assignments; each; each = each->next) {
        if (each->lead.id == job_id && !each->parts)
            standing.progress = each->progress;
        if (each->state == ASSIGNMENT_SENT && each->waiting_for == WAIT_COMPILER)
            standing.awaits_compiler |= has_job(each, job_id);
        else
            is_at_work |= each->lead.id == job_id && each->parts;
    }
    for (struct split *split = scheduler->splits; split; split = split->next) {
        if (split->job.id == job_id)
            standing.progress = split_progress(scheduler, split);
    }
    pthread_mutex_unlock(&scheduler->lock);
    standing.awaits_compiler &= !is_at_work;
    return standing;
}

bool scheduler_knows_device(struct scheduler *scheduler, const char *spec)
{
    pthread_mutex_lock(&scheduler->lock);
    const struct runner *runner = scheduler->runners;
    while (runner && !device_matches(&runner->info, spec))
        runner = runner->next;
    pthread_mutex_unlock(&scheduler->lock);
    return runner;
}
