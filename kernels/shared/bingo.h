/* What the host tells bingo.cl. */
#pragma once

#include "shared/types.h"

#define BINGO_BALLS 75
#define BINGO_CALLS (BINGO_BALLS + 1) /* counts are indexed by call, from 1 */
#define BINGO_MAX_SHAPES 16

struct bingo_task {
    uint64_t seed, first_game, first_card;
    uint32_t games, cards, piece_cards, pieces;
    uint32_t shape_count; /* 0 for the twelve lines */
    uint32_t shapes[BINGO_MAX_SHAPES];
    uint8_t call_of[BINGO_CALLS];
};
