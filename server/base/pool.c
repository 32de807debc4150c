#include "base/pool.h"

#include <stdlib.h>

#include "base/thread.h"

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t posted;
    struct chore *first, **last;
    bool stopping;
    size_t thread_count;
    pthread_t threads[];
};

static struct chore *take(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (!pool->first && !pool->stopping)
        pthread_cond_wait(&pool->posted, &pool->lock);
    struct chore *chore = pool->first;
    if (chore && !(pool->first = chore->next))
        pool->last = &pool->first;
    pthread_mutex_unlock(&pool->lock);
    return chore;
}

static void *serve(void *pool)
{
    for (struct chore *chore; (chore = take(pool));)
        chore->run(chore);
    return NULL;
}

struct pool *pool_start(size_t threads, struct error *error)
{
    struct pool *pool = malloc(sizeof *pool + threads * sizeof(pthread_t));
    if (!pool) {
        error_memory(error);
        return NULL;
    }
    *pool =
        (struct pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .last = &pool->first};
    for (; pool->thread_count < threads; pool->thread_count++) {
        if (!thread_start(&pool->threads[pool->thread_count], "pool", serve, pool, error)) {
            pool_stop(pool);
            return NULL;
        }
    }
    return pool;
}

void pool_post(struct pool *pool, struct chore *chore)
{
    chore->next = NULL;
    pthread_mutex_lock(&pool->lock);
    *pool->last = chore;
    pool->last = &chore->next;
    pthread_cond_signal(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
}

void pool_stop(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    free(pool);
}
