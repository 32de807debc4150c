/* The dictionary of a series of text: the union of the words in its rows. */
#include <stdlib.h>
#include <string.h>

#include "column/hash.h"
#include "column/segment.h"
#include "column/widening.h"

/*
 * A segment of another type may stand in a series of text, if all its rows are missing, or blank.
 */
static uint32_t words_in(const struct segment *segment)
{
    return column_is_blank(&segment->column->info) ? 1 : segment->column->info.words;
}

/* Sets `in_use` for each word in a segment's first rows: by its own code, or by the series'. */
static bool mark_words(const struct segment *segment, uint64_t rows, const uint32_t *codes,
                       uint32_t *in_use, struct error *error)
{
    const struct column *column = segment->column;
    if (rows == column->info.rows || column_has_no_values(&column->info)) {
        for (uint32_t code = 0; code < words_in(segment); code++)
            in_use[codes ? codes[code] : code] = true;
        return true;
    }
    const uint32_t *own = column_rows(column, 0, rows, error);
    const uint8_t *validity = NULL;
    if (!own || (column_has_validity(&column->info) &&
                 !(validity = column_validity(column, 0, rows, error))))
        return false;
    for (uint64_t row = 0; row < rows; row++) {
        if (own[row] >= words_in(segment))
            return series_is_damaged(error);
        if (!validity || validity_has(validity, row))
            in_use[codes ? codes[own[row]] : own[row]] = true;
    }
    return true;
}

static bool select_words(struct segment *segment, struct dictionary *words, struct error *error)
{
    static const uint64_t starts[2];
    struct dictionary own = {.count = words_in(segment), .starts = starts, .text = ""};
    if (segment->column->info.words > 0 && !column_dictionary(segment->column, &own, error))
        return false;
    if (!mark_words(segment, segment->end - segment->first, NULL, segment->codes, error))
        return false;
    return dictionary_select(&own, segment->codes, words, error);
}

/* Each segment has a code to spare, so that even one without words has a first. */
static uint64_t count_codes(const struct segment *segments, size_t count)
{
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++)
        all += words_in(&segments[i]) + 1UL;
    return all;
}

/* Where about half of the words lie on either side, so that a large dictionary is merged seldom. */
static size_t split_by_words(const struct segment *segments, size_t count)
{
    uint64_t all = count_codes(segments, count), before = count_codes(segments, 1);
    size_t split = 1;
    for (; split + 1 < count && 2 * before < all; split++)
        before += count_codes(&segments[split], 1);
    return split;
}

/* Makes the dictionary of some segments, and gives them their codes in it. */
static bool unite_words(struct segment *segments, size_t count, struct dictionary *words,
                        struct error *error)
{
    if (count == 1)
        return select_words(segments, words, error);
    size_t split = split_by_words(segments, count);
    struct dictionary halves[2] = {0};
    bool ok = unite_words(segments, split, &halves[0], error);
    if (ok)
        ok = unite_words(segments + split, count - split, &halves[1], error);

    /* A word that is not in use has the code 0, even where there are no words. */
    uint32_t *codes = ok ? calloc(2UL + halves[0].count + halves[1].count, sizeof *codes) : NULL;
    if (ok)
        ok = codes ? dictionary_merge(&halves[0], &halves[1], words, codes,
                                      codes + halves[0].count + 1, error)
                   : error_memory(error);
    for (size_t i = 0; ok && i < count; i++) {
        const uint32_t *new_codes = i < split ? codes : codes + halves[0].count + 1;
        for (uint32_t code = 0; code < words_in(&segments[i]); code++)
            segments[i].codes[code] = new_codes[segments[i].codes[code]];
    }
    free(codes);
    dictionary_free(&halves[0]);
    dictionary_free(&halves[1]);
    return ok;
}

