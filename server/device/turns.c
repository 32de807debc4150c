#include "device/turns.h"

#include "base/clock.h"
#include "base/util.h"

enum {
    BRIEF_MS = 25,
    NOT_SHORT_MS = 5000,
    MOST_LEAD_MS = 1000 /* so that a burst of short tasks stalls a long one no longer */
};

static bool is_worth_awaiting(const struct turn *elder, const struct turn *turn)
{
    return elder->terms.is_short && elder->used_ms < NOT_SHORT_MS && turn_is_ahead(elder, turn);
}

static bool may_begin(const struct turns *turns, const struct turn *turn)
{
    for (const struct turn *elder = turns->first; elder != turn; elder = elder->next) {
        if (turn->terms.begins_alone || (turn->begins_again && is_worth_awaiting(elder, turn)) ||
            (elder->is_heavy && !turn->terms.is_short && turn_is_ahead(elder, turn)))
            return false;
    }
    return true;
}

/*
 * A short task that turns out not to be so falls behind the others, a step for each doubling.
 * Batches start a step ahead.
 */
static unsigned tardiness(const struct turn *turn)
{
    return bit_length((uint64_t)(turn->used_ms / BRIEF_MS)) + !turn->terms.is_batch;
}

static bool is_in_line(const struct turns *turns, const struct turn *turn, bool is_short)
{
    return turn->terms.is_short == is_short && !turn->waiting_for &&
           (turn->has_begun || may_begin(turns, turn));
}

static struct turn *first_in_line(const struct turns *turns, bool is_short)
{
    struct turn *best = NULL;
    for (struct turn *each = turns->first; each; each = each->next) {
        if (is_in_line(turns, each, is_short) && (!best || turn_is_ahead(each, best)))
            best = each;
    }
    return best;
}

static struct turn *choose_short(const struct turns *turns)
{
    struct turn *best = first_in_line(turns, true);
    if (!best || best->lead_ms < 0)
        return best;
    for (struct turn *each = best->next; each; each = each->next) {
        if (is_in_line(turns, each, true) && each->terms.priority == best->terms.priority &&
            tardiness(each) < tardiness(best))
            best = each;
    }
    return best;
}

static struct turn *choose(const struct turns *turns)
{
    for (struct turn *each = turns->first; each; each = each->next) {
        if (each->stop && !each->waiting_for)
            return each; /* all that it does is give its memory back */
    }
    struct turn *slow = first_in_line(turns, false), *quick = choose_short(turns);
    if (!slow || !quick)
        return slow ? slow : quick;
    if (slow->terms.priority != quick->terms.priority)
        return turn_is_ahead(slow, quick) ? slow : quick;
    return slow->lead_ms < 0 ? slow : quick;
}

static void note_passing(struct turn *passed, const struct turn *holder, double elapsed)
{
    if (passed && passed != holder && passed->terms.priority == holder->terms.priority)
        passed->lead_ms -= elapsed;
}

static void charge_holder(struct turns *turns)
{
    struct turn *holder = turns->holder;
    double now = clock_ms(), elapsed = now - turns->held_since;
    turns->held_since = now;
    holder->used_ms += elapsed;
    holder->lead_ms = MIN(holder->lead_ms + elapsed, MOST_LEAD_MS);
    if (holder->terms.is_short) {
        note_passing(first_in_line(turns, false), holder, elapsed);
        note_passing(first_in_line(turns, true), holder, elapsed);
    }
}

static void inform_witness(const struct turns *turns)
{
    uint64_t only = turns->building_for;
    bool are_several = false;
    for (const struct turn *each = turns->first; each; each = each->next) {
        if (each != turns->holder && each->waiting_for != WAIT_DISK)
            continue;
        are_several |= only && only != each->task_id;
        only = each->task_id;
    }
    *turns->witness = are_several ? 0 : only;
}

/* Follows every change: gives the device away if it is free, and lets go of the lock. */
static void hand_on_and_unlock(struct turns *turns)
{
    struct turn *next = turns->holder ? NULL : choose(turns);
    if (next) {
        turns->holder = next;
        turns->held_since = clock_ms();
        next->had_elders |= next != turns->first;
        next->has_begun = true;
        pthread_cond_signal(&next->woken);
    }
    inform_witness(turns);
    pthread_mutex_unlock(&turns->lock);
}

static void let_go(struct turns *turns)
{
    charge_holder(turns);
    turns->holder = NULL;
}

static void end_wait(struct turn *turn)
{
    turn->waiting_for = WAIT_NONE;
    pthread_cond_signal(&turn->woken);
}

static void stop(struct turn *turn, enum error_code reason)
{
    turn->stop = reason;
    if (turn->waiting_for != WAIT_DISK) /* which is its own work */
        end_wait(turn);
}

static void offer_memory_to_elders(const struct turn *turn)
{
    for (struct turn *elder = turn->turns->first; elder != turn; elder = elder->next) {
        if (elder->waiting_for == WAIT_MEMORY)
            end_wait(elder);
    }
}

static void join_line(struct turns *turns, struct turn *turn)
{
    struct turn **link = &turns->first;
    turn->turns = turns;
    turn->woken = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    turn->arrival = ++turns->arrivals;
    while (*link)
        link = &(*link)->next;
    *link = turn;
}

