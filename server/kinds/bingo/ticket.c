/*
 * The 90-ball ticket: three rows of five numbers, in nine columns that each ascend and are not
 * empty. A ticket is dealt by its number. Layouts differ in how many tickets they have, so they are
 * numbered by families, within which all have equally many. docs/kinds/bingo.md fixes every order.
 */
#include <pthread.h>
#include <string.h>

#include "kinds/bingo/bingo.h"

enum {
    ALL_ROWS = 7,
    /* A `fill` holds how many numbers each row has so far, as three digits of radix 6. */
    FILLS = 6 * 6 * 6,
    FULL = FILLS - 1,
    ALL_SIZES = 3 * 3 * 3 * 3 * 3 * 3 * 3 * 3 * 3
};

static unsigned size_of(unsigned rows)
{
    return (unsigned)__builtin_popcount(rows);
}

static unsigned balls_in(unsigned column)
{
    return ticket_last_ball(column) - ticket_first_ball(column) + 1;
}

static unsigned count_sets(unsigned balls, unsigned size)
{
    unsigned sets = 1;
    for (unsigned i = 0; i < size; i++)
        sets = sets * (balls - i) / (i + 1);
    return sets;
}

/* Adds a column to a fill. False if a row would get a sixth number, or could not reach five. */
static bool add_column(unsigned *fill, unsigned column, unsigned rows)
{
    for (unsigned row = 0, unit = 1; row < 3; row++, unit *= 6) {
        unsigned numbers = *fill / unit % 6 + (rows >> row & 1);
        if (numbers > 5 || numbers + (TICKET_COLUMNS - 1 - column) < 5)
            return false;
        *fill += (rows >> row & 1) * unit;
    }
    return true;
}

/* Both are made once, and then only read. */
static struct ticket_tables tables;
static uint8_t next_fill[TICKET_COLUMNS][FILLS][ALL_ROWS + 1]; /* by rows; 0 where there is none */

static void list_next_fills(void)
{
    for (unsigned column = 0; column < TICKET_COLUMNS; column++) {
        for (unsigned fill = 0; fill < FILLS; fill++) {
            for (unsigned rows = 1; rows <= ALL_ROWS; rows++) {
                unsigned next = fill;
                if (add_column(&next, column, rows))
                    next_fill[column][fill][rows] = (uint8_t)next;
            }
        }
    }
}

/* Appends each way to finish a layout that has `threes` full columns, and its smallest first. */
static void list_layouts(unsigned threes, unsigned column, unsigned fill, uint32_t layout,
                         struct ticket_choice *listed)
{
    if (column == TICKET_COLUMNS) {
        tables.layouts[listed->first + listed->count++] = layout;
        return;
    }
    unsigned size = 1 + (column >= 3 + threes) + (column >= TICKET_COLUMNS - threes);
    for (unsigned rows = 1; rows <= ALL_ROWS; rows++) {
        unsigned next = next_fill[column][fill][rows];
        if (next && size_of(rows) == size)
            list_layouts(threes, column + 1, next, layout | rows << 3 * column, listed);
    }
}

/* Notes where a layout has each column, and returns how many tickets each such layout has. */
static uint64_t write_sizing(const unsigned sizes[TICKET_COLUMNS], uint32_t sizing[2])
{
    uint64_t tickets = 1;
    unsigned place = 0;
    for (unsigned size = 1; size <= 3; size++) {
        for (unsigned column = 0; column < TICKET_COLUMNS; column++) {
            if (sizes[column] != size)
                continue;
            sizing[column / 5] |= 3 * place++ << column % 5 * 5;
            tickets *= count_sets(balls_in(column), size);
        }
    }
    return tickets;
}

/* Appends a family's sizings, and returns how many tickets they have for each layout. */
static uint64_t list_sizings(unsigned threes, unsigned first_size, unsigned last_size,
                             struct ticket_choice *listed)
{
    uint64_t tickets = 0;
    for (unsigned middle = 0; middle < ALL_SIZES / 9; middle++) {
        unsigned sizes[TICKET_COLUMNS] = {[0] = first_size, [8] = last_size}, sum = 0, full = 0;
        for (unsigned column = 7, rest = middle; column > 0; column--, rest /= 3)
            sizes[column] = 1 + rest % 3;
        for (unsigned column = 0; column < TICKET_COLUMNS; column++) {
            sum += sizes[column];
            full += sizes[column] == 3;
        }
        if (sum == 15 && full == threes)
            tickets += write_sizing(sizes, tables.sizings[listed->first + listed->count++]);
    }
    return tickets;
}

static struct ticket_choice choice_after(struct ticket_choice last)
{
    return (struct ticket_choice){.first = last.first + last.count};
}

static void list_families(void)
{
    struct ticket_family family = {0};
    uint64_t tickets = 0;
    unsigned count = 0;
    for (unsigned threes = 0; threes <= 3; threes++) {
        family.layouts = choice_after(family.layouts);
        list_layouts(threes, 0, 0, 0, &family.layouts);
        for (unsigned ends = 0; ends < 9; ends++) {
            family.sizings = choice_after(family.sizings);
            uint64_t own = family.layouts.count *
                           list_sizings(threes, 1 + ends / 3, 1 + ends % 3, &family.sizings);
            if (own == 0)
                continue;
            unsigned __int128 step = ~(unsigned __int128)0 / own;
            family.first_ticket = tickets;
            family.step = (uint64_t)(step >> 64);
            family.step_fraction = (uint64_t)step;
            tickets += own;
            tables.index.families[count] = family;
            tables.index.family_ends[count++] = tickets;
        }
    }
    while (count < TICKET_FAMILIES)
        tables.index.family_ends[count++] = tickets;
}

