/* The user's own cards: a sheet with a row for each, and perhaps a column of names. */
#include <inttypes.h>
#include <string.h>

#include "kinds/bingo/bingo.h"
#include "kinds/bingo/sheet.h"

#define REFUSE(error, ...) error_invalid(error, "own_cards", __VA_ARGS__)

enum {
    MAX_OWN_CARDS = 10000000,
    CHECKED_EARLY = 10000, /* cards, at most, in a table that is read at submission */
    BLOCK_ROWS = 1 << 17,  /* read between checkpoints */
    CACHED_ROWS = 256,     /* turned into cells at once */
    SAMPLE_ROWS = 16,      /* that tell where the names are */
    SHORTEST_GRID = 23,    /* a file loses its last columns if every ticket is blank there */
    CENTRE = 12
};

/* Where a cell lies on its card, and which balls it may hold. */
struct cell_rule {
    unsigned line, place;
    unsigned lowest, highest;
};

struct card_sheet {
    struct sheet sheet;
    unsigned balls;
    unsigned cells;      /* on a card: 24, 25 with the centre, 15, or 27 with the blanks */
    unsigned first_cell; /* its column */
    const struct sheet_column *names; /* may be NULL */
    struct cell_rule rules[SHEET_MOST_COLUMNS];
};

static unsigned count_cells(unsigned balls, uint64_t columns)
{
    if (balls == 75)
        return columns == 24 || columns == 25 ? (unsigned)columns : 0;
    if (columns >= SHORTEST_GRID && columns <= 27)
        return 27;
    return columns == 15 ? 15 : 0;
}

static bool refuse_width(const struct card_sheet *cards, struct error *error)
{
    uint64_t width = cards->sheet.width;
    const char *wanted = cards->balls == 75 ? "24 numbers, or 25 cells with the centre"
                                            : "15 numbers, or 27 cells with the blanks";
    bool looks_british = width == 15 || width == 16 || width == 28;
    return REFUSE(error,
                  "own_cards has %" PRIu64 " column%s. With %u balls, each card is one row: "
                  "its %s, and perhaps a name first or last%s",
                  width, width == 1 ? "" : "s", cards->balls, wanted,
                  looks_british ? ". For British tickets, add \"balls\": 90" : "");
}

static bool open_cards(struct card_sheet *cards, const struct job *job, struct error *error)
{
    unsigned balls = cards->balls = ((const struct bingo *)job->plan)->balls;
    sheet_open(&cards->sheet, job, "own_cards");
    sheet_turn_lone_column(&cards->sheet);
    uint64_t width = cards->sheet.width;
    if (count_cells(balls, width) || count_cells(balls, width - 1))
        return true;
    return refuse_width(cards, error);
}

static struct cell_rule rule_of_cell(unsigned cells, unsigned cell)
{
    if (cells == 15)
        return (struct cell_rule){cell / 5, cell % 5, .lowest = 1, .highest = 90};
    if (cells == 27)
        return (struct cell_rule){cell / 9, cell % 9, .lowest = ticket_first_ball(cell % 9),
                                  .highest = ticket_last_ball(cell % 9)};
    cell += cells == 24 && cell >= CENTRE;
    return (struct cell_rule){cell / 5, cell % 5, .lowest = cell % 5 * 15 + 1,
                              .highest = cell % 5 * 15 + 15};
}

static bool holds_no_ball(const struct card_sheet *cards, unsigned cell, unsigned content)
{
    return cards->cells == 25 ? cell == CENTRE : cards->cells == 27 && content == CELL_BLANK;
}

/* How many of a card's cells are out of place, if each of its lines is to ascend. */
static unsigned count_misfits(const struct card_sheet *cards, const uint8_t *cells)
{
    unsigned misfits = 0;
    for (unsigned cell = 0; cell < cards->cells; cell++) {
        const struct cell_rule *rule = &cards->rules[cell];
        bool descends = cards->cells == 15 && rule->place > 0 && cells[cell] < cells[cell - 1];
        if (!holds_no_ball(cards, cell, cells[cell]))
            misfits += cells[cell] < rule->lowest || cells[cell] > rule->highest || descends;
    }
    return misfits;
}

static void place_names(struct card_sheet *cards, const struct sheet_column *names)
{
    cards->names = names;
    cards->cells = count_cells(cards->balls, cards->sheet.width - (names != NULL));
    cards->first_cell = names == cards->sheet.columns;
    for (unsigned cell = 0; cell < cards->cells; cell++)
        cards->rules[cell] = rule_of_cell(cards->cells, cell);
}

