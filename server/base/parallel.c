#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/util.h"

struct loop {
    size_t count;
    parallel_step *step;
    void *context;
    struct error *error;
    atomic_size_t next_index;
    atomic_uint next_thread;
    atomic_bool failed;
};

unsigned parallel_threads(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    return (unsigned)MIN(CPU_COUNT(&cores), PARALLEL_MAX_THREADS);
}

static void *take_steps(void *argument)
{
    struct loop *loop = argument;
    unsigned thread = loop->next_thread++;
    struct error error;
    for (size_t index; !loop->failed && (index = loop->next_index++) < loop->count;) {
        if (!loop->step(loop->context, index, thread, &error) &&
            !atomic_exchange(&loop->failed, true))
            *loop->error = error;
    }
    return NULL;
}

bool parallel_for(size_t count, parallel_step *step, void *context, struct error *error)
{
    struct loop loop = {.count = count, .step = step, .context = context, .error = error};
    pthread_t helpers[PARALLEL_MAX_THREADS];
    size_t started = 0, wanted = count > 1 ? MIN(count, parallel_threads()) - 1 : 0;
    /* A thread that cannot start leaves its share to the others. */
    while (started < wanted && pthread_create(&helpers[started], NULL, take_steps, &loop) == 0)
        started++;
    take_steps(&loop);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    return !loop.failed;
}

bool parallel_for_if(bool is_large, size_t count, parallel_step *step, void *context,
                     struct error *error)
{
    if (is_large)
        return parallel_for(count, step, context, error);
    for (size_t index = 0; index < count; index++) {
        if (!step(context, index, 0, error))
            return false;
    }
    return true;
}
