/*
 * Runs the bingo kernels in slices. A slice is some whole games, or some cards of one game. Its
 * games are cut into as many pieces as fill the device: where that is one, the device counts them
 * itself, and otherwise the host joins the pieces' outcomes.
 */
#include <string.h>

#include "engine/batch.h"
#include "engine/pace.h"
#include "engine/slicer.h"
#include "kinds/bingo/bingo.h"

enum {
    GPU_GROUP_SIZE = 128,
    UNIT_GROUPS = 256, /* in a launch, at most */
    SHUFFLE_COST = 5,  /* in cards */
    SHORTEST_PIECE = 32,
    MOST_TOTALS = BINGO_MOST_CALLS + BINGO_LONGEST_PIECE + 1
};

#define MOST_SLICE_CARDS (UINT64_C(1) << 31) /* the device counts in 32 bits */

struct portion {
    uint64_t first, end;
};

/* What all the launches of a job or of a batch share. */
struct hall {
    struct run *run;
    const struct bingo *bingo; /* in a batch, the first job's */
    struct program *program;
    struct buffer *deck, *by_card;
};

struct player {
    struct hall hall;
    struct bytes *tally;
    struct portion games, cards; /* this part's */
    struct bingo_task task;      /* the current slice */
    struct game_outcome so_far;  /* of a game that has more slices to come */
    uint32_t *by_card;           /* room for a copy of the device's */
    uint64_t uncollected;        /* games that the device's holds the wins of */
};

struct bingo_launch {
    struct buffer *tasks;
    size_t count;
    uint64_t items; /* of the largest task */
    size_t stride;  /* totals for each task */
    /* For games in pieces, which leave the totals alone. */
    struct buffer *outcomes, *lengths, *piece_wins;
};

static size_t group_size(const struct run *run)
{
    return run->gpu_shape ? GPU_GROUP_SIZE : 1;
}

/* About as many work-items as keep the device busy. */
static uint64_t device_items(const struct run *run)
{
    return run->info->units * (run->info->is_gpu ? 1024 : 8);
}

static uint64_t count_groups(const struct run *run, const struct bingo_launch *launch)
{
    return MIN(divide_up(launch->items, group_size(run)),
               divide_up(run->info->units * UNIT_GROUPS, MAX(launch->count, 1)));
}

/* `deck` has `cards` own cards, if the game has any. */
static struct hall open_hall(struct run *run, const struct bingo *bingo, const void *deck,
                             uint64_t cards)
{
    struct hall hall = {.run = run, .bingo = bingo};
    hall.program = run_program(run, "bingo.cl",
                               "#define GROUP_SIZE %zu\n#define BALLS %u\n#define OWN_CARDS %d",
                               group_size(run), bingo->balls, bingo->has_own_cards);
    if (bingo->has_own_cards) {
        hall.deck = run_upload(run, deck, cards * BINGO_CARD_BYTES(bingo->balls));
        hall.by_card = run_alloc(run, cards * sizeof(uint32_t));
        run_fill(run, hall.by_card, 0, cards * sizeof(uint32_t), 0);
    } else if (bingo->balls == 90) {
        hall.deck = run_upload(run, ticket_tables(), sizeof(struct ticket_tables));
    }
    return hall;
}

static struct batch begin_tasks(struct run *run, size_t count)
{
    return batch_begin(run, count, sizeof(struct bingo_task), sizeof(uint32_t));
}

/* Completes a task, whose cards and games are set, with the rules of its job. */
static void add_task(struct batch *tasks, size_t index, struct bingo_task task,
                     const struct bingo *bingo)
{
    const struct bingo_pattern *pattern = &bingo->pattern;
    task.seed = bingo->seed;
    task.lines = pattern->lines;
    task.first_shape = batch_next_row(tasks);
    task.shape_count = pattern->shape_count;
    memcpy(task.call_of, bingo->call_of, sizeof bingo->call_of);
    batch_set_header(tasks, index, &task);
    uint32_t *shapes = batch_add_rows(tasks, pattern->shape_count);
    if (shapes)
        memcpy(shapes, pattern->shapes, pattern->shape_count * sizeof *shapes);
}

