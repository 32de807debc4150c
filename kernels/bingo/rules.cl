/* What a work-item needs to play its task's cards. */

#include "shared/bingo.h"

#define DEALS_TICKETS (BALLS == 90 && !OWN_CARDS)
#define DECK_INDEX_LENGTH (DEALS_TICKETS ? sizeof(struct ticket_index) / sizeof(uint2) : 1)

struct rules {
    ulong seed, first_card;
    uint lines, shape_count;
    global const uint *shapes;
    global const uint2 *deck;      /* the own cards, or the ticket_tables */
    local const uint2 *deck_index; /* a copy of their ticket_index */
};

/* The whole work-group calls this, and then passes a barrier before it plays. */
static inline struct rules read_rules(global const struct bingo_task *tasks, uint index,
                                      global const uint2 *deck, local uint2 *deck_index)
{
    for (uint i = (uint)get_local_id(0); DEALS_TICKETS && i < DECK_INDEX_LENGTH; i += GROUP_SIZE)
        deck_index[i] = deck[i];
    global const struct bingo_task *task = &tasks[index];
    return (struct rules){
        .seed = task->seed,
        .first_card = task->first_card,
        .lines = task->lines,
        .shape_count = task->shape_count,
        .shapes = (global const uint *)tasks + task->first_shape,
        .deck = deck,
        .deck_index = deck_index,
    };
}

static inline struct rules with_pattern(struct rules rules, uint lines, uint shape_count)
{
    rules.lines = lines;
    rules.shape_count = shape_count;
    return rules;
}

static inline void read_own_card(const struct rules *rules, uint card,
                                 uint balls[BINGO_CARD_BYTES(BALLS)])
{
    const int length = BINGO_CARD_BYTES(BALLS) / 8;
    global const uint2 *start = rules->deck + (rules->first_card + card) * length;
#pragma unroll
    for (int i = 0; i < length; i++) {
        uint2 eight = start[i];
#pragma unroll
        for (int byte = 0; byte < 8; byte++)
            balls[8 * i + byte] = (byte < 4 ? eight.x : eight.y) >> byte % 4 * 8 & 0xFF;
    }
}