/* Whether text ascends, with its missing rows last. It stops at the first row that does not. */
static bool find_order(const struct column *column, bool *sorted, struct error *error)
{
    uint64_t present = column->info.rows - column->info.missing;
    uint32_t last = 0;
    *sorted = true;
    for (uint64_t first = 0; first < present && *sorted;) {
        const struct segment *segment = segment_at(column->series, first);
        const struct column_info *own = &segment->column->info;
        uint64_t count = MIN(present, segment->end) - first;
        const uint32_t *codes = NULL;
        const uint8_t *validity = NULL;
        if (column_is_blank(own)) {
            *sorted = last == 0;
        } else if (own->sorted && count == own->rows && own->missing == 0) {
            *sorted = last <= segment->codes[0];
            last = segment->codes[own->words - 1];
        } else if (count == own->rows || column_has_no_values(own)) {
            *sorted = false;
        } else if (!(codes = column_rows(segment->column, 0, count, error)) ||
                   (own->missing &&
                    !(validity = column_validity(segment->column, 0, count, error)))) {
            return false;
        }
        for (uint64_t row = 0; codes && row < count && *sorted; row++) {
            *sorted = (!validity || validity_has(validity, row)) && codes[row] < own->words &&
                      last <= segment->codes[codes[row]];
            last = *sorted ? segment->codes[codes[row]] : last;
        }
        first += count;
    }
    return true;
}

static void adopt(struct series *series, struct united_words *united)
{
    uint32_t *codes = united->codes;
    series->united = united;
    for (struct segment *each = series->segments; each < series->segments + series->count; each++) {
        each->codes = codes;
        codes += count_codes(each, 1);
    }
}

bool series_unite_words(const struct column *column, struct error *error)
{
    struct series *series = column->series;
    if (series->united)
        return true;
    struct united_words *united =
        united_words_new(count_codes(series->segments, series->count), error);
    if (!united)
        return false;
    adopt(series, united);
    if (unite_words(series->segments, series->count, &united->dictionary, error))
        return true;
    united_words_release(united);
    series->united = NULL;
    return false;
}

static uint64_t fingerprint_of(const struct series *series)
{
    uint64_t hash = 0;
    for (const struct segment *each = series->segments; each < series->segments + series->count;
         each++) {
        uint64_t parts[] = {hash, each->end, words_in(each), each->column->info.checksum};
        hash = XXH3_64bits(parts, sizeof parts);
    }
    return hash;
}

static bool survey_words(const struct column *column, struct error *error)
{
    return series_unite_words(column, error) &&
           find_order(column, &column->series->united->are_rows_sorted, error);
}

static bool recall_or_survey_words(const struct column *column, struct error *error)
{
    uint64_t number = column->info.series, fingerprint = fingerprint_of(column->series);
    struct united_words *known = united_words_recall(number, fingerprint);
    if (known) {
        adopt(column->series, known);
        return true;
    }
    if (!survey_words(column, error))
        return false;
    united_words_remember(column->series->united, number, fingerprint);
    return true;
}

bool series_describe_text(struct column *column, bool remembers, struct error *error)
{
    const struct series *series = column->series;
    struct column_info *info = &column->info;
    if (!(remembers ? recall_or_survey_words : survey_words)(column, error))
        return false;
    info->words = series->united->dictionary.count;
    info->word_bytes = series->united->dictionary.starts[info->words];
    info->min.u = 0;
    info->max.u = MAX(info->words, 1) - 1;
    info->sorted = series->united->are_rows_sorted;
    return true;
}

bool series_codes_since(const struct column *column, uint64_t rows, uint32_t *codes,
                        struct error *error)
{
    const struct series *series = column->series;
    uint32_t words = series->united->dictionary.count;
    memset(codes, 0, words * sizeof *codes);
    for (const struct segment *each = series->segments;
         each < series->segments + series->count && each->first < rows; each++) {
        if (!mark_words(each, MIN(rows, each->end) - each->first, each->codes, codes, error))
            return false;
    }
    for (uint32_t code = 0, next = 0; code < words; code++) {
        if (codes[code])
            codes[next++] = code;
    }
    return true;
}