static struct buffer *send_task(const struct player *player)
{
    struct batch tasks = begin_tasks(player->hall.run, 1);
    add_task(&tasks, 0, player->task, player->hall.bingo);
    struct buffer *buffer = batch_send(&tasks);
    batch_free(&tasks);
    return buffer;
}

static bool play(const struct hall *hall, const struct bingo_launch *launch, uint32_t *totals)
{
    struct run *run = hall->run;
    bool games = hall->bingo->has_games;
    size_t bytes = launch->count * launch->stride * sizeof *totals;
    uint64_t groups = count_groups(run, launch);
    struct buffer *counted = run_alloc(run, bytes);
    struct argument arguments[] = {
        arg_buffer(launch->tasks),
        arg_u32(groups),
        arg_buffer(counted),
        arg_u32(launch->stride),
        arg_buffer(hall->deck),
        arg_buffer(hall->by_card),
        arg_buffer(launch->outcomes),
        arg_buffer(launch->lengths),
        arg_buffer(launch->piece_wins),
    };
    run_fill(run, counted, 0, bytes, 0);
    run_launch_with(run, hall->program, games ? "play_games" : "count_cards",
                    groups * launch->count, group_size(run), arguments, games ? 9 : 6);
    run_read(run, counted, 0, bytes, totals);
    run_release(run, counted);
    return run_ok(run);
}

static bool play_whole(struct player *player)
{
    struct run *run = player->hall.run;
    const struct bingo *bingo = player->hall.bingo;
    struct bingo_launch launch = {
        .tasks = send_task(player),
        .count = 1,
        .items = bingo->has_games ? player->task.games : player->task.cards,
        .stride = bingo_calls(bingo) + (bingo->has_games ? player->task.cards + 1 : 0),
    };
    uint32_t totals[MOST_TOTALS];
    if (play(&player->hall, &launch, totals))
        tally_add_totals(bingo, player->tally, totals, launch.stride, &run->error);
    run_release(run, launch.tasks);
    return run_ok(run);
}

/* The kernel lists the first piece of every game, then the second, and so on. */
static bool join_pieces(struct player *player, const uint16_t (*pieces)[2])
{
    const struct bingo_task *task = &player->task;
    bool ended = task->first_card + task->cards == player->cards.end;
    for (uint32_t game = 0; game < task->games; game++) {
        struct game_outcome outcome = player->so_far;
        for (size_t i = game; i < (size_t)task->games * task->pieces; i += task->games)
            outcome = outcome_join(outcome, (struct game_outcome){pieces[i][0], pieces[i][1]});
        player->so_far = ended ? (struct game_outcome){0} : outcome;
        if (ended && !tally_add_game(player->hall.bingo, player->tally, task->first_game + game,
                                     outcome, &player->hall.run->error))
            return false;
    }
    return true;
}

static void play_own_pieces(struct player *player, struct bingo_launch *launch)
{
    const struct hall *hall = &player->hall;
    struct run *run = hall->run;
    uint64_t words = launch->items * divide_up(player->task.piece_cards, 32);
    launch->piece_wins = run_alloc(run, words * sizeof(uint32_t));
    launch->lengths = run_alloc(run, player->task.games * sizeof(uint32_t));
    run_fill(run, launch->lengths, 0, player->task.games * sizeof(uint32_t), 0xFF);
    play(hall, launch, NULL);
    run_launch(run, hall->program, "credit_pieces", count_groups(run, launch), group_size(run),
               arg_buffer(launch->tasks), arg_buffer(launch->outcomes), arg_buffer(launch->lengths),
               arg_buffer(launch->piece_wins), arg_buffer(hall->by_card));
    run_release(run, launch->piece_wins);
    run_release(run, launch->lengths);
}

