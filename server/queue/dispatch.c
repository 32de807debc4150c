/*
 * Who runs what next. Each runner bids for the first job that the rules give it, and the best bid
 * is granted, until none is left.
 */
#include <stdlib.h>

#include "queue/rules.h"
#include "store/settings.h"

/* The first job of each line, in the order that they should start. */
struct heads {
    const struct ready_job *jobs;
    size_t count;
};

static bool is_outclassed(const struct scheduler *scheduler, const struct bid *bid,
                          const struct ready_job *job)
{
    return !bid->runner->info.is_gpu && rules_count_runners(scheduler, job->device, true) > 0;
}

static bool gpu_is_nearly_free(const struct scheduler *scheduler, const char *spec)
{
    unsigned held = 0;
    for (const struct assignment *each = scheduler->assignments; each; each = each->next) {
        const struct device_info *device = &each->runner->info;
        held += device->is_gpu && device_matches(device, spec) && each->state <= ASSIGNMENT_SENT &&
                each->lead.company < COMPANY_SHORT;
    }
    return held < rules_count_runners(scheduler, spec, true);
}

static bool comes_before(const struct ready_job *a, const struct ready_job *b)
{
    return !b->id || (a->priority != b->priority ? a->priority > b->priority : a->id < b->id);
}

static int compare_heads(const void *a, const void *b)
{
    return comes_before(b, a) - comes_before(a, b);
}

static struct heads read_heads(struct db *db, struct bytes *room)
{
    struct ready_job job;
    struct error error;
    bytes_resize(room, 0);
    for (bool found = ready_next_line(db, NULL, &job); found;
         found = ready_next_line(db, &job, &job))
        bytes_append(room, &job, sizeof job);
    if (!bytes_check(room, &error))
        store_fail(db, &error);
    size_t count = room->length / sizeof job;
    if (count > 1)
        qsort(room->data, count, sizeof job, compare_heads);
    return (struct heads){.jobs = (const struct ready_job *)room->data, .count = count};
}

static bool suits(const struct scheduler *scheduler, const struct bid *bid,
                  const struct ready_job *job)
{
    return device_matches(&bid->runner->info, job->device) &&
           (!is_outclassed(scheduler, bid, job) ||
            (job->company == COMPANY_BATCH && !gpu_is_nearly_free(scheduler, job->device)));
}

static bool is_held_back(const struct scheduler *scheduler, struct heads heads,
                         const struct bid *bid, const struct ready_job *job)
{
    for (size_t i = 0; i < heads.count && comes_before(&heads.jobs[i], job); i++) {
        if (heads.jobs[i].company == COMPANY_NONE && suits(scheduler, bid, &heads.jobs[i]))
            return true;
    }
    for (const struct split *split = scheduler->splits; split; split = split->next) {
        if (split->job.company == COMPANY_NONE && comes_before(&split->job, job) &&
            suits(scheduler, bid, &split->job))
            return true;
    }
    return false;
}

static bool is_admitted(const struct scheduler *scheduler, struct heads heads,
                        const struct bid *bid, const struct ready_job *job)
{
    return rules_admit(scheduler, bid->runner, job, is_held_back(scheduler, heads, bid, job));
}

static void bid_on_jobs(const struct scheduler *scheduler, struct heads heads, struct bid *bid)
{
    for (size_t i = 0; i < heads.count && !bid->job.id; i++) {
        const struct ready_job *job = &heads.jobs[i];
        if (is_admitted(scheduler, heads, bid, job) && suits(scheduler, bid, job))
            bid->job = *job;
    }
}

static bool has_a_part(const struct scheduler *scheduler, const struct runner *runner,
                       const struct split *split)
{
    const struct assignment *each = scheduler->assignments;
    while (each && !(each->runner == runner && each->split == split && !each->settled))
        each = each->next;
    return each;
}

static void bid_on_parts(const struct scheduler *scheduler, struct db *db, struct heads heads,
                         struct bid *bid)
{
    const struct device_info *device = &bid->runner->info;
    for (struct split *split = scheduler->splits; split; split = split->next) {
        uint32_t part;
        if (comes_before(&split->job, &bid->job) && device_matches(device, split->job.device) &&
            is_admitted(scheduler, heads, bid, &split->job) &&
            !has_a_part(scheduler, bid->runner, split) &&
            split_next_part(scheduler, split, device->is_gpu, &part) &&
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
    if (a->job.id != b->job.id)
        return comes_before(&a->job, &b->job);
    if (a->load != b->load)
        return a->load < b->load;
    if (a->runner->info.is_gpu != b->runner->info.is_gpu)
        return a->runner->info.is_gpu;
    uint64_t held = a->runner->recent_count ? bytes_held(db, a) : 0;
    return held > 0 && held > bytes_held(db, b);
}

static void grant(struct scheduler *scheduler, struct db *db, struct bid *bid)
{
    unsigned devices = rules_count_runners(scheduler, bid->job.device, false);
    unsigned peers = rules_count_runners(scheduler, bid->job.device, bid->runner->info.is_gpu);
    uint32_t parts = bid->split ? 0 : split_choose_parts(&bid->job, bid->runner, devices, peers);
    struct assignment *slow = bid->split ? split_holder(scheduler, bid->split, bid->part) : NULL;
    if (slow)
        assignment_abandon(slow);
    if (parts)
        bid->split = split_begin(scheduler, &bid->job, parts); /* without memory, it runs whole */
    claim_bid(scheduler, db, bid);
}

static struct bid best_bid(const struct scheduler *scheduler, struct db *db, struct heads heads)
{
    struct bid best = {0};
    for (struct runner *runner = scheduler->runners; runner; runner = runner->next) {
        struct bid bid = {.runner = runner};
        if (!runner->is_up)
            continue;
        bid_on_jobs(scheduler, heads, &bid);
        bid_on_parts(scheduler, db, heads, &bid);
        bid.load = bid.job.id ? rules_load(scheduler, runner) : 0;
        if (bid.job.id && beats(db, &bid, &best))
            best = bid;
    }
    return best;
}

void dispatch_all(struct scheduler *scheduler, struct db *db)
{
    bool paused = settings_paused(db);
    struct bytes room = {0};
    while (store_ok(db)) {
        struct bid best =
            best_bid(scheduler, db, paused ? (struct heads){0} : read_heads(db, &room));
        if (!best.job.id)
            break;
        grant(scheduler, db, &best);
    }
    bytes_free(&room);
}
