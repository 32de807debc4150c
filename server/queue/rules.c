#include "queue/rules.h"

#include <math.h>

enum {
    MAX_TASKS = 256, /* on a device; each has a thread */
    MAX_LONG_TASKS = 64,
    MAX_WRITING = 3,
    MAX_COMPILING = 32,
    MAX_COMPILING_OF_MANY = 2, /* where other devices could be getting on with the jobs */
    MAX_BATCHES_COMPILING = 128,
    MAX_OVERDUE = 6,
    OVERDUE_MS = 50,
    CAREFUL_AFTER_ATTEMPTS = 2
};

/* A runner's tasks, as one job sees them. */
struct crowd {
    unsigned all, all_long, less_urgent_long;
    unsigned more_urgent; /* and active */
    /* Of those at least as urgent, and of its own sort. */
    unsigned active, compiling, writing;
    unsigned overdue; /* among the active */
};

static bool is_short(const struct ready_job *job)
{
    return job->company >= COMPANY_SHORT;
}

/* A job that only looked short must not take the batches' places. */
static enum job_company sort_of(const struct ready_job *job)
{
    return is_short(job) ? job->company : COMPANY_LONG;
}

static bool is_on(const struct assignment *assignment, const struct runner *runner)
{
    return assignment->runner == runner && assignment->state <= ASSIGNMENT_SENT;
}

static bool is_active(const struct assignment *assignment)
{
    return assignment->waiting_for != WAIT_COMPILER && assignment->waiting_for != WAIT_DISK;
}

/* A long job that began meanwhile would keep the next part off the device. */
static bool keeps_place(const struct assignment *assignment, const struct ready_job *job)
{
    return assignment->split && assignment->lead.priority == job->priority &&
           assignment->lead.id < job->id;
}

/* A batch never is: the jobs that gather behind it make the next one worth its launch. */
double rules_overdue_at(const struct assignment *assignment)
{
    return assignment->state == ASSIGNMENT_SENT && assignment->lead.company == COMPANY_SHORT
               ? assignment->sent_at + OVERDUE_MS
               : INFINITY;
}

static struct crowd survey(const struct scheduler *scheduler, const struct runner *runner,
                           const struct ready_job *job)
{
    struct crowd crowd = {0};
    for (const struct assignment *each = scheduler->assignments; each; each = each->next) {
        const struct ready_job *other = &each->lead;
        if (!is_on(each, runner))
            continue;
        crowd.all++;
        crowd.all_long += !is_short(other);
        crowd.less_urgent_long += !is_short(other) && other->priority < job->priority;
        crowd.more_urgent += is_active(each) && other->priority > job->priority;
        if (other->priority < job->priority || sort_of(other) != sort_of(job))
            continue;
        crowd.active += is_active(each) || keeps_place(each, job);
        crowd.overdue += is_active(each) && rules_overdue_at(each) <= scheduler->clock;
        crowd.compiling += each->waiting_for == WAIT_COMPILER;
        crowd.writing += each->waiting_for == WAIT_DISK;
    }
    return crowd;
}

unsigned rules_count_runners(const struct scheduler *scheduler, const char *spec, bool only_gpus)
{
    unsigned count = 0;
    for (const struct runner *runner = scheduler->runners; runner; runner = runner->next)
        count += runner->is_up && (runner->info.is_gpu || !only_gpus) &&
                 device_matches(&runner->info, spec);
    return count;
}

static bool are_too_many_waiting(const struct scheduler *scheduler, const struct ready_job *job,
                                 struct crowd crowd)
{
    if (crowd.writing >= MAX_WRITING)
        return true;
    if (job->company >= COMPANY_SLOW_BATCH)
        return crowd.compiling >= MAX_BATCHES_COMPILING;
    return crowd.compiling >= MAX_COMPILING ||
           (crowd.compiling >= MAX_COMPILING_OF_MANY &&
            rules_count_runners(scheduler, job->device, false) > 1);
}

bool rules_admit(const struct scheduler *scheduler, const struct runner *runner,
                 const struct ready_job *job, bool is_held_back)
{
    struct crowd crowd = survey(scheduler, runner, job);
    if (crowd.all >= MAX_TASKS || crowd.more_urgent > 0 ||
        are_too_many_waiting(scheduler, job, crowd))
        return false;
    if (is_short(job))
        return crowd.active - MIN(crowd.overdue, MAX_OVERDUE) <
               (scheduler->options.max_batch > 1 ? 2 : 1);
    if (job->company == COMPANY_NONE)
        return crowd.all_long == 0;
    return crowd.active == 0 && crowd.all_long < MAX_LONG_TASKS &&
           (!is_held_back || crowd.less_urgent_long > 0);
}

struct turn_terms rules_terms(const struct ready_job *job)
{
    return (struct turn_terms){.priority = job->priority,
                               .is_short = is_short(job),
                               .is_batch = job->company == COMPANY_BATCH,
                               .begins_alone = job->company == COMPANY_NONE,
                               .keeps_device = job->attempts >= CAREFUL_AFTER_ATTEMPTS};
}

unsigned rules_load(const struct scheduler *scheduler, const struct runner *runner)
{
    unsigned load = 0;
    for (const struct assignment *each = scheduler->assignments; each; each = each->next) {
        if (is_on(each, runner))
            load += is_short(&each->lead) ? 1 : 2;
    }
    return load;
}

double rules_share(const struct scheduler *scheduler, const struct assignment *assignment)
{
    const struct ready_job *job = &assignment->lead;
    if (assignment->waiting_for != WAIT_NONE)
        return assignment->waiting_for == WAIT_DISK;
    unsigned peers = 0;
    bool is_older = true, has_both_lengths = false;
    for (const struct assignment *each = scheduler->assignments; each; each = each->next) {
        is_older &= each != assignment;
        if (each == assignment || !is_on(each, assignment->runner) ||
            each->waiting_for != WAIT_NONE || each->lead.priority < job->priority)
            continue;
        bool are_long = !is_short(job) && !is_short(&each->lead);
        if (each->lead.priority > job->priority || (are_long && is_older))
            return 0;
        peers += is_short(job) && is_short(&each->lead);
        has_both_lengths |= is_short(job) != is_short(&each->lead);
    }
    return (has_both_lengths ? 0.5 : 1) / (1 + peers);
}
