/* An open-addressing hash table over words that lie end to end, and a radix sort of them. */
#include "column/word_set.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/util.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_WORDS = INT32_MAX,
    WORD_OVERHEAD_BYTES = 32, /* its start, and its slots or later its place in the sort */
    SHORT_BYTES = 16,
    FEW_SLOTS = 1 << 16,
    KEY_BYTES = 7,
    FEW_WORDS = 48,
    MANY_WORDS = 1 << 18,
    HASHED_WORDS = 32, /* at a time, so that their slots are fetched together */
};

struct word_slot {
    uint32_t hash;
    uint32_t number; /* plus 1; 0 in a free slot */
};

struct dictionary word_set_words(const struct word_set *set)
{
    return (struct dictionary){
        .count = set->count, .starts = (const void *)set->starts.data, .text = set->text.data};
}

/* Most words are short. Two numbers then hold all of one's bytes, some of them twice. */
struct word_ends {
    uint64_t front, back;
};

static inline uint64_t load_four(const char *at)
{
    uint32_t four;
    memcpy(&four, at, sizeof four);
    return four;
}

/* Has one way for all lengths from 4 to SHORT_BYTES, as a branch on those would be a guess. */
static inline struct word_ends load_ends(const char *word, size_t length)
{
    if (length >= 4) {
        const char *last = word + length - 4;
        size_t inward = length / 8 * 4;
        return (struct word_ends){.front = load_four(word) << 32 | load_four(word + inward),
                                  .back = load_four(last) << 32 | load_four(last - inward)};
    }
    if (length == 0)
        return (struct word_ends){0};
    const unsigned char *bytes = (const unsigned char *)word;
    return (struct word_ends){.front = bytes[0] << 8 | bytes[length / 2],
                              .back = bytes[length - 1]};
}