static bool play_pieces(struct player *player)
{
    struct run *run = player->hall.run;
    uint64_t items = (uint64_t)player->task.games * player->task.pieces;
    uint64_t bytes = items * sizeof(uint16_t[2]);
    struct bingo_launch launch = {
        .tasks = send_task(player),
        .count = 1,
        .items = items,
        .outcomes = run_alloc(run, bytes),
    };
    if (player->hall.bingo->has_own_cards)
        play_own_pieces(player, &launch);
    else
        play(&player->hall, &launch, NULL);

    struct bytes pieces = {0};
    bytes_reserve(&pieces, bytes);
    if (run_ok(run) && bytes_check(&pieces, &run->error) &&
        run_read(run, launch.outcomes, 0, bytes, pieces.data))
        join_pieces(player, (const uint16_t(*)[2])pieces.data);
    run_release(run, launch.tasks);
    run_release(run, launch.outcomes);
    bytes_free(&pieces);
    return run_ok(run);
}

static bool play_slice(struct player *player)
{
    const struct bingo *bingo = player->hall.bingo;
    struct bingo_task *task = &player->task;
    if (!bingo->has_games)
        return play_whole(player);
    uint64_t share = 2 * (uint64_t)task->games * task->cards / device_items(player->hall.run);
    task->pieces = divide_up(task->cards, MIN(MAX(share, SHORTEST_PIECE), BINGO_LONGEST_PIECE));
    task->piece_cards = divide_up(task->cards, task->pieces);
    bool whole = task->pieces == 1 && task->cards == bingo->cards;
    return whole && !tally_is_by_game(bingo) ? play_whole(player) : play_pieces(player);
}

/* Moves each own card's result so far from the device to the tally. */
static bool collect_by_card(struct player *player)
{
    const struct hall *hall = &player->hall;
    uint64_t bytes = hall->bingo->cards * sizeof *player->by_card;
    if (run_read(hall->run, hall->by_card, 0, bytes, player->by_card))
        tally_add_by_card(hall->bingo, player->tally, player->by_card);
    player->uncollected = 0;
    return run_fill(hall->run, hall->by_card, 0, bytes, 0);
}

/* Wins are collected long before 32 bits overflow, and seldom enough to cost nothing. */
static bool note_wins(struct player *player)
{
    const struct bingo *bingo = player->hall.bingo;
    player->uncollected += player->task.games;
    if (!bingo->has_own_cards || !bingo->has_games || player->uncollected < bingo->cards)
        return true;
    return collect_by_card(player);
}

static struct pace begin_pace(const struct hall *hall)
{
    const struct bingo *bingo = hall->bingo;
    uint64_t least = device_items(hall->run) * 1024;
    if (!bingo->has_own_cards || !bingo->has_games)
        return pace_begin(least, MOST_SLICE_CARDS);
    /*
     * A slice has whole games, since only those have winners. A card in a piece needs under a byte.
     */
    uint64_t fitting =
        slicer_rows_that_fit(hall->run, (struct footprint){.row_bytes = 1, .widest = 1});
    return pace_begin(MAX(least, bingo->cards), MAX(MIN(fitting, MOST_SLICE_CARDS), bingo->cards));
}

static bool play_slices(struct player *player)
{
    struct run *run = player->hall.run;
    struct bingo_task *task = &player->task;
    uint64_t cards = player->cards.end - player->cards.first;
    double all_cards = (double)cards * (double)(player->games.end - player->games.first), done = 0;
    struct pace pace = begin_pace(&player->hall);
    task->first_game = player->games.first;
    task->first_card = player->cards.first;
    while (cards > 0 && task->first_game < player->games.end) {
        uint64_t games = task->first_card == player->cards.first
                             ? MAX(pace.step / (cards + SHUFFLE_COST), 1)
                             : 1;
        task->games = MIN(games, player->games.end - task->first_game);
        task->cards = MIN(pace.step, player->cards.end - task->first_card);
        done += (double)task->games * task->cards;
        uint64_t cost = (uint64_t)task->games * (task->cards + SHUFFLE_COST);
        if (!play_slice(player) || !note_wins(player) ||
            !pace_checkpoint(run, &pace, cost, done / all_cards))
            return false;
        task->first_card += task->cards;
        if (task->first_card == player->cards.end) {
            task->first_card = player->cards.first;
            task->first_game += task->games;
        }
    }
    return true;
}

