#pragma once

#include <stdint.h>
#include <time.h>

enum {
    CLOCK_TEXT_SIZE = sizeof "2000-01-01T00:00:00.000000Z"
};

/* Milliseconds from an arbitrary start; never jumps. */
double clock_ms(void);
/* The moment `ms` on that clock, for a condition variable that runs on CLOCK_MONOTONIC. */
struct timespec clock_timespec(double ms);

/* Microseconds since 1970, and their RFC 3339 form. */
int64_t clock_wall_us(void);
void clock_format(int64_t wall_us, char text[CLOCK_TEXT_SIZE]);