static inline uint64_t mix(uint64_t a, uint64_t b)
{
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint32_t hash_word(const struct word_set *set, const char *word, size_t length)
{
    if (length > SHORT_BYTES)
        return (uint32_t)XXH3_64bits_withSeed(word, length, set->seeds[0]);
    struct word_ends ends = load_ends(word, length);
    uint64_t mixed = mix(ends.front ^ set->seeds[0], ends.back ^ set->seeds[1]);
    return (uint32_t)mix(mixed + length, UINT64_C(0x9E3779B97F4A7C15));
}

static inline bool are_equal(const char *a, const char *b, size_t length)
{
    if (length > SHORT_BYTES)
        return memcmp(a, b, length) == 0;
    struct word_ends of_a = load_ends(a, length), of_b = load_ends(b, length);
    return ((of_a.front ^ of_b.front) | (of_a.back ^ of_b.back)) == 0;
}

/* A large table is kept fuller, since its slots can outweigh the words. */
static size_t count_room(const struct word_set *set)
{
    size_t slot_count = set->slot_count;
    if (set->is_sparse && slot_count <= FEW_SLOTS)
        return slot_count / 8;
    return slot_count < MANY_WORDS ? slot_count / 2 : slot_count / 4 * 3;
}

/* Hashes some words, from the `first`, and starts to fetch their slots. */
static void hash_words(const struct word_set *set, const struct dictionary *words, uint32_t first,
                       uint32_t count, uint32_t *hashes)
{
    for (uint32_t i = 0; i < count; i++) {
        size_t length;
        const char *word = dictionary_word(words, first + i, &length);
        hashes[i] = hash_word(set, word, length);
        __builtin_prefetch(&set->slots[hashes[i] & (set->slot_count - 1)]);
    }
}

/* Hashes the words again, so that the old table need not be held beside the new one. */
static bool grow(struct word_set *set, struct error *error)
{
    if (set->slot_count == 0) {
        bytes_append(&set->starts, &(uint64_t){0}, sizeof(uint64_t));
        if (!bytes_check(&set->starts, error))
            return false;
        /* Unknown to users, so that no file can be made to collide. */
        const void *secret = (const void *)getauxval(AT_RANDOM); // NOLINT(*-int-to-ptr)
        for (size_t i = 0; i < COUNT_OF(set->seeds); i++)
            set->seeds[i] = XXH3_64bits_withSeed(secret, 16, i);
    }
    size_t slot_count = MAX(2 * set->slot_count, 64), mask = slot_count - 1;
    struct word_slot *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return error_memory(error);
    free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    set->room = count_room(set);

    struct dictionary words = word_set_words(set);
    for (uint32_t first = 0; first < set->count; first += HASHED_WORDS) {
        uint32_t hashes[HASHED_WORDS], count = MIN(set->count - first, HASHED_WORDS);
        hash_words(set, &words, first, count, hashes);
        for (uint32_t i = 0; i < count; i++) {
            size_t at = hashes[i] & mask;
            while (slots[at].number != 0)
                at = (at + 1) & mask;
            slots[at] = (struct word_slot){.hash = hashes[i], .number = first + i + 1};
        }
    }
    return true;
}

static bool append_word(struct word_set *set, const char *word, size_t length, struct error *error)
{
    if (set->count == MAX_WORDS)
        return error_set(error, ERROR_TOO_LARGE, "a text array holds at most %d distinct texts",
                         MAX_WORDS);
    struct bytes *text = &set->text, *starts = &set->starts;
    if (text->length + length >= text->capacity && !bytes_reserve(text, length))
        return error_memory(error);
    uint64_t end = text->length + length;
    if (starts->length + sizeof end >= starts->capacity && !bytes_reserve(starts, sizeof end))
        return error_memory(error);
    if (length > 0)
        memcpy(text->data + text->length, word, length);
    text->length = end;
    memcpy(starts->data + starts->length, &end, sizeof end);
    starts->length += sizeof end;
    return true;
}

/* The word's slot, or the free one that it would take. */
static inline __attribute__((always_inline)) struct word_slot *
find_slot(const struct word_set *set, const char *word, size_t length, uint32_t hash)
{
    struct dictionary words = word_set_words(set);
    size_t mask = set->slot_count - 1, at = hash & mask;
    for (; set->slots[at].number != 0; at = (at + 1) & mask) {
        if (set->slots[at].hash != hash)
            continue;
        size_t known_length;
        const char *known = dictionary_word(&words, set->slots[at].number - 1, &known_length);
        if (known_length == length && are_equal(known, word, length))
            break;
    }
    return &set->slots[at];
}

/* There is room for one more. */
static inline __attribute__((always_inline)) bool add_hashed(struct word_set *set, const char *word,
                                                             size_t length, uint32_t hash,
                                                             uint32_t *number, struct error *error)
{
    struct word_slot *slot = find_slot(set, word, length, hash);
    if (slot->number == 0) {
        if (!append_word(set, word, length, error))
            return false;
        *slot = (struct word_slot){.hash = hash, .number = ++set->count};
    }
    *number = slot->number - 1;
    return true;
}

bool word_set_add(struct word_set *set, const char *word, size_t length, uint32_t *number,
                  struct error *error)
{
    if (set->count >= set->room && !grow(set, error))
        return false;
    return add_hashed(set, word, length, hash_word(set, word, length), number, error);
}

/*
 * A look-up is three loads, each waiting on the last, so each is begun for many words at once.
 * Unless it is inlined, gcc takes this for a function that does nothing, and drops the call.
 */
static inline __attribute__((always_inline)) void
prefetch_known(const struct word_set *set, const uint32_t *hashes, uint32_t count)
{
    struct dictionary words = word_set_words(set);
    uint32_t numbers[HASHED_WORDS];
    for (uint32_t i = 0; i < count; i++) {
        struct word_slot slot = set->slots[hashes[i] & (set->slot_count - 1)];
        numbers[i] = (slot.number - (slot.number > 0)) * (slot.hash == hashes[i]);
        __builtin_prefetch(&words.starts[numbers[i]]);
    }
    for (uint32_t i = 0; i < count; i++)
        __builtin_prefetch(words.text + words.starts[numbers[i]]);
}

bool word_set_add_all(struct word_set *set, const struct dictionary *words, uint32_t *numbers,
                      struct error *error)
{
    for (uint32_t first = 0; first < words->count; first += HASHED_WORDS) {
        uint32_t hashes[HASHED_WORDS], count = MIN(words->count - first, HASHED_WORDS);
        while (set->count + count > set->room) {
            if (!grow(set, error))
                return false;
        }
        hash_words(set, words, first, count, hashes);
        if (set->count > 0)
            prefetch_known(set, hashes, count);
        for (uint32_t i = 0; i < count; i++) {
            size_t length;
            const char *word = dictionary_word(words, first + i, &length);
            if (!add_hashed(set, word, length, hashes[i], &numbers[first + i], error))
                return false;
        }
    }
    return true;
}

void word_set_find_all(const struct word_set *set, const struct dictionary *words,
                       uint32_t *numbers)
{
    for (uint32_t first = 0; first < words->count; first += HASHED_WORDS) {
        uint32_t hashes[HASHED_WORDS], count = MIN(words->count - first, HASHED_WORDS);
        hash_words(set, words, first, count, hashes);
        prefetch_known(set, hashes, count);
        for (uint32_t i = 0; i < count; i++) {
            size_t length;
            const char *word = dictionary_word(words, first + i, &length);
            numbers[first + i] = find_slot(set, word, length, hashes[i])->number - 1;
        }
    }
}

void word_set_clear(struct word_set *set)
{
    if (set->count == 0)
        return;
    memset(set->slots, 0, set->slot_count * sizeof *set->slots);
    set->count = 0;
    set->text.length = 0;
    set->starts.length = sizeof(uint64_t);
}

struct word_entry {
    uint64_t key;
    uint32_t number;
};

/* KEY_BYTES of a word from `depth` on, and then how many it has there, 8 standing for more. */
static uint64_t key_at(const struct dictionary *words, uint32_t number, size_t depth)
{
    size_t length;
    const char *word = dictionary_word(words, number, &length);
    uint64_t key = 0;
    memcpy(&key, word + depth, MIN(length - depth, KEY_BYTES));
    return __builtin_bswap64(key) | MIN(length - depth, KEY_BYTES + 1);
}

static void sort_few_keys(struct word_entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct word_entry moved = entries[i];
        size_t at = i;
        for (; at > 0 && entries[at - 1].key > moved.key; at--)
            entries[at] = entries[at - 1];
        entries[at] = moved;
    }
}

