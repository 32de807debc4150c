/*
 * Bingo without a game loop: a shape is complete at the latest call of its cells, and a card at the
 * earliest of its shapes. Random cards and orders follow from their numbers and the seed, as
 * docs/kinds/bingo.md lays down for every release, so nothing is stored but counts.
 *
 * BALLS picks the file that defines play_card, and OWN_CARDS whether that deals a card or reads it
 * from the `deck`. Own cards have a result each, in `by_card`.
 *
 * A launch serves a table of tasks, with `task_groups` work-groups each. The CPU shape is the same
 * code with a GROUP_SIZE of 1.
 */

#include "bingo/chance.cl"
#include "bingo/rules.cl"
#include "lib/counts.cl"
#if BALLS == 75
#include "bingo/card.cl"
#else
#include "bingo/ticket.cl"
#endif

#define CALLS (BALLS + 1) /* counts are indexed by call */
#define LANES (GROUP_SIZE < 32 ? GROUP_SIZE : 32)
#define COMMON_WINNERS (128 - CALLS)      /* counted in local memory, */
#define LOCAL_CARDS (OWN_CARDS ? 512 : 1) /* as are the wins of the first so many cards */
#define PIECE_WORDS (OWN_CARDS ? BINGO_LONGEST_PIECE / 32 : 1)

/* Each count has a copy for every lane, so that a warp's increments never share a bank. */
static inline void publish_counts(local const uint *counts, uint length, global uint *totals)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = (uint)get_local_id(0); i < length; i += GROUP_SIZE) {
        uint sum = 0;
        for (uint lane = 0; lane < LANES; lane++)
            sum += counts[i * LANES + (lane + i) % LANES];
        if (sum)
            atomic_add(&totals[i], sum);
    }
}

static inline uint first_item(uint task_groups)
{
    return (uint)get_group_id(0) % task_groups * GROUP_SIZE + (uint)get_local_id(0);
}

static inline void count_share(struct rules rules, uint cards, uint task_groups,
                               local const uchar *call_of, local uint *counts, global uint *by_card)
{
    for (uint card = first_item(task_groups); card < cards; card += task_groups * GROUP_SIZE) {
        uint call = play_card(&rules, 0, card, call_of, 1);
        if (OWN_CARDS) {
            call = call == BINGO_NEVER ? 0 : call;
            by_card[rules.first_card + card] = call;
        }
        count_one(&counts[call * LANES]);
    }
}

/* Counts cards by the call that completes them under the task's order, or at 0 if none does. */
kernel void count_cards(global const struct bingo_task *tasks, uint task_groups,
                        global uint *totals, uint task_totals, global const uint2 *deck,
                        global uint *by_card)
{
    local uint counts[CALLS * LANES];
    local uchar call_of[CALLS];
    local uint2 deck_index[DECK_INDEX_LENGTH];
    uint index = (uint)get_group_id(0) / task_groups, lane = (uint)get_local_id(0) % LANES;
    global const struct bingo_task *task = &tasks[index];
    struct rules rules = read_rules(tasks, index, deck, deck_index);
    for (uint ball = (uint)get_local_id(0); ball <= BALLS; ball += GROUP_SIZE)
        call_of[ball] = task->call_of[ball];
    clear_counts(counts, CALLS * LANES);

    /* Told a pattern as constants, the compiler leaves the others out of that loop. */
    if (BALLS == 75 && rules.lines == 1 && rules.shape_count == 0)
        count_share(with_pattern(rules, 1, 0), task->cards, task_groups, call_of, counts + lane,
                    by_card);
    else if (BALLS == 75 && rules.lines == 0)
        count_share(with_pattern(rules, 0, rules.shape_count), task->cards, task_groups, call_of,
                    counts + lane, by_card);
    else
        count_share(rules, task->cards, task_groups, call_of, counts + lane, by_card);
    publish_counts(counts, CALLS, totals + index * task_totals);
}

/* Some of a game's cards: the earliest call that completes one, and how many it does. */
struct piece {
    uint length, winners;
    uint first_word, words; /* `won` has a bit for each own card; earlier words are stale */
};

static inline struct piece play_piece(const struct rules *rules, ulong game, uint first, uint end,
                                      local const uchar *call_of, uint won[PIECE_WORDS])
{
    struct piece piece = {.length = CALLS};
#if OWN_CARDS
    for (; first < end; first += 32) {
        uint bits = 0, before = piece.length;
        for (uint i = 0; i < min(end - first, 32U); i++) {
            uint call = play_card(rules, game, first + i, call_of, GROUP_SIZE);
            bits = call < piece.length ? 0 : bits;
            piece.length = min(piece.length, call);
            bits |= (uint)(call == piece.length) << i;
        }
        if (piece.length < before) {
            piece.first_word = piece.words;
            piece.winners = 0;
        }
        piece.winners += popcount(bits);
        won[piece.words++] = bits;
    }
#else
    for (uint card = first; card < end; card++) {
        uint call = play_card(rules, game, card, call_of, GROUP_SIZE);
        piece.winners = call < piece.length ? 1 : piece.winners + (call == piece.length);
        piece.length = min(piece.length, call);
    }
#endif
    return piece;
}