static bool refuse_cell(const struct card_sheet *cards, uint64_t row, unsigned cell,
                        struct error *error)
{
    const struct cell_rule *rule = &cards->rules[cell];
    char shown[SHEET_SHOWN_SIZE];
    sheet_show_cell(&cards->sheet.columns[cards->first_cell + cell], row, shown);
    return REFUSE(error,
                  "it has %s in place %u of its line %u, where %u to %u belong; list a card's "
                  "numbers row by row",
                  shown, rule->place + 1, rule->line + 1, rule->lowest, rule->highest);
}

/* In a grid with blanks, a line can have any count of numbers. */
static bool check_grid(const uint8_t cells[27], struct error *error)
{
    for (unsigned line = 0; line < 3; line++) {
        unsigned count = 0;
        for (unsigned column = 0; column < TICKET_COLUMNS; column++)
            count += *cells++ != CELL_BLANK;
        if (count != 5)
            return REFUSE(error, "its line %u has %u numbers, not five", line + 1, count);
    }
    return true;
}

/* What a ticket must obey, beyond each cell's rule. */
static bool check_ticket(const uint8_t balls[15], struct error *error)
{
    unsigned all_columns = 0;
    for (unsigned line = 0; line < 3; line++, balls += 5) {
        uint8_t by_column[TICKET_COLUMNS] = {0};
        for (unsigned i = 0; i < 5; i++) {
            unsigned column = ticket_column_of(balls[i]);
            if (by_column[column])
                return REFUSE(error,
                              "its line %u has both %u and %u, which share a column; list a "
                              "ticket's numbers row by row",
                              line + 1, by_column[column], balls[i]);
            by_column[column] = balls[i];
            all_columns |= 1U << column;
        }
    }
    unsigned empty = (unsigned)__builtin_ctz(~all_columns);
    if (empty < TICKET_COLUMNS)
        return REFUSE(error, "it has none of %u to %u, and no column of a ticket is empty",
                      ticket_first_ball(empty), ticket_last_ball(empty));
    return true;
}

static bool read_card(const struct card_sheet *cards, uint64_t row, const uint8_t *cells,
                      uint8_t *balls, struct error *error)
{
    if (cards->cells == 27 && !check_grid(cells, error))
        return false;
    bool seen[BINGO_MOST_BALLS + 1] = {false};
    for (unsigned cell = 0, count = 0; cell < cards->cells; cell++) {
        uint8_t ball = cells[cell];
        if (holds_no_ball(cards, cell, ball))
            continue;
        if (ball < cards->rules[cell].lowest || ball > cards->rules[cell].highest)
            return refuse_cell(cards, row, cell, error);
        if (seen[ball])
            return REFUSE(error, "it has %u twice", ball);
        seen[ball] = true;
        balls[count++] = ball;
    }
    return cards->balls == 75 || check_ticket(balls, error);
}

/* How badly the first rows make cards, with the names in one place. */
struct fit {
    unsigned impossible, misfits;
    bool is_orderly; /* as cards are printed, but for a slip or so in each */
};

static struct fit measure_fit(const struct card_sheet *cards, uint8_t sample[][SHEET_MOST_COLUMNS],
                              size_t rows)
{
    struct fit fit = {0};
    for (size_t row = 0; row < rows; row++) {
        const uint8_t *cells = sample[row] + cards->first_cell;
        uint8_t balls[SHEET_MOST_COLUMNS] = {0};
        struct error unwanted;
        fit.impossible += !read_card(cards, row, cells, balls, &unwanted);
        fit.misfits += count_misfits(cards, cells);
    }
    fit.is_orderly = fit.misfits <= rows;
    return fit;
}

/* Order comes first, or a slip in a ticket could pass for a valid one with its name elsewhere. */
static bool fits_better(struct fit a, struct fit b)
{
    if (a.is_orderly || b.is_orderly || a.impossible == b.impossible)
        return a.misfits < b.misfits;
    return a.impossible < b.impossible;
}

/* Names may be numbers too, so they are wherever the rest of the first rows best makes cards. */
static bool find_names(struct card_sheet *cards, struct error *error)
{
    const struct sheet *sheet = &cards->sheet;
    const struct sheet_column *places[] = {NULL, sheet->columns, &sheet->columns[sheet->width - 1]};
    uint8_t sample[SAMPLE_ROWS][SHEET_MOST_COLUMNS] = {0};
    size_t rows = MIN(sheet->rows, SAMPLE_ROWS), best = 0, possible = 0;
    struct fit best_fit = {.impossible = UINT32_MAX, .misfits = UINT32_MAX};
    sheet_get_cells(sheet, 0, rows, sample);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        place_names(cards, places[i]);
        if (cards->cells == 0)
            continue;
        struct fit fit = measure_fit(cards, sample, rows);
        possible += fit.impossible == 0;
        if (fits_better(fit, best_fit)) {
            best_fit = fit;
            best = i;
        }
    }
    place_names(cards, places[best]);
    if (possible > 1 && !best_fit.is_orderly)
        return REFUSE(error, "either the first or the last column of own_cards could hold the "
                             "serial numbers; list each line's numbers from left to right");
    return true;
}

