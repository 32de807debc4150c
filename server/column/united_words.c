#include "column/united_words.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define MOST_SERIES 32
#define MOST_BYTES (256 * MIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct united_words *remembered[MOST_SERIES]; /* the latest first, and then NULLs */

struct united_words *united_words_new(uint64_t code_count, struct error *error)
{
    struct united_words *words = calloc(1, sizeof *words + code_count * sizeof *words->codes);
    if (!words) {
        error_memory(error);
        return NULL;
    }
    words->holders = 1;
    words->code_count = code_count;
    return words;
}

void united_words_release(struct united_words *words)
{
    if (!words || --words->holders > 0)
        return;
    dictionary_free(&words->dictionary);
    free(words);
}

static uint64_t bytes_of(const struct united_words *words)
{
    const struct dictionary *all = &words->dictionary;
    return words->code_count * sizeof *words->codes + all->count * sizeof *all->starts +
           all->starts[all->count];
}

/* They take the place of any of the same series, and the oldest make room. */
void united_words_remember(struct united_words *words, uint64_t series, uint64_t fingerprint)
{
    struct united_words *kept[MOST_SERIES] = {words};
    size_t count = 1;
    uint64_t bytes = bytes_of(words);
    if (bytes > MOST_BYTES)
        return;
    words->series = series;
    words->fingerprint = fingerprint;
    words->holders++;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < MOST_SERIES && remembered[i]; i++) {
        bool is_other = remembered[i]->series != series;
        bytes += is_other ? bytes_of(remembered[i]) : 0;
        if (is_other && count < MOST_SERIES && bytes <= MOST_BYTES)
            kept[count++] = remembered[i];
        else
            united_words_release(remembered[i]);
    }
    memcpy(remembered, kept, sizeof remembered);
    pthread_mutex_unlock(&lock);
}

struct united_words *united_words_recall(uint64_t series, uint64_t fingerprint)
{
    struct united_words *found = NULL;
    size_t at = 0;
    pthread_mutex_lock(&lock);
    while (at + 1 < MOST_SERIES && remembered[at] && remembered[at]->series != series)
        at++;
    if (remembered[at] && remembered[at]->series == series &&
        remembered[at]->fingerprint == fingerprint) {
        found = remembered[at];
        found->holders++;
        for (; at > 0; at--)
            remembered[at] = remembered[at - 1];
        remembered[0] = found;
    }
    pthread_mutex_unlock(&lock);
    return found;
}