static inline uint lowest_bit(uint bits)
{
    return popcount(~bits & (bits - 1));
}

static inline void credit_game(struct piece game, const uint won[PIECE_WORDS],
                               local uint *local_wins, global uint *wins)
{
    for (uint word = game.first_word; word < game.words; word++) {
        for (uint bits = won[word]; bits; bits &= bits - 1) {
            uint card = word * 32 + lowest_bit(bits);
            if (card < LOCAL_CARDS)
                count_one(&local_wins[card]);
            else
                atomic_inc(&wins[card]);
        }
    }
}

/*
 * A work-item plays a piece of a game; its neighbours play that piece of the next games, and so
 * read the same own cards.
 *
 * With `outcomes` it notes each piece's length and winners for the host to join, and for own cards
 * leaves `lengths` and `piece_wins` to credit_pieces. Otherwise games are whole, and `totals`
 * counts them by length and then, from CALLS onward, by winners.
 */
kernel void play_games(global const struct bingo_task *tasks, uint task_groups, global uint *totals,
                       uint task_totals, global const uint2 *deck, global uint *by_card,
                       global ushort2 *outcomes, global uint *lengths, global uint *piece_wins)
{
    local uint counts[(CALLS + COMMON_WINNERS) * LANES], local_wins[LOCAL_CARDS];
    local uchar orders[(BALLS + 1) * GROUP_SIZE];
    local uint2 deck_index[DECK_INDEX_LENGTH];
    uint index = (uint)get_group_id(0) / task_groups, lane = (uint)get_local_id(0) % LANES;
    global const struct bingo_task *task = &tasks[index];
    struct rules rules = read_rules(tasks, index, deck, deck_index);
    totals += index * task_totals;
    clear_counts(counts, (CALLS + COMMON_WINNERS) * LANES);
    if (OWN_CARDS)
        clear_counts(local_wins, LOCAL_CARDS);

    /* Bytes are dealt out so that each lane keeps to its own bank. */
    local uchar *call_of = orders + lane * (GROUP_SIZE / LANES) + (uint)get_local_id(0) / LANES;
    uint games = task->games, items = games * task->pieces, won[PIECE_WORDS];
    for (uint item = first_item(task_groups); item < items; item += task_groups * GROUP_SIZE) {
        uint game = item % games, first = item / games * task->piece_cards;
        uint end = min(first + task->piece_cards, task->cards);
        shuffle(task->first_game + game, rules.seed, call_of, GROUP_SIZE);
        struct piece piece = play_piece(&rules, task->first_game + game, first, end, call_of, won);
        if (outcomes) {
            outcomes[item] = (ushort2)((ushort)piece.length, (ushort)piece.winners);
            if (OWN_CARDS)
                atomic_min(&lengths[game], piece.length);
            for (uint word = 0; word < piece.words; word++)
                piece_wins[word * items + item] = word < piece.first_word ? 0 : won[word];
            continue;
        }
        count_one(&counts[piece.length * LANES + lane]);
        if (piece.winners < COMMON_WINNERS)
            count_one(&counts[(CALLS + piece.winners) * LANES + lane]);
        else
            atomic_inc(&totals[CALLS + piece.winners]);
        if (OWN_CARDS)
            credit_game(piece, won, local_wins, by_card + rules.first_card);
    }

    publish_counts(counts, CALLS + COMMON_WINNERS, totals);
    for (uint card = (uint)get_local_id(0); OWN_CARDS && card < LOCAL_CARDS; card += GROUP_SIZE) {
        if (local_wins[card])
            atomic_add(&by_card[rules.first_card + card], local_wins[card]);
    }
}

/* Once every piece has been played, those that ended their games give their winners a win each. */
kernel void credit_pieces(global const struct bingo_task *task, global const ushort2 *outcomes,
                          global const uint *lengths, global const uint *piece_wins,
                          global uint *wins)
{
    uint games = task->games, items = games * task->pieces;
    for (uint item = (uint)get_global_id(0); item < items; item += (uint)get_global_size(0)) {
        if (outcomes[item].x != lengths[item % games])
            continue;
        uint first = item / games * task->piece_cards;
        uint end = min(first + task->piece_cards, task->cards);
        for (uint word = 0; first + word * 32 < end; word++) {
            for (uint bits = piece_wins[word * items + item]; bits; bits &= bits - 1)
                atomic_inc(&wins[first + word * 32 + lowest_bit(bits)]);
        }
    }
}
