#include "column/dictionary.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

int dictionary_compare(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t shared = MIN(a_length, b_length);
    int order = shared > 0 ? memcmp(a, b, shared) : 0;
    return order != 0 ? order : (a_length > b_length) - (a_length < b_length);
}

static int compare_entry(const struct dictionary *dictionary, uint32_t code, const char *word,
                         size_t length)
{
    size_t entry_length;
    const char *entry = dictionary_word(dictionary, code, &entry_length);
    return dictionary_compare(entry, entry_length, word, length);
}

bool dictionary_find(const struct dictionary *dictionary, const char *word, size_t length,
                     uint32_t *code)
{
    for (uint32_t low = 0, high = dictionary->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        int order = compare_entry(dictionary, middle, word, length);
        if (order == 0) {
            *code = middle;
            return true;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static uint64_t text_bytes(const struct dictionary *dictionary)
{
    return dictionary->count > 0 ? dictionary->starts[dictionary->count] : 0;
}

bool dictionary_merge(const struct dictionary *a, const struct dictionary *b,
                      struct dictionary *merged, uint32_t *a_codes, uint32_t *b_codes,
                      struct error *error)
{
    uint64_t most = (uint64_t)a->count + b->count;
    if (most >= UINT32_MAX)
        return error_set(error, ERROR_TOO_LARGE, "the two arrays have too many distinct texts");
    uint64_t *starts = malloc((most + 1) * sizeof *starts + text_bytes(a) + text_bytes(b));
    if (!starts)
        return error_memory(error);
    char *text = (char *)(starts + most + 1);
    uint32_t count = 0;
    starts[0] = 0;
    for (uint32_t i = 0, j = 0; i < a->count || j < b->count; count++) {
        size_t length = 0;
        const char *word = j < b->count ? dictionary_word(b, j, &length) : text;
        int order = i == a->count ? 1 : j == b->count ? -1 : compare_entry(a, i, word, length);
        if (order <= 0) {
            word = dictionary_word(a, i, &length);
            a_codes[i++] = count;
        }
        if (order >= 0)
            b_codes[j++] = count;
        memcpy(text + starts[count], word, length);
        starts[count + 1] = starts[count] + length;
    }
    *merged = (struct dictionary){count, starts, text};
    return true;
}

bool dictionary_select(const struct dictionary *all, uint32_t *codes, struct dictionary *selected,
                       struct error *error)
{
    uint64_t count = 0, bytes = 0;
    for (uint32_t code = 0; code < all->count; code++) {
        count += codes[code] != 0;
        bytes += codes[code] ? all->starts[code + 1] - all->starts[code] : 0;
    }
    uint64_t *starts = malloc((count + 1) * sizeof *starts + bytes);
    if (!starts)
        return error_memory(error);

    char *text = (char *)(starts + count + 1);
    starts[0] = 0;
    for (uint32_t code = 0, next = 0; code < all->count; code++) {
        if (!codes[code])
            continue;
        size_t length;
        const char *word = dictionary_word(all, code, &length);
        memcpy(text + starts[next], word, length);
        starts[next + 1] = starts[next] + length;
        codes[code] = next++;
    }
    *selected = (struct dictionary){(uint32_t)count, starts, text};
    return true;
}

void dictionary_free(struct dictionary *merged)
{
    free((void *)merged->starts);
    *merged = (struct dictionary){0};
}

struct spelling dictionary_spelling(const struct dictionary *dictionary, const uint32_t *codes,
                                    uint32_t count)
{
    struct spelling spelling = {.shortest = count > 0 ? UINT64_MAX : 0};
    bool seen[UINT8_MAX + 1] = {0};
    for (uint32_t i = 0; i < count; i++) {
        size_t length;
        const char *word = dictionary_word(dictionary, codes ? codes[i] : i, &length);
        spelling.shortest = MIN(spelling.shortest, length);
        spelling.longest = MAX(spelling.longest, length);
        for (size_t at = 0; at < length; at++)
            seen[(uint8_t)word[at]] = true;
    }
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
        unsigned character = MIN(byte, INT8_MAX);
        spelling.alphabet[character / 64] |= (uint64_t)seen[byte] << character % 64;
    }
    return spelling;
}

bool spelling_has_only(const struct spelling *spelling, const char *characters)
{
    uint64_t others[2] = {spelling->alphabet[0], spelling->alphabet[1]};
    for (; *characters; characters++)
        others[*characters / 64] &= ~(UINT64_C(1) << *characters % 64);
    return !others[0] && !others[1];
}
