#include "queue/retention.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "store/attachments.h"
#include "store/inventory.h"

enum {
    LONGEST_PERIOD_MS = 10000
};

struct retention {
    struct store *store;
    struct writer *writer;
    struct retention_limits limits;
    bool has_more;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool stopping;
};

static bool step(struct db *db, void *context, struct error *error)
{
    struct retention *retention = context;
    uint64_t free_bytes;
    if (!inventory_free_bytes(retention->store, &free_bytes, error))
        return false;
    attachments_trim(db, free_bytes);
    retention->has_more = expiry_step(db, &retention->limits);
    return true;
}

static void *patrol(void *argument)
{
    struct retention *retention = argument;
    double age_ms = retention->limits.age_s * 1e3;
    double period = age_ms > 0 ? MIN(MAX(age_ms / 10, 100), LONGEST_PERIOD_MS) : LONGEST_PERIOD_MS;
    for (bool goes_on = true; goes_on;) {
        struct error error;
        bool ok = writer_run(retention->writer, step, retention, false, &error);
        if (!ok)
            log_warning("cannot delete old jobs and arrays: %s", error.message);
        pthread_mutex_lock(&retention->lock);
        if (!retention->stopping && !(ok && retention->has_more))
            thread_wait_until(&retention->stopped, &retention->lock, clock_ms() + period);
        goes_on = !retention->stopping;
        pthread_mutex_unlock(&retention->lock);
    }
    return NULL;
}

struct retention *retention_start(struct store *store, struct writer *writer,
                                  const struct retention_limits *limits, struct error *error)
{
    struct retention *retention = malloc(sizeof *retention);
    if (!retention) {
        error_memory(error);
        return NULL;
    }
    *retention = (struct retention){.store = store,
                                    .writer = writer,
                                    .limits = *limits,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .stopped = PTHREAD_COND_INITIALIZER};
    if (thread_start(&retention->thread, "retention", patrol, retention, error))
        return retention;
    free(retention);
    return NULL;
}

void retention_stop(struct retention *retention)
{
    if (!retention)
        return;
    pthread_mutex_lock(&retention->lock);
    retention->stopping = true;
    pthread_cond_signal(&retention->stopped);
    pthread_mutex_unlock(&retention->lock);
    pthread_join(retention->thread, NULL);
    free(retention);
}
