#include "base/conveyor.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/util.h"

struct lane {
    uint64_t consumed;
    bool busy;
};

/* Items are numbered from 0, and each count is also the number of the next. */
struct conveyor {
    struct conveyor_plan plan;
    size_t slots;
    unsigned allowed, started;
    pthread_t helpers[PARALLEL_MAX_THREADS];

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t work, progress;
    uint64_t loaded, claimed, accepted;
    uint64_t lead; /* how far loading may run ahead; it starts short, so a rewind wastes little */
    unsigned preparing;
    bool prepared[CONVEYOR_MAX_SLOTS];
    struct lane lanes[CONVEYOR_MAX_LANES];
    bool closing;
    struct error failure;
};

/* All conveyors share two threads for each core, and with that a bound on their slots. */
static atomic_uint helpers_lent;

static unsigned borrow_helpers(unsigned most)
{
    if (most == 0)
        return 0;
    unsigned cores = parallel_threads(), lent = helpers_lent, share;
    do
        share = MIN(MIN(most, cores), 2 * cores - MIN(lent, 2 * cores));
    while (!atomic_compare_exchange_weak(&helpers_lent, &lent, lent + share));
    return share;
}

struct conveyor *conveyor_open(const struct conveyor_plan *plan, struct error *error)
{
    struct conveyor *conveyor = malloc(sizeof *conveyor);
    if (!conveyor) {
        (void)error_memory(error);
        return NULL;
    }
    unsigned allowed = borrow_helpers(plan->most_helpers);
    *conveyor = (struct conveyor){.plan = *plan,
                                  .slots = 2 + 3 * (size_t)allowed,
                                  .allowed = allowed,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .work = PTHREAD_COND_INITIALIZER,
                                  .progress = PTHREAD_COND_INITIALIZER,
                                  .lead = 1};
    return conveyor;
}

static uint64_t count_consumed(const struct conveyor *conveyor)
{
    uint64_t consumed = conveyor->accepted;
    for (size_t i = 0; i < conveyor->plan.lanes; i++)
        consumed = MIN(consumed, conveyor->lanes[i].consumed);
    return consumed;
}

/* Of the lanes that have work and no thread, the one furthest behind. */
static struct lane *find_lane(struct conveyor *conveyor)
{
    struct lane *found = NULL;
    for (struct lane *lane = conveyor->lanes; lane < conveyor->lanes + conveyor->plan.lanes;
         lane++) {
        if (!lane->busy && lane->consumed < (found ? found->consumed : conveyor->accepted))
            found = lane;
    }
    return found;
}

/* Each thread that takes a task wakes one more, so that few wake for nothing. */
static void unlock_to_work(struct conveyor *conveyor)
{
    bool has_more = conveyor->claimed < conveyor->loaded || find_lane(conveyor);
    pthread_mutex_unlock(&conveyor->lock);
    if (has_more)
        pthread_cond_signal(&conveyor->work);
}

static void consume(struct conveyor *conveyor, struct lane *lane)
{
    const struct conveyor_plan *plan = &conveyor->plan;
    size_t slot = lane->consumed % conveyor->slots;
    struct error error;
    lane->busy = true;
    unlock_to_work(conveyor);
    bool ok = plan->consume(plan->context, slot, (size_t)(lane - conveyor->lanes), &error);
    pthread_mutex_lock(&conveyor->lock);
    if (!ok && !conveyor->failure.code)
        conveyor->failure = error;
    lane->busy = false;
    if (++lane->consumed == count_consumed(conveyor) || !ok)
        pthread_cond_signal(&conveyor->progress);
}

static void prepare(struct conveyor *conveyor)
{
    size_t slot = conveyor->claimed++ % conveyor->slots;
    conveyor->preparing++;
    unlock_to_work(conveyor);
    conveyor->plan.prepare(conveyor->plan.context, slot);
    pthread_mutex_lock(&conveyor->lock);
    conveyor->preparing--;
    conveyor->prepared[slot] = true;
    pthread_cond_signal(&conveyor->progress);
}

