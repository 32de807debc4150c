/*
 * Runs the bingo kernels in slices. A slice is some whole games, or some cards of one game. Its
 * games are cut into as many pieces as fill the device: where that is one, the device counts them
 * itself, and otherwise the host joins the pieces' outcomes.
 */
#include <string.h>

#include "engine/batch.h"
#include "engine/pace.h"
#include "kinds/bingo/bingo.h"

enum {
    GPU_GROUP_SIZE = 128,
    UNIT_GROUPS = 256, /* in a launch, at most */
    SHUFFLE_COST = 5,  /* in cards */
    SHORTEST_PIECE = 32,
    LONGEST_PIECE = 4096,
    MOST_TOTALS = BINGO_CALLS + LONGEST_PIECE + 1
};

#define MOST_SLICE_CARDS (UINT64_C(1) << 31) /* the device counts in 32 bits */

struct range {
    uint64_t first, end;
};

struct player {
    struct run *run;
    const struct bingo *bingo;
    struct bytes *tally;
    struct range games, cards; /* this part's */
    struct bingo_task task;          /* the current slice */
    struct game_outcome so_far;     /* of a game that has more slices to come */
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

static struct bingo_task make_task(const struct bingo *bingo)
{
    struct bingo_task task = {.seed = bingo->seed, .shape_count = bingo->lines ? 0 : bingo->shape_count};
    memcpy(task.shapes, bingo->shapes, sizeof bingo->shapes);
    memcpy(task.call_of, bingo->call_of, sizeof bingo->call_of);
    return task;
}

struct bingo_launch {
    struct buffer *tasks; /* which the launch releases */
    size_t count;
    bool games;
    uint64_t items;          /* of the largest task */
    size_t stride;           /* totals for each task */
    struct buffer *outcomes; /* for games in pieces, which leave the totals alone */
};

static bool play(struct run *run, const struct bingo_launch *launch, uint32_t *totals)
{
    size_t size = group_size(run), bytes = launch->count * launch->stride * sizeof *totals;
    uint64_t groups = MIN(divide_up(launch->items, size),
                          divide_up(run->info->units * UNIT_GROUPS, MAX(launch->count, 1)));
    struct program *program = run_program(run, "bingo.cl", "#define GROUP_SIZE %zu", size);
    struct buffer *counted = run_alloc(run, bytes);
    struct argument arguments[] = {arg_buffer(launch->tasks), arg_u32(groups), arg_buffer(counted),
                                   arg_u32(launch->stride), arg_buffer(launch->outcomes)};
    run_fill(run, counted, 0, bytes, 0);
    run_launch_with(run, program, launch->games ? "play_games" : "count_cards",
                    groups * launch->count, size, arguments, launch->games ? 5 : 4);
    run_read(run, counted, 0, bytes, totals);
    run_release(run, launch->tasks);
    run_release(run, counted);
    return run_ok(run);
}

static bool play_whole(struct player *player)
{
    bool games = player->bingo->has_games;
    struct bingo_launch launch = {
        .tasks = run_upload(player->run, &player->task, sizeof player->task),
        .count = 1,
        .games = games,
        .items = games ? player->task.games : player->task.cards,
        .stride = BINGO_CALLS + (games ? player->task.cards + 1 : 0),
    };
    uint32_t totals[MOST_TOTALS];
    return play(player->run, &launch, totals) &&
           tally_add_totals(player->tally, totals, launch.stride, &player->run->error);
}

static bool join_pieces(struct player *player, const uint16_t (*pieces)[2])
{
    const struct bingo_task *task = &player->task;
    for (uint64_t game = task->first_game; game < task->first_game + task->games; game++) {
        struct game_outcome outcome = player->so_far;
        for (uint32_t i = 0; i < task->pieces; i++, pieces++)
            outcome = outcome_join(outcome, (struct game_outcome){(*pieces)[0], (*pieces)[1]});
        bool ended = task->first_card + task->cards == player->cards.end;
        player->so_far = ended ? (struct game_outcome){0} : outcome;
        if (ended &&
            !tally_add_game(player->bingo, player->tally, game, outcome, &player->run->error))
            return false;
    }
    return true;
}

static bool play_pieces(struct player *player)
{
    struct run *run = player->run;
    uint64_t items = (uint64_t)player->task.games * player->task.pieces;
    uint64_t bytes = items * sizeof(uint16_t[2]);
    struct bingo_launch launch = {
.tasks = run_upload(run, &player->task, sizeof player->task), .count = 1, .games = true, .items = items, .outcomes = run_alloc(run, bytes),};
    struct bytes pieces = {0};
    bytes_reserve(&pieces, bytes);
    bool ok = run_ok(run) && bytes_check(&pieces, &run->error) && play(run, &launch, NULL) &&
              run_read(run, launch.outcomes, 0, bytes, pieces.data) &&
              join_pieces(player, (const uint16_t(*)[2])pieces.data);
    run_release(run, launch.outcomes);
    bytes_free(&pieces);
    return ok;
}

static bool play_slice(struct player *player)
{
    struct bingo_task *task = &player->task;
    if (!player->bingo->has_games)
        return play_whole(player);
    uint64_t share = 2 * (uint64_t)task->games * task->cards / device_items(player->run);
    task->pieces = divide_up(task->cards, MIN(MAX(share, SHORTEST_PIECE), LONGEST_PIECE));
    task->piece_cards = divide_up(task->cards, task->pieces);
    bool whole = task->pieces == 1 && task->cards == player->bingo->cards;
    return whole && !tally_is_by_game(player->bingo) ? play_whole(player) : play_pieces(player);
}

static bool play_slices(struct player *player)
{
    struct run *run = player->run;
    struct bingo_task *task = &player->task;
    uint64_t cards = player->cards.end - player->cards.first;
    double all_cards = (double)cards * (double)(player->games.end - player->games.first), done = 0;
    struct pace pace = pace_begin(device_items(run) * 1024, MOST_SLICE_CARDS);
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
        if (!play_slice(player) || !pace_checkpoint(run, &pace, cost, done / all_cards))
            return false;
        task->first_card += task->cards;
        if (task->first_card == player->cards.end) {
            task->first_card = player->cards.first;
            task->first_game += task->games;
        }
    }
    return true;
}

