/*
 * The rows go in bands, as many as there is memory for. A band's first round is too short to fill
 * any slots. Each later one is sized to fill about half, by how full the last one left them.
 */
#include "kinds/pair_match/contest.h"

#include <stdlib.h>

#include "kinds/pair_match/algorithms.h"
#include "kinds/pair_match/metric.h"

enum {
    GPU_BAND_ROWS = 1 << 16,
    CPU_BAND_ROWS = 1 << 12,
    CPU_ROUND_BYTES = 8 << 20, /* of columns, so that they are still cached when transposed */
    SPARE_SLOTS = 96,
    FEW_ROWS = 128, /* on a GPU their rounds are nearly all overhead, which more slots save */
    FEW_ROWS_SPARE_SLOTS = 4096,
    SAMPLED_BARS = 64,
    LEAST_LOAD = 4 /* an empty round says little about the next */
};

/* A row of the block: which contestant's, and which of those. */
struct contest_place {
    struct contestant *contestant;
    uint32_t row;
};

/* The start of `found`. */
struct contest_board {
    uint64_t total; /* a round's load, or the length of the list */
    struct match_contest contests[];
};

struct contest_band {
    struct match_block *block;
    struct contest_place first;
    uint32_t first_row, rows; /* in the block */
    uint64_t places, leaders; /* for ranks: all, and those of the leaders */
    uint32_t least_room;
    uint32_t growth; /* a round may be so many times all before it, if the columns are shuffled */
    struct contest_board *board;
    struct buffer *found;
};

static void step(struct contest_place *place)
{
    if (++place->row == place->contestant->rows)
        *place = (struct contest_place){place->contestant + 1};
}

static uint64_t board_bytes(uint32_t rows)
{
    return sizeof(struct contest_board) + rows * sizeof(struct match_contest);
}

/* Among the same codes a row meets itself, and is struck out afterwards. */
static struct match_contest open_contest(const struct contestant *contestant,
                                         const struct match_block *block)
{
    uint32_t wanted = MIN(contestant->wanted + block->area.same, contestant->columns);
    bool has_few = block->search->run->gpu_shape && block->area.rows <= FEW_ROWS;
    return (struct match_contest){
        .bar = ~((contestant->answer->match->most + UINT64_C(1)) << 32),
        .wanted = wanted,
        .room =
            MIN(4 * wanted + (has_few ? FEW_ROWS_SPARE_SLOTS : SPARE_SLOTS), contestant->columns),
        .end_column = contestant->columns,
    };
}

/* Takes rows from `next` on, one at least. */
static void fill_band(struct contest_band *band, struct contest_place *next, uint32_t most_rows)
{
    const struct match_search *search = band->block->search;
    uint64_t room = MIN(MIN(search->spare_bytes, search->run->info->largest_buffer), 256 * MIB);
    struct match_contest *contests = band->board->contests;
    for (; band->rows < most_rows; step(next)) {
        struct match_contest contest = open_contest(next->contestant, band->block);
        uint64_t ranks = band->places + band->leaders + 2 * contest.wanted + contest.room;
        if (band->rows > 0 && board_bytes(band->rows + 1) + ranks * sizeof(uint64_t) > room)
            break;
        contest.first = band->places;
        contests[band->rows++] = contest;
        band->places += contest.wanted + contest.room;
        band->leaders += contest.wanted;
        band->least_room = MIN(band->least_room, contest.room);
        band->growth = MIN(band->growth, MAX(contest.room / (2 * contest.wanted + 24), 3));
    }
    for (uint32_t row = 0; row < band->rows; row++)
        contests[row].first += board_bytes(band->rows) / sizeof(uint64_t);
}

/* The rows share one slope. Those with low bars let the most through, so it suits them. */
static uint32_t choose_slope(const struct contest_band *band)
{
    uint64_t bars[SAMPLED_BARS];
    uint32_t count = MIN(band->rows, SAMPLED_BARS);
    for (uint32_t row = 0; row < count; row++)
        bars[row] = band->board->contests[row].bar;
    qsort(bars, count, sizeof *bars, compare_uint64);
    return metric_slope(~bars[count / 4] >> 32);
}

/* Returns its load. */
static uint64_t run_round(struct contest_band *band, uint32_t first, uint32_t count)
{
    struct run *run = band->block->search->run;
    struct match_block round = *band->block;
    round.area = (struct area){.rows = band->rows, .columns = count};
    round.found = band->found;
    launch_ask(&round, (struct match_query){.goal = GOAL_CONTESTS,
                                            .most = metric_farthest(round.search->match),
                                            .rows = band->rows,
                                            .columns = count,
                                            .first_row = band->first_row,
                                            .first_column = first,
                                            .slope = choose_slope(band)});
    all_pairs_compare(&round);
    run_launch(run, round.search->program, "judge_round", band->rows, launch_group_size(run),
               arg_buffer(band->found), arg_u32(first + count));
    run_read(run, band->found, 0, board_bytes(MIN(band->rows, SAMPLED_BARS)), band->board);
    run_fill(run, band->found, 0, sizeof band->board->total, 0);
    run_release(run, round.query);
    return run_ok(run) ? band->board->total : 0;
}

