#include "base/thread.h"

#include <string.h>

#include "base/clock.h"

bool thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument,
                  struct error *error)
{
    int status = pthread_create(thread, NULL, body, argument);
    if (status != 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot start a thread: %s", strerror(status));
    pthread_setname_np(*thread, name);
    return true;
}

void thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline)
{
    if (deadline > 1e12) { /* thirty years, and near the most that nanoseconds can count */
        pthread_cond_wait(condition, lock);
        return;
    }
    struct timespec moment = clock_timespec(deadline);
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &moment);
}