/* Puts a set of places, which has a bit for each, into the bytes of `rows` from the top down. */
static uint32_t spread_places(unsigned places, unsigned rows)
{
    uint32_t bytes = 0;
    for (; rows; rows &= rows - 1, places &= places - 1)
        bytes |= (uint32_t)__builtin_ctz(places) << 8 * __builtin_ctz(rows);
    return bytes;
}

/* Sets come in the order of their bits, so those of 9 and of 10 balls begin the list for 11. */
static void list_fillings(void)
{
    uint32_t count = 0;
    for (unsigned rows = 1; rows <= ALL_ROWS; rows++) {
        for (unsigned balls = 9; balls <= 11; balls++)
            tables.index.columns[balls - 9][rows] = (struct ticket_column){
                .row_bytes = (rows & 1) | (rows & 2) << 7 | (rows & 4) << 14,
                .fillings = count | count_sets(balls, size_of(rows)) << 16,
            };
        for (unsigned places = 0; places < 1 << 11; places++) {
            if (size_of(places) == size_of(rows))
                tables.index.fillings[count++] = spread_places(places, rows);
        }
    }
}

static void make_tables(void)
{
    list_next_fills();
    list_families();
    list_fillings();
}

static void need_tables(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_tables);
}

const struct ticket_tables *ticket_tables(void)
{
    need_tables();
    return &tables;
}

/* Counts of tickets, or of parts of them: for each set of rows, those that have these marked. */
struct marked_counts {
    uint64_t by_rows[ALL_ROWS + 1];
};

/* The ways to fill a column's `rows` in ascending order, with those among `marked` called. */
static uint64_t count_fillings(const struct bingo *bingo, unsigned call, unsigned column,
                               unsigned rows, unsigned marked)
{
    uint64_t ways[4] = {1}; /* to fill so many of the cells from the balls so far */
    for (unsigned place = 0; place < balls_in(column); place++) {
        bool is_called = bingo->call_of[ticket_first_ball(column) + place] <= call;
        unsigned cells = size_of(rows);
        for (unsigned row = 3; row-- > 0;) {
            if (!(rows >> row & 1))
                continue;
            if (is_called || !(marked >> row & 1))
                ways[cells] += ways[cells - 1];
            cells--;
        }
    }
    return ways[size_of(rows)];
}

/* Counts whole tickets from the counts of each column, from the left. */
static struct marked_counts count_tickets(struct marked_counts columns[][ALL_ROWS + 1])
{
    struct marked_counts by_fill[2][FILLS] = {{{{1, 1, 1, 1, 1, 1, 1, 1}}}};
    for (unsigned column = 0; column < TICKET_COLUMNS; column++) {
        struct marked_counts *before = by_fill[column % 2], *after = by_fill[1 - column % 2];
        memset(after, 0, sizeof by_fill[0]);
        for (unsigned fill = 0; fill < FILLS; fill++) {
            for (unsigned rows = 1; before[fill].by_rows[0] && rows <= ALL_ROWS; rows++) {
                unsigned next = next_fill[column][fill][rows];
                for (unsigned marked = 0; next && marked <= ALL_ROWS; marked++)
                    after[next].by_rows[marked] +=
                        before[fill].by_rows[marked] * columns[column][rows].by_rows[marked];
            }
        }
    }
    return by_fill[TICKET_COLUMNS % 2][FULL];
}

static void count_column(const struct bingo *bingo, unsigned call, unsigned column,
                         struct marked_counts by_rows[ALL_ROWS + 1])
{
    for (unsigned rows = 1; rows <= ALL_ROWS; rows++) {
        for (unsigned marked = 0; marked <= ALL_ROWS; marked++)
            by_rows[rows].by_rows[marked] = count_fillings(bingo, call, column, rows, marked);
    }
}

void ticket_count_complete(const struct bingo *bingo, __int128 complete[BINGO_MOST_CALLS])
{
    /* Inclusion and exclusion: by the lines that win, the weight of a set of so many rows. */
    static const int weights[4][4] = {[1] = {0, 1, -1, 1}, [2] = {0, 0, 1, -2}, [3] = {0, 0, 0, 1}};
    need_tables();
    unsigned column_called[BINGO_MOST_CALLS] = {0};
    for (unsigned ball = 1; ball <= bingo->balls; ball++)
        column_called[bingo->call_of[ball]] = ticket_column_of(ball);
    struct marked_counts columns[TICKET_COLUMNS][ALL_ROWS + 1];
    for (unsigned column = 0; column < TICKET_COLUMNS; column++)
        count_column(bingo, 0, column, columns[column]);

    for (unsigned call = 0; call <= bingo->balls; call++) {
        count_column(bingo, call, column_called[call], columns[column_called[call]]);
        struct marked_counts tickets = count_tickets(columns);
        complete[call] = 0;
        for (unsigned marked = 1; marked <= ALL_ROWS; marked++)
            complete[call] +=
                (__int128)weights[bingo->pattern.lines][size_of(marked)] * tickets.by_rows[marked];
    }
}
