#include "base/clock.h"

#include <string.h>

double clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

struct timespec clock_timespec(double ms)
{
    int64_t ns = (int64_t)(ms * 1e6);
    return (struct timespec){ns / 1000000000, ns % 1000000000};
}

int64_t clock_wall_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void put_digits(char *last, int value)
{
    for (; value > 0; value /= 10)
        *last-- = (char)('0' + value % 10);
}

/* Every record holds three times, and strftime would take longer than the rest of it. */
void clock_format(int64_t wall_us, char text[CLOCK_TEXT_SIZE])
{
    time_t seconds = wall_us / 1000000;
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    memcpy(text, "0000-00-00T00:00:00.000000Z", CLOCK_TEXT_SIZE);
    put_digits(text + 3, (date.tm_year + 1900) % 10000);
    put_digits(text + 6, date.tm_mon + 1);
    put_digits(text + 9, date.tm_mday);
    put_digits(text + 12, date.tm_hour);
    put_digits(text + 15, date.tm_min);
    put_digits(text + 18, date.tm_sec);
    put_digits(text + 25, (int)(wall_us % 1000000));
}