static bool counts_up(const struct card_sheet *cards, const uint8_t *cells)
{
    unsigned cell = 1;
    while (cell < cards->cells && cells[cell] == cells[cell - 1] + 1)
        cell++;
    return cell == cards->cells;
}

static bool blame_row(const struct card_sheet *cards, uint64_t row, const uint8_t *cells,
                      struct error *error)
{
    if (cards->sheet.first_row + row == 0 && counts_up(cards, cells))
        return REFUSE(error, "row 0 of own_cards only numbers its columns; if that is the header, "
                             "upload the file with header=true");
    bool is_short_grid = cards->cells == 27 && cards->sheet.width < 27;
    if (is_short_grid && !memchr(cells, CELL_BLANK, TICKET_COLUMNS))
        return refuse_width(cards, error); /* more likely a 75-ball card */
    char name[SHEET_SHOWN_SIZE] = "";
    if (cards->names)
        sheet_show_cell(cards->names, row, name);
    return error_wrap(error, "row %" PRIu64 " of own_cards (counting from 0%s%s) is impossible",
                      cards->sheet.first_row + row, cards->names ? "; named " : "", name);
}

/* Reads the block's cards into their places in `deck`, or without one only checks them. */
static bool read_cards(const struct card_sheet *cards, uint64_t count, uint8_t *deck,
                       struct error *error)
{
    uint8_t cells[CACHED_ROWS][SHEET_MOST_COLUMNS] = {0}, unwanted[SHEET_MOST_COLUMNS] = {0};
    size_t bytes = BINGO_CARD_BYTES(cards->balls);
    for (uint64_t row = 0; row < count; row++) {
        if (row % CACHED_ROWS == 0)
            sheet_get_cells(&cards->sheet, row, MIN(count - row, CACHED_ROWS), cells);
        uint8_t *balls = deck ? deck + (cards->sheet.first_row + row) * bytes : unwanted;
        const uint8_t *card = cells[row % CACHED_ROWS] + cards->first_cell;
        if (!read_card(cards, row, card, balls, error))
            return blame_row(cards, row, card, error);
    }
    return true;
}

bool own_cards_plan(struct job *job, struct error *error)
{
    struct bingo *bingo = job->plan;
    struct card_sheet cards;
    if (!open_cards(&cards, job, error))
        return false;
    bingo->cards = cards.sheet.rows;
    if (bingo->cards > MAX_OWN_CARDS)
        return error_at(error, ERROR_TOO_LARGE, "own_cards",
                        "own_cards has %" PRIu64 " cards, and a job can play %d", bingo->cards,
                        MAX_OWN_CARDS);
    if (bingo->cards == 0 && bingo->has_games)
        return REFUSE(error, "own_cards has no rows, and games needs 1 or more cards");
    if (bingo->cards > CHECKED_EARLY || !sheet_is_at_hand(&cards.sheet))
        return true;
    if (!sheet_inspect(&cards.sheet, error) || !find_names(&cards, error))
        return false;
    return read_cards(&cards, bingo->cards, NULL, error);
}

/* Opens a sheet that has been planned, and finds its names. */
static bool begin_cards(struct run *run, struct card_sheet *cards, const struct job *job,
                        struct error *error)
{
    if (!run_ok(run) || !open_cards(cards, job, &run->error) ||
        !sheet_read_block(run, &cards->sheet, 0, MIN(cards->sheet.rows, SAMPLE_ROWS)))
        return false;
    return find_names(cards, error);
}

bool own_cards_load(struct run *run, struct job *job, struct error *error)
{
    struct bingo *bingo = job->plan;
    struct card_sheet cards;
    uint8_t *deck = run_host_alloc(run, bingo->cards, BINGO_CARD_BYTES(bingo->balls));
    bingo->deck = deck;
    if (!begin_cards(run, &cards, job, error))
        return false;
    for (uint64_t first = 0; first < bingo->cards; first += BLOCK_ROWS) {
        uint64_t count = MIN(bingo->cards - first, BLOCK_ROWS);
        if (first > 0)
            run_checkpoint(run, 0);
        if (!sheet_read_block(run, &cards.sheet, first, count) ||
            !read_cards(&cards, count, deck, error))
            return false;
    }
    return true;
}

bool own_cards_output_names(struct run *run, struct job *job)
{
    struct card_sheet cards;
    return begin_cards(run, &cards, job, &run->error) &&
           sheet_output(run, &cards.sheet, cards.names, job, "card");
}