static struct portion share_of(uint64_t count, uint32_t part, uint32_t parts)
{
    return (struct portion){(uint64_t)((unsigned __int128)count * part / parts),
                            (uint64_t)((unsigned __int128)count * (part + 1) / parts)};
}

bool bingo_play_part(struct run *run, const struct bingo *bingo, uint32_t part, uint32_t parts,
                     struct bytes *tally)
{
    struct player player = {
        .tally = tally,
        .games = {0, bingo->has_games ? bingo->games : 1},
        .cards = {0, bingo->cards},
    };
    struct portion *shared =
        bingo->has_games && !tally_is_by_game(bingo) ? &player.games : &player.cards;
    *shared = share_of(shared->end, part, parts);
    if (bingo->has_own_cards)
        player.by_card = run_host_alloc(run, bingo->cards, sizeof *player.by_card);
    player.hall = open_hall(run, bingo, bingo->deck, bingo->cards);
    if (!run_ok(run) || !tally_begin(bingo, tally, &run->error) || !play_slices(&player))
        return false;
    return !bingo->has_own_cards || collect_by_card(&player);
}

/* Gives each job a task, and lays the jobs' own cards end to end in `deck`. */
static struct bingo_launch pack_jobs(struct job **jobs, size_t count, struct batch *deck)
{
    const struct bingo *first = jobs[0]->plan;
    struct batch tasks = begin_tasks(deck->run, count);
    struct bingo_launch launch = {
        .count = count,
        .stride = bingo_calls(first) + (first->has_games ? BINGO_SMALL_GAME + 1 : 0),
    };
    for (size_t i = 0; i < count; i++) {
        const struct bingo *bingo = jobs[i]->plan;
        struct bingo_task task = {
            .first_card = batch_next_row(deck),
            .games = bingo->games,
            .cards = bingo->cards,
            .piece_cards = bingo->cards,
            .pieces = 1,
        };
        add_task(&tasks, i, task, bingo);
        launch.items = MAX(launch.items, bingo->has_games ? bingo->games : bingo->cards);
        void *cards = bingo->has_own_cards ? batch_add_rows(deck, bingo->cards) : NULL;
        if (cards)
            memcpy(cards, bingo->deck, bingo->cards * deck->row_bytes);
    }
    launch.tasks = batch_send(&tasks);
    batch_free(&tasks);
    return launch;
}

bool bingo_play_batch(struct run *run, struct job **jobs, size_t count, struct bytes *tallies)
{
    const struct bingo *first = jobs[0]->plan;
    struct batch deck = batch_begin(run, count, 0, BINGO_CARD_BYTES(first->balls));
    struct bingo_launch launch = pack_jobs(jobs, count, &deck);
    uint32_t own_cards = batch_next_row(&deck);
    struct hall hall = open_hall(run, first, deck.image.data, own_cards);
    batch_free(&deck);
    uint32_t *totals = run_host_alloc(run, count * launch.stride, sizeof *totals);
    play(&hall, &launch, totals);
    const uint32_t *by_card =
        own_cards > 0 ? batch_fetch(run, hall.by_card, own_cards * sizeof *by_card) : NULL;

    for (size_t i = 0; i < count && run_ok(run); i++, totals += launch.stride) {
        const struct bingo *bingo = jobs[i]->plan;
        if (tally_add_totals(bingo, &tallies[i], totals, launch.stride, &run->error) && by_card) {
            tally_add_by_card(bingo, &tallies[i], by_card);
            by_card += bingo->cards;
        }
    }
    return run_ok(run);
}