/*
 * Both move each entry to its digit's next place, and so leave in `places` where each digit ends.
 */
static void deal_through(struct word_entry *entries, struct word_entry *spare, size_t count,
                         unsigned shift, uint32_t *places)
{
    for (size_t i = 0; i < count; i++)
        spare[places[entries[i].key >> shift & 255]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);
}

static void deal_in_place(struct word_entry *entries, unsigned shift, uint32_t *places)
{
    uint32_t ends[256];
    memcpy(ends, places + 1, sizeof ends);
    for (size_t digit = 0; digit < 256; digit++) {
        while (places[digit] < ends[digit]) {
            for (size_t at = places[digit]; at < ends[digit]; at++) {
                struct word_entry entry = entries[at];
                uint32_t place = places[entry.key >> shift & 255]++;
                entries[at] = entries[place];
                entries[place] = entry;
            }
        }
    }
}

/* Deals the entries out by the highest eight bits in which their keys differ, and so on down. */
static void sort_keys(struct word_entry *entries, struct word_entry *spare, size_t count)
{
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= entries[i].key ^ entries[0].key;
    if (count <= FEW_WORDS || differing == 0) {
        sort_few_keys(entries, count);
        return;
    }
    unsigned shift = MAX(bit_length(differing), 8) - 8;
    uint32_t places[256 + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[(entries[i].key >> shift & 255) + 1]++;
    for (size_t digit = 1; digit < 256; digit++)
        places[digit] += places[digit - 1];
    if (count > MANY_WORDS)
        deal_in_place(entries, shift, places);
    else
        deal_through(entries, spare, count, shift, places);
    for (size_t digit = 0, start = 0; digit < 256; start = places[digit++])
        sort_keys(entries + start, spare, places[digit] - start);
}

/* Sorts words that agree up to `depth`. It loops on the longest run of ties, to bound the stack. */
static void sort_words(const struct dictionary *words, struct word_entry *entries,
                       struct word_entry *spare, size_t count, size_t depth)
{
    for (; count > 1; depth += KEY_BYTES) {
        for (size_t i = 0; i < count; i++)
            entries[i].key = key_at(words, entries[i].number, depth);
        sort_keys(entries, spare, count);
        size_t longest = 0, longest_count = 0;
        for (size_t start = 0, end = 0; start < count; start = end) {
            while (end < count && entries[end].key == entries[start].key)
                end++;
            if (end - start <= longest_count) {
                sort_words(words, entries + start, spare, end - start, depth + KEY_BYTES);
            } else {
                sort_words(words, entries + longest, spare, longest_count, depth + KEY_BYTES);
                longest = start;
                longest_count = end - start;
            }
        }
        entries += longest;
        count = longest_count;
    }
}

uint64_t word_set_bytes(const struct word_set *set)
{
    return set->text.length + (uint64_t)set->count * WORD_OVERHEAD_BYTES;
}

bool word_set_sort(struct word_set *set, uint32_t *numbers, struct error *error)
{
    free(set->slots);
    set->slots = NULL;
    struct word_entry *entries =
        calloc((size_t)set->count + MIN(set->count, MANY_WORDS) + 1, sizeof *entries);
    if (!entries)
        return error_memory(error);
    struct dictionary words = word_set_words(set);
    for (uint32_t i = 0; i < set->count; i++)
        entries[i].number = i;
    sort_words(&words, entries, entries + set->count, set->count, 0);
    for (uint32_t i = 0; i < set->count; i++)
        numbers[i] = entries[i].number;
    free(entries);
    return true;
}

void word_set_free(struct word_set *set)
{
    bytes_free(&set->starts);
    bytes_free(&set->text);
    free(set->slots);
    *set = (struct word_set){0};
}
