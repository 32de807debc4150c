#include "monitor/histogram.h"

#include "base/util.h"

static size_t bucket_of(uint64_t value)
{
    size_t skipped = 0;
    for (; value > 100; value = divide_up(value, 10))
        skipped += 90;
    return MIN(skipped + value, HISTOGRAM_BUCKETS - 1);
}

static uint64_t end_of(size_t bucket)
{
    uint64_t scale = 1;
    if (bucket == HISTOGRAM_BUCKETS - 1)
        return UINT64_MAX;
    for (; bucket > 100; bucket -= 90)
        scale *= 10;
    return bucket * scale;
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
    histogram->count++;
    histogram->sum += value;
    histogram->max = MAX(histogram->max, value);
    histogram->buckets[bucket_of(value)]++;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    into->count += from->count;
    into->sum += from->sum;
    into->max = MAX(into->max, from->max);
    for (size_t i = 0, last = bucket_of(from->max); i <= last; i++)
        into->buckets[i] += from->buckets[i];
}

uint64_t histogram_count_up_to(const struct histogram *histogram, uint64_t bound)
{
    uint64_t count = 0;
    for (size_t i = 0, last = bucket_of(bound); i <= last; i++)
        count += histogram->buckets[i];
    return count;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
    uint64_t rank = divide_up(histogram->count * percent, 100);
    size_t bucket = 0;
    for (uint64_t seen = histogram->buckets[0]; seen < rank;)
        seen += histogram->buckets[++bucket];
    return MIN(end_of(bucket), histogram->max);
}
