/* What the host tells bingo.cl. */
#pragma once

#include "shared/types.h"

#define BINGO_MOST_BALLS 90
#define BINGO_NEVER 255          /* the call of a ball that has not been drawn */
#define BINGO_LONGEST_PIECE 4096 /* cards that one work-item plays in a game */

/* One of the user's own cards: its balls row by row, a byte each, in whole uint2s. */
#define BINGO_CARD_BYTES(balls) ((balls) == 75 ? 24 : 16)

struct bingo_task {
    uint64_t seed, first_game;
    uint64_t first_card; /* a random card's number, or an own card's place in the deck */
    uint32_t games, cards, piece_cards, pieces;
    uint32_t lines;                        /* as many complete lines win; 0 if only shapes do */
    uint32_t first_shape, shape_count;     /* in words from the start of the tasks' buffer */
    uint8_t call_of[BINGO_MOST_BALLS + 2]; /* by ball. Ball 0 is a blank, marked at call 0 */
};

/*
 * The tables that deal a 90-ball ticket. A column's `rows` have a bit for each row that holds a
 * number, and its size is how many do.
 */
enum {
    TICKET_COLUMNS = 9,
    TICKET_FAMILIES = 32, /* 25, padded for a binary search */
    TICKET_SIZINGS = 1554,
    TICKET_LAYOUTS = 1710 + 639 + 240 + 90,
    TICKET_FILLINGS = 3 * 11 + 3 * 55 + 165,
};

#define TICKET_COUNT 3669688706217187500UL

/* Some neighbours in a table, of which a digit picks one. */
struct ticket_choice {
    uint16_t first, count;
};

/* Tickets with as many full columns, and first and last columns of the same sizes. */
struct ticket_family {
    uint64_t first_ticket;
    uint64_t step, step_fraction; /* 2^64 over its count of tickets, with 64 more bits */
    struct ticket_choice sizings, layouts;
};

struct ticket_column {
    uint32_t row_bytes; /* 1 in the byte of each row that holds a number */
    uint32_t fillings;  /* the first, and 16 bits up their count */
};

/* What every column of every ticket consults, and so is worth a copy in local memory. */
struct ticket_index {
    uint64_t family_ends[TICKET_FAMILIES]; /* the next one's first ticket */
    struct ticket_family families[TICKET_FAMILIES];
    struct ticket_column columns[3][8];     /* for 9, 10 and 11 balls, by rows */
    uint32_t fillings[TICKET_FILLINGS + 1]; /* a byte for each row: a place among those balls */
};

struct ticket_tables {
    struct ticket_index index;
    /* Five bits for each column, five columns to a word: where a layout has its rows. */
    uint32_t sizings[TICKET_SIZINGS][2];
    uint32_t layouts[TICKET_LAYOUTS]; /* three bits for each column, the smallest first */
};
