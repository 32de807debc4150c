/* Jobs shared between devices. A split is kept only in memory: after a restart it begins anew. */
#include <stdlib.h>
#include <string.h>

#include "codecs/json.h"
#include "queue/assignment.h"

enum {
    CORE_SLOWDOWN = 5000,   /* against the large GPU that split_ms speaks of */
    SHORTEST_PART_MS = 50,  /* so that handing parts out costs little */
    LONGEST_PART_MS = 2000, /* so that a lost one costs little */
    PARTS_PER_DEVICE = 16,  /* so that all devices finish together */
    MAX_PARTS = 256,
};

uint32_t split_choose_parts(const struct ready_job *job, const struct runner *runner,
                            unsigned devices, unsigned peers)
{
    const struct device_info *device = &runner->info;
    double ms =
        job->split_ms * (device->is_gpu ? 1 : (double)CORE_SLOWDOWN / MAX(device->units, 1));
    /*
     * Without a peer, only long parts repay their cost. They let CPUs help a slow GPU, and a worker
     * elsewhere be joined by others.
     */
    if (peers < 2)
        return (devices < 2 && !runner->is_remote) || ms < 2 * LONGEST_PART_MS
                   ? 0
                   : (uint32_t)MIN(ms / LONGEST_PART_MS, MAX_PARTS);
    if (ms < 2 * SHORTEST_PART_MS)
        return 0;
    double parts = MAX(MIN(ms / SHORTEST_PART_MS, PARTS_PER_DEVICE * peers), ms / LONGEST_PART_MS);
    return (uint32_t)MIN(round_up((uint64_t)MIN(parts, MAX_PARTS), peers), MAX_PARTS);
}

struct split *split_begin(struct scheduler *scheduler, const struct ready_job *job, uint32_t parts)
{
    struct split *split = calloc(1, sizeof *split + (parts + 1) * sizeof(struct share));
    if (split) {
        *split = (struct split){
            .next = scheduler->splits, .job = *job, .started_at = scheduler->clock, .parts = parts};
        scheduler->splits = split;
    }
    return split;
}

void split_end(struct scheduler *scheduler, struct split *split)
{
    for (struct assignment *each = scheduler->assignments; each; each = each->next) {
        if (each->split == split) {
            each->split = NULL;
            assignment_abandon(each);
        }
    }
    for (uint32_t part = 0; part < split->parts; part++) {
        if (split->shares[part].done)
            assignment_free(scheduler, split->shares[part].done);
    }
    struct split **link = &scheduler->splits;
    while (*link != split)
        link = &(*link)->next;
    *link = split->next;
    free(split);
}

struct assignment *split_holder(const struct scheduler *scheduler, const struct split *split,
                                uint32_t part)
{
    struct assignment *each = scheduler->assignments;
    while (each &&
           !(each->split == split && each->part == part && !each->abandoned && !each->settled))
        each = each->next;
    return each;
}

bool split_next_part(const struct scheduler *scheduler, const struct split *split, bool from_cpus,
                     uint32_t *part)
{
    uint32_t done = 0, slow = split->parts;
    for (*part = 0; *part < split->parts; ++*part) {
        if (split->shares[*part].done) {
            done++;
            continue;
        }
        const struct assignment *holder = split_holder(scheduler, split, *part);
        if (!holder)
            return true;
        if (from_cpus && !holder->runner->info.is_gpu && holder->state == ASSIGNMENT_SENT)
            slow = *part;
    }
    *part = slow;
    return slow < split->parts || (done == split->parts && !split_holder(scheduler, split, slow));
}

double split_progress(const struct scheduler *scheduler, const struct split *split)
{
    double done = 0;
    for (uint32_t part = 0; part < split->parts; part++) {
        const struct assignment *holder = split_holder(scheduler, split, part);
        done += split->shares[part].done ? 1 : holder ? holder->progress : 0;
    }
    return done / split->parts;
}

static bool same_worker(const struct split *split, uint32_t a, uint32_t b)
{
    return strcmp(split->shares[a].done->worker, split->shares[b].done->worker) == 0;
}

static void add_timings(struct run_timings *sum, const struct run_timings *more)
{
    sum->build += more->build;
    sum->upload += more->upload;
    sum->compute += more->compute;
    sum->download += more->download;
}

/* Writes the share of the worker whose first part this is, and returns its time. */
static struct run_timings summarise_worker(const struct split *split, uint32_t first,
                                           struct bytes *out)
{
    const struct assignment *sample = split->shares[first].done;
    struct run_timings sum = {0};
    bytes_puts(out, first ? ",{\"worker\":" : "{\"worker\":");
    json_put_string(out, sample->worker);
    bytes_puts(out, ",\"device\":{\"name\":");
    json_put_string(out, sample->runner->info.name);
    bytes_printf(out, ",\"type\":\"%s\"},\"parts\":[", device_type_name(&sample->runner->info));
    for (uint32_t part = first; part < split->parts; part++) {
        const struct run_timings *each = &split->shares[part].done->answer.report.outcomes->timings;
        if (!same_worker(split, first, part))
            continue;
        bytes_printf(out, part == first ? "%u" : ",%u", part);
        add_timings(&sum, each);
    }
    bytes_printf(out, "],\"compute_ms\":%.6f}", sum.compute);
    return sum;
}

void split_summarise(const struct split *split, struct outcome *merged, struct bytes *shares)
{
    struct run_timings longest = {0};
    bytes_putc(shares, '[');
    for (uint32_t part = 0; part < split->parts; part++) {
        uint32_t first = 0;
        while (!same_worker(split, first, part))
            first++;
        if (first < part)
            continue;
        struct run_timings sum = summarise_worker(split, part, shares);
        longest = sum.compute >= longest.compute ? sum : longest;
    }
    bytes_putc(shares, ']');
    add_timings(&merged->timings, &longest);
}