static struct range share_of(uint64_t count, uint32_t part, uint32_t parts)
{
    return (struct range){(uint64_t)((unsigned __int128)count * part / parts),
                          (uint64_t)((unsigned __int128)count * (part + 1) / parts)};
}

bool bingo_play_part(struct run *run, const struct bingo *bingo, uint32_t part, uint32_t parts,
                     struct bytes *tally)
{
    struct player player = {
        .run = run,
        .bingo = bingo,
        .tally = tally,
        .games = {0, bingo->has_games ? bingo->games : 1},
        .cards = {0, bingo->cards},
        .task = make_task(bingo),
    };
    struct range *shared =
        bingo->has_games && !tally_is_by_game(bingo) ? &player.games : &player.cards;
    *shared = share_of(shared->end, part, parts);
    return tally_begin(bingo, tally, &run->error) && play_slices(&player);
}

const uint32_t *bingo_play_batch(struct run *run, struct job **jobs, size_t count, size_t *stride)
{
    bool games = ((const struct bingo *)jobs[0]->plan)->has_games;
    *stride = BINGO_CALLS + (games ? BINGO_SMALL_GAME + 1 : 0);
    struct batch batch = batch_begin(run, count, sizeof(struct bingo_task), 1);
    struct bingo_launch launch = {.count = count, .games = games, .stride = *stride};
    for (size_t i = 0; i < count; i++) {
        const struct bingo *bingo = jobs[i]->plan;
        struct bingo_task task = make_task(bingo);
        task.games = bingo->games;
        task.cards = task.piece_cards = bingo->cards;
        task.pieces = 1;
        batch_set_header(&batch, i, &task);
        launch.items = MAX(launch.items, games ? bingo->games : bingo->cards);
    }
    launch.tasks = batch_send(&batch);
    batch_free(&batch);
    uint32_t *totals = run_host_alloc(run, count * *stride, sizeof *totals);
    return play(run, &launch, totals) ? totals : NULL;
}
