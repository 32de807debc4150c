#include "monitor/stats.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

struct second {
    int64_t number; /* since the start; a slot with an old one is stale, so no timer clears it */
    struct activity activity;
};

struct stats {
    pthread_mutex_t lock;
    double started;
    int64_t still_from; /* the second in which the last change leaves the minute */
    struct activity by_kind[KINDS_MAX];
    struct second seconds[STATS_SECONDS];
};

struct stats *stats_create(struct error *error)
{
    struct stats *stats = calloc(1, sizeof *stats);
    if (!stats) {
        error_memory(error);
        return NULL;
    }
    stats->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    stats->started = clock_ms();
    return stats;
}

void stats_free(struct stats *stats)
{
    free(stats);
}

double stats_uptime_s(const struct stats *stats)
{
    return (clock_ms() - stats->started) / 1e3;
}

static uint64_t microseconds(double ms)
{
    return (uint64_t)llround(fmin(fmax(ms, 0), 1e14) * 1e3);
}

static void count_change(struct activity *activity, const struct job_change *change)
{
    if (change->to == JOB_QUEUED)
        ++*(change->from == JOB_ABSENT ? &activity->submitted : &activity->retried);
    else if (change->to != JOB_RUNNING && change->to != JOB_ABSENT)
        activity->ended[change->to]++;
    if (change->batch_size == 0)
        return;
    histogram_add(&activity->total_us, microseconds(change->total_ms));
    histogram_add(&activity->compute_us, microseconds(change->compute_ms));
    histogram_add(&activity->batch_size, change->batch_size);
}

static struct activity *this_second(struct stats *stats)
{
    int64_t number = (int64_t)stats_uptime_s(stats);
    struct second *second = &stats->seconds[number % STATS_SECONDS];
    if (second->number != number)
        *second = (struct second){.number = number};
    stats->still_from = number + STATS_SECONDS;
    return &second->activity;
}

void stats_note(struct stats *stats, const struct job_change *changes, size_t count)
{
    pthread_mutex_lock(&stats->lock);
    struct activity *now = this_second(stats);
    for (const struct job_change *change = changes; change < changes + count; change++) {
        size_t index = 0;
        while (kinds[index] && kinds[index] != change->kind)
            index++;
        count_change(&stats->by_kind[index], change);
        count_change(now, change);
    }
    pthread_mutex_unlock(&stats->lock);
}

static void merge(struct activity *into, const struct activity *from)
{
    into->submitted += from->submitted;
    into->retried += from->retried;
    for (size_t i = 0; i < COUNT_OF(into->ended); i++)
        into->ended[i] += from->ended[i];
    histogram_merge(&into->total_us, &from->total_us);
    histogram_merge(&into->compute_us, &from->compute_us);
    histogram_merge(&into->batch_size, &from->batch_size);
}

void stats_since_start(struct stats *stats, const struct kind *kind, struct activity *activity)
{
    memset(activity, 0, sizeof *activity);
    pthread_mutex_lock(&stats->lock);
    for (size_t i = 0; kinds[i]; i++) {
        if (!kind || kinds[i] == kind)
            merge(activity, &stats->by_kind[i]);
    }
    pthread_mutex_unlock(&stats->lock);
}

void stats_last_minute(struct stats *stats, struct stats_minute *minute)
{
    memset(minute, 0, sizeof *minute);
    pthread_mutex_lock(&stats->lock);
    int64_t first = (int64_t)stats_uptime_s(stats) - (STATS_SECONDS - 1);
    for (struct second *second = stats->seconds; second < stats->seconds + STATS_SECONDS;
         second++) {
        const struct activity *activity = &second->activity;
        if (second->number < first)
            continue;
        merge(&minute->sum, activity);
        minute->submitted[second->number - first] += activity->submitted;
        for (size_t i = 0; i < COUNT_OF(activity->ended); i++)
            minute->ended[second->number - first] += activity->ended[i];
    }
    pthread_mutex_unlock(&stats->lock);
}

bool stats_are_still(struct stats *stats)
{
    pthread_mutex_lock(&stats->lock);
    bool still = (int64_t)stats_uptime_s(stats) >= stats->still_from;
    pthread_mutex_unlock(&stats->lock);
    return still;
}