void turn_arrive(struct turns *turns, struct turn *turn)
{
    pthread_mutex_lock(&turns->lock);
    if (turns->first && !turns->first->task_id)
        stop(turns->first, ERROR_CANCELLED);
    join_line(turns, turn);
    hand_on_and_unlock(turns);
}

bool turn_take_if_idle(struct turns *turns, struct turn *turn)
{
    pthread_mutex_lock(&turns->lock);
    bool is_idle = !turns->first;
    if (is_idle)
        join_line(turns, turn);
    hand_on_and_unlock(turns);
    return is_idle;
}

static void take(struct turn *turn)
{
    pthread_mutex_lock(&turn->turns->lock);
    while (turn->turns->holder != turn)
        pthread_cond_wait(&turn->woken, &turn->turns->lock);
    pthread_mutex_unlock(&turn->turns->lock);
}

/* Only a task that may_begin can hold back says that it waits, since each report costs a commit. */
void turn_begin(struct turn *turn)
{
    pthread_mutex_lock(&turn->turns->lock);
    turn->is_held_back =
        turn->turns->holder != turn && (!turn->terms.is_short || turn->begins_again);
    pthread_mutex_unlock(&turn->turns->lock);
    if (turn->is_held_back)
        turn->report(turn);
    take(turn);
    if (turn->is_held_back) {
        turn->is_held_back = false;
        turn->report(turn);
    }
}

void turn_end(struct turn *turn)
{
    struct turns *turns = turn->turns;
    struct turn **link = &turns->first;
    pthread_mutex_lock(&turns->lock);
    let_go(turns);
    offer_memory_to_elders(turn);
    while (*link != turn)
        link = &(*link)->next;
    *link = turn->next;
    hand_on_and_unlock(turns);
    pthread_cond_destroy(&turn->woken);
}

bool turn_await_short_elders(struct turn *turn)
{
    struct turns *turns = turn->turns;
    bool waits = false;
    pthread_mutex_lock(&turns->lock);
    for (const struct turn *elder = turns->first; elder != turn; elder = elder->next)
        waits |= !turn->stop && is_worth_awaiting(elder, turn);
    if (waits) {
        let_go(turns);
        offer_memory_to_elders(turn);
        turn->begins_again = true;
        turn->has_begun = turn->had_elders = turn->is_heavy = false;
    }
    hand_on_and_unlock(turns);
    turn_begin(turn);
    return waits;
}

void turns_abandon(struct turns *turns, uint64_t task_id)
{
    pthread_mutex_lock(&turns->lock);
    for (struct turn *each = turns->first; each; each = each->next) {
        if (each->task_id == task_id)
            stop(each, ERROR_CANCELLED);
    }
    hand_on_and_unlock(turns);
}

bool turn_should_yield(struct turn *turn)
{
    pthread_mutex_lock(&turn->turns->lock);
    charge_holder(turn->turns);
    bool yields = choose(turn->turns) != turn;
    pthread_mutex_unlock(&turn->turns->lock);
    return yields;
}

void turn_yield(struct turn *turn)
{
    pthread_mutex_lock(&turn->turns->lock);
    let_go(turn->turns);
    hand_on_and_unlock(turn->turns);
    take(turn);
}

void turn_step_aside(struct turn *turn, enum turn_wait reason, bool is_heavy)
{
    pthread_mutex_lock(&turn->turns->lock);
    turn->waiting_for = turn->stop && reason != WAIT_DISK ? WAIT_NONE : reason;
    turn->is_heavy = is_heavy;
    if (!turn->terms.keeps_device || reason == WAIT_MEMORY)
        let_go(turn->turns);
    hand_on_and_unlock(turn->turns);
    turn->report(turn);
}

void turn_recall(struct turn *turn)
{
    pthread_mutex_lock(&turn->turns->lock);
    end_wait(turn);
    hand_on_and_unlock(turn->turns);
}

void turn_await_recall(struct turn *turn)
{
    pthread_mutex_lock(&turn->turns->lock);
    while (turn->waiting_for)
        pthread_cond_wait(&turn->woken, &turn->turns->lock);
    pthread_mutex_unlock(&turn->turns->lock);
}

void turn_step_back(struct turn *turn)
{
    turn->report(turn);
    take(turn);
}

/* Even an equal, which could hold its elder up for hours, unless it has come to its outputs. */
static bool must_give_way(const struct turn *junior, const struct turn *elder)
{
    if (!junior->has_begun || junior->stop || junior->terms.is_short)
        return false;
    return junior->terms.priority == elder->terms.priority
               ? junior->waiting_for != WAIT_DISK
               : junior->terms.priority < elder->terms.priority;
}

bool turn_await_juniors(struct turn *turn)
{
    bool has_juniors = false;
    pthread_mutex_lock(&turn->turns->lock);
    for (struct turn *junior = turn->next; junior; junior = junior->next) {
        has_juniors |= junior->has_begun;
        if (must_give_way(junior, turn))
            stop(junior, ERROR_DEVICE_MEMORY);
    }
    pthread_mutex_unlock(&turn->turns->lock);
    if (has_juniors) {
        turn_step_aside(turn, WAIT_MEMORY, true);
        turn_await_recall(turn);
        turn_step_back(turn);
    }
    return has_juniors;
}

void turns_note_build(struct turns *turns, uint64_t task_id)
{
    pthread_mutex_lock(&turns->lock);
    turns->building_for = task_id;
    hand_on_and_unlock(turns);
}