/* Called with the lock, which it lets go of meanwhile. */
static void work_or_wait(struct conveyor *conveyor, pthread_cond_t *condition)
{
    struct lane *lane = conveyor->failure.code ? NULL : find_lane(conveyor);
    if (lane)
        consume(conveyor, lane);
    else if (conveyor->claimed < conveyor->loaded)
        prepare(conveyor);
    else
        pthread_cond_wait(condition, &conveyor->lock);
}

static void *help(void *argument)
{
    struct conveyor *conveyor = argument;
    pthread_mutex_lock(&conveyor->lock);
    while (!conveyor->closing)
        work_or_wait(conveyor, &conveyor->work);
    pthread_mutex_unlock(&conveyor->lock);
    return NULL;
}

static bool find_turn(const struct conveyor *conveyor, bool has_more, enum conveyor_turn *turn)
{
    uint64_t ahead = conveyor->loaded - conveyor->accepted;
    uint64_t held = conveyor->loaded - count_consumed(conveyor);
    if (conveyor->failure.code)
        *turn = CONVEYOR_FAILED;
    else if (ahead > 0 && conveyor->prepared[conveyor->accepted % conveyor->slots])
        *turn = CONVEYOR_JUDGE;
    else if (has_more && ahead < conveyor->lead && held < conveyor->slots)
        *turn = CONVEYOR_LOAD;
    else if (held == 0 && conveyor->preparing == 0)
        *turn = CONVEYOR_EMPTY;
    else
        return false;
    return true;
}

enum conveyor_turn conveyor_wait(struct conveyor *conveyor, bool has_more, size_t *slot,
                                 struct error *error)
{
    enum conveyor_turn turn;
    pthread_mutex_lock(&conveyor->lock);
    while (!find_turn(conveyor, has_more, &turn))
        work_or_wait(conveyor, &conveyor->progress);
    if (turn == CONVEYOR_FAILED)
        *error = conveyor->failure;
    *slot = (turn == CONVEYOR_LOAD ? conveyor->loaded : conveyor->accepted) % conveyor->slots;
    unlock_to_work(conveyor);
    return turn;
}

void conveyor_load(struct conveyor *conveyor)
{
    pthread_mutex_lock(&conveyor->lock);
    conveyor->prepared[conveyor->loaded++ % conveyor->slots] = false;
    pthread_mutex_unlock(&conveyor->lock);
}

void conveyor_accept(struct conveyor *conveyor)
{
    pthread_mutex_lock(&conveyor->lock);
    conveyor->accepted++;
    conveyor->lead++;
    pthread_mutex_unlock(&conveyor->lock);
    /* A thread that cannot start leaves its share to the others. */
    if (conveyor->started < conveyor->allowed &&
        pthread_create(&conveyor->helpers[conveyor->started], NULL, help, conveyor) == 0)
        conveyor->started++;
}

bool conveyor_rewind(struct conveyor *conveyor, struct error *error)
{
    size_t slot;
    pthread_mutex_lock(&conveyor->lock);
    conveyor->loaded = conveyor->claimed = conveyor->accepted;
    conveyor->lead = 1;
    pthread_mutex_unlock(&conveyor->lock);
    return conveyor_wait(conveyor, false, &slot, error) == CONVEYOR_EMPTY;
}

void conveyor_close(struct conveyor *conveyor)
{
    if (!conveyor)
        return;
    pthread_mutex_lock(&conveyor->lock);
    conveyor->closing = true;
    pthread_cond_broadcast(&conveyor->work);
    pthread_mutex_unlock(&conveyor->lock);
    while (conveyor->started > 0)
        pthread_join(conveyor->helpers[--conveyor->started], NULL);
    helpers_lent -= conveyor->allowed;
    free(conveyor);
}