static void run_rounds(struct contest_band *band)
{
    struct run *run = band->block->search->run;
    struct area area = band->block->area;
    struct stage stage = run->stage;
    uint64_t longest = run->gpu_shape || band->rows < SAMPLED_BARS
                           ? area.columns
                           : CPU_ROUND_BYTES / code_bytes(band->block->search->match);
    for (uint64_t seen = 0, length = band->least_room; seen < area.columns && run_ok(run);) {
        length = MIN(MIN(length, longest), area.columns - seen);
        run_enter_stage(run, stage, (double)seen / area.columns,
                        (double)(seen + length) / area.columns);
        uint64_t load = run_round(band, seen, length);
        run_enter_stage(run, run->stage, 1, 1);
        for (uint64_t again = load; run_checkpoint(run, 1) && again > WHOLE_ROOM;)
            again = run_round(band, seen, length);
        seen += length;
        length = MAX(band->growth * seen, length * (WHOLE_ROOM / 2) / MAX(load, LEAST_LOAD));
        if (area.columns - seen < length + length / 4)
            length += length / 4; /* rather than leave a scrap for a round of its own */
    }
    run->stage = stage;
}

static void deal_leaders(const struct contest_band *band, const uint64_t *list)
{
    struct area area = band->block->area;
    struct contest_place place = band->first;
    for (uint32_t row = 0; row < band->rows; row++, step(&place)) {
        const struct match_contest *contest = &band->board->contests[row];
        struct contestant *contestant = place.contestant;
        struct match_answer *answer = contestant->answer;
        contestant->is_full |= contest->leaders >= contestant->wanted;
        for (uint32_t n = 0; n < contest->leaders && run_ok(answer->run); n++) {
            uint64_t rank = ~list[contest->listed_at + n];
            struct listed_row pair = {.i = contestant->first_row + place.row,
                                      .j = area.first_column + (uint32_t)rank,
                                      .number = rank >> 32};
            if (!area.same || pair.i != pair.j)
                answer->match->output->add_pair(answer, pair);
        }
    }
}

static void collect_leaders(struct contest_band *band)
{
    struct run *run = band->block->search->run;
    struct buffer *listed = run_alloc(run, band->leaders * sizeof(uint64_t));
    launch_rows(band->block, ((struct row_launch){"list_leaders", .end = band->rows, .cost = 256}),
                arg_buffer(band->found), arg_buffer(listed));
    if (run_read(run, band->found, 0, board_bytes(band->rows), band->board)) {
        uint64_t bytes = band->board->total * sizeof(uint64_t), *list = malloc(MAX(bytes, 1));
        if (!list)
            error_memory(&run->error);
        else if (run_read(run, listed, 0, bytes, list))
            deal_leaders(band, list);
        free(list);
    }
    run_release(run, listed);
}

static void run_band(struct contest_band *band)
{
    struct run *run = band->block->search->run;
    uint64_t bytes = board_bytes(band->rows);
    band->board->total = 0;
    band->found = launch_zeros(run, bytes + band->places * sizeof(uint64_t));
    run_write(run, band->found, 0, bytes, band->board);
    run_rounds(band);
    run_enter_stage(run, run->stage, 1, 1);
    collect_leaders(band);
    run_release(run, band->found);
}

bool contest_run(struct match_block *block, struct contestant *contestants)
{
    struct run *run = block->search->run;
    struct stage stage = run->stage;
    uint32_t rows = block->area.rows;
    uint32_t most_rows = MIN(rows, run->gpu_shape ? GPU_BAND_ROWS : CPU_BAND_ROWS);
    struct contest_board *board = malloc(board_bytes(most_rows));
    if (!board)
        return error_memory(&run->error);
    struct contest_place next = {contestants};
    all_pairs_begin(block);
    for (uint32_t done = 0; done < rows && run_ok(run);) {
        struct contest_band band = {.block = block,
                                    .first = next,
                                    .first_row = done,
                                    .least_room = UINT32_MAX,
                                    .growth = UINT32_MAX,
                                    .board = board};
        fill_band(&band, &next, MIN(most_rows, rows - done));
        run_enter_stage(run, stage, (double)done / rows, (double)(done + band.rows) / rows);
        run_band(&band);
        done += band.rows;
    }
    all_pairs_end(block);
    run->stage = stage;
    free(board);
    return run_ok(run);
}

enum block_outcome contest_block(struct match_answer *answer, struct match_block *block)
{
    struct contestant all = {.answer = answer,
                             .first_row = block->area.first_row,
                             .rows = block->area.rows,
                             .wanted = answer->match->top,
                             .columns = block->area.columns};
    return contest_run(block, &all) ? BLOCK_DONE : BLOCK_FAILED;
}
