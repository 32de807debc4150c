/*
 * Counts whole numbers in buckets that end at every number of two significant digits: 0, 1, ...
 * 100, 110, ... 1000, 1100 and so on. Round bounds therefore have exact counts, and a percentile
 * is the true one rounded up to two digits. Start from {0}.
 */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_BUCKETS = 101 + 9 * 90 + 1 /* up to 10^11, and one for the rest */
};

struct histogram {
    uint64_t count, sum, max;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t value);
void histogram_merge(struct histogram *into, const struct histogram *from);
/* `bound` has two significant digits at most. */
uint64_t histogram_count_up_to(const struct histogram *histogram, uint64_t bound);
/* The least value that `percent` of the values do not exceed; never above the maximum. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
