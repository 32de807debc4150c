/*
 * Waking a thread costs more than a short chore does. So only one is ever on its way, and that one
 * wakes the next if it leaves chores behind. It is the last that fell asleep, whose cache is warm.
 */
#include "base/pool.h"

#include <semaphore.h>
#include <stdlib.h>

#include "base/thread.h"

struct pool_thread {
    struct pool *pool;
    pthread_t thread;
    sem_t bell;
    struct pool_thread *next_asleep;
};

struct pool {
    pthread_mutex_t lock;
    struct chore *first, **last;
    struct pool_thread *asleep;
    bool is_waking, stopping;
    size_t thread_count;
    struct pool_thread threads[];
};

static void unlock_and_wake(struct pool *pool)
{
    bool is_needed = (pool->first || pool->stopping) && !pool->is_waking;
    struct pool_thread *sleeper = is_needed ? pool->asleep : NULL;
    if (sleeper) {
        pool->asleep = sleeper->next_asleep;
        pool->is_waking = true;
    }
    pthread_mutex_unlock(&pool->lock);
    if (sleeper)
        sem_post(&sleeper->bell);
}

static struct chore *take(struct pool_thread *self)
{
    struct pool *pool = self->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->first && !pool->stopping) {
        self->next_asleep = pool->asleep;
        pool->asleep = self;
        pthread_mutex_unlock(&pool->lock);
        while (sem_wait(&self->bell) != 0)
            continue;
        pthread_mutex_lock(&pool->lock);
        pool->is_waking = false;
    }
    struct chore *chore = pool->first;
    if (chore && !(pool->first = chore->next))
        pool->last = &pool->first;
    unlock_and_wake(pool);
    return chore;
}

static void *serve(void *self)
{
    for (struct chore *chore; (chore = take(self));)
        chore->run(chore);
    return NULL;
}

struct pool *pool_start(size_t threads, struct error *error)
{
    struct pool *pool = malloc(sizeof *pool + threads * sizeof *pool->threads);
    if (!pool) {
        error_memory(error);
        return NULL;
    }
    *pool = (struct pool){.lock = PTHREAD_MUTEX_INITIALIZER, .last = &pool->first};
    for (; pool->thread_count < threads; pool->thread_count++) {
        struct pool_thread *each = &pool->threads[pool->thread_count];
        each->pool = pool;
        sem_init(&each->bell, 0, 0);
        if (!thread_start(&each->thread, "pool", serve, each, error)) {
            pool_stop(pool);
            return NULL;
        }
    }
    return pool;
}

static void lock_and_add(struct pool *pool, struct chore *chore)
{
    chore->next = NULL;
    pthread_mutex_lock(&pool->lock);
    *pool->last = chore;
    pool->last = &chore->next;
}

void pool_post(struct pool *pool, struct chore *chore)
{
    lock_and_add(pool, chore);
    unlock_and_wake(pool);
}

void pool_post_quietly(struct pool *pool, struct chore *chore)
{
    lock_and_add(pool, chore);
    pthread_mutex_unlock(&pool->lock);
}

void pool_stop(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    unlock_and_wake(pool);
    for (size_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i].thread, NULL);
    free(pool);
}
