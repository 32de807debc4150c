/*
 * A word's look is what is left of it without invisible characters and outer spaces, with one kind
 * of space, and with its accents composed (NFC). Nearly every word is its own look, which is quick
 * to see; only the others are looked up, in the column's dictionary and among each other.
 */
#include "ingest/lookalike.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unictype.h>
#include <uninorm.h>
#include <unistr.h>

#include "column/word_set.h"

enum {
    SHOWN_BYTES = 40,
    SHOWN_BEFORE = 20, /* of those, before the first difference */
};

struct look_search {
    struct dictionary words;
    struct word_set looks; /* of the words that are not their own */
    struct bytes owners;   /* for each of those looks, the code of its first word */
    struct bytes visible;
    struct error *error;
};

/* The commonest letters, none of which is invisible or changes the one before it. */
static bool is_plain_character(ucs4_t c)
{
    if (c < 0x300)
        return (c >= ' ' && c < 0x7F) || (c > 0xA0 && c != 0xAD);
    bool is_cyrillic = c >= 0x400 && c <= 0x482;
    bool is_kana = (c >= 0x3041 && c <= 0x3096) || (c >= 0x30A0 && c <= 0x30FF);
    return is_cyrillic || is_kana || (c >= 0x4E00 && c <= 0x9FFF) || (c >= 0xAC00 && c <= 0xD7A3);
}

static bool is_plain_word(const uint8_t *word, size_t length)
{
    if (length > 0 && (word[0] == ' ' || word[length - 1] == ' '))
        return false;
    for (size_t at = 0; at < length;) {
        ucs4_t c = word[at];
        at += c < 0x80 ? 1 : (size_t)u8_mbtouc(&c, word + at, length - at);
        if (!is_plain_character(c))
            return false;
    }
    return true;
}

static bool is_blank(ucs4_t c)
{
    return c == '\t' || c == '\n' || uc_is_general_category(c, UC_SPACE_SEPARATOR);
}

static bool is_invisible(ucs4_t c)
{
    return uc_is_cntrl(c) || uc_is_property_default_ignorable_code_point(c);
}

static void keep_visible(struct bytes *visible, const uint8_t *word, size_t length)
{
    size_t blanks = 0;
    visible->length = 0;
    for (size_t at = 0, size; at < length; at += size) {
        ucs4_t c;
        size = (size_t)u8_mbtouc(&c, word + at, length - at);
        if (is_blank(c)) {
            blanks += visible->length > 0;
        } else if (!is_invisible(c)) {
            for (; blanks > 0; blanks--)
                bytes_putc(visible, ' ');
            bytes_append(visible, word + at, size);
        }
    }
}

/* Gives another word with this look, or else `code` itself. */
static bool find_owner(struct look_search *search, uint32_t code, const char *look, size_t length,
                       uint32_t *owner)
{
    size_t word_length;
    const char *word = dictionary_word(&search->words, code, &word_length);
    *owner = code;
    if (dictionary_compare(word, word_length, look, length) == 0)
        return true;
    if (dictionary_find(&search->words, look, length, owner))
        return true;
    uint32_t known = search->looks.count, number;
    if (!word_set_add(&search->looks, look, length, &number, search->error))
        return false;
    if (number == known)
        bytes_append(&search->owners, &code, sizeof code);
    if (!bytes_check(&search->owners, search->error))
        return false;
    memcpy(owner, search->owners.data + number * sizeof *owner, sizeof *owner);
    return true;
}

static bool find_twin(struct look_search *search, uint32_t code, uint32_t *twin)
{
    size_t length;
    const uint8_t *word = (const uint8_t *)dictionary_word(&search->words, code, &length);
    *twin = code;
    if (is_plain_word(word, length))
        return true;
    struct bytes *visible = &search->visible;
    keep_visible(visible, word, length);
    if (!bytes_check(visible, search->error))
        return false;
    uint8_t *look =
        u8_normalize(UNINORM_NFC, (const uint8_t *)visible->data, visible->length, NULL, &length);
    if (!look)
        return error_memory(search->error);
    bool ok = find_owner(search, code, (const char *)look, length, twin);
    free(look);
    return ok;
}

static bool search_words(struct look_search *search, struct lookalike *pair)
{
    for (uint32_t code = 0; code < search->words.count; code++) {
        uint32_t codes[2] = {[1] = code};
        if (!find_twin(search, code, &codes[0]))
            return false;
        if (codes[0] == code)
            continue;
        pair->found = true;
        for (size_t i = 0; i < 2; i++) {
            size_t length;
            const char *word = dictionary_word(&search->words, codes[i], &length);
            bytes_append(&pair->spellings[i], word, length);
            if (!bytes_reserve(&pair->spellings[i], 1))
                return error_memory(search->error);
        }
        return bytes_check(&pair->spellings[0], search->error) &&
               bytes_check(&pair->spellings[1], search->error);
    }
    return true;
}

static bool search_column(const struct column *column, struct lookalike *pair, struct error *error)
{
    struct look_search search = {.error = error};
    if (!column_dictionary(column, &search.words, error))
        return false;
    bool ok = search_words(&search, pair);
    word_set_free(&search.looks);
    bytes_free(&search.owners);
    bytes_free(&search.visible);
    return ok;
}

static bool find_pair(struct import *import, const struct column *written, struct lookalike *pair)
{
    if (written->info.dtype != DTYPE_TEXT)
        return true;
    if (written->image)
        return search_column(written, pair, import->error);
    struct column opened;
    if (!column_open(&opened, &written->info, import->request->folder, NULL, 0, import->error))
        return false;
    bool ok = search_column(&opened, pair, import->error);
    column_close(&opened);
    return ok;
}

/* Writes a stretch of the word, with each character that is not plain ASCII as <U+00A0>. */
static void spell_out(struct bytes *out, const struct bytes *word, size_t from)
{
    size_t at = from;
    bytes_puts(out, from > 0 ? "\"..." : "\"");
    for (size_t limit = out->length + 3 * (size_t)SHOWN_BYTES;
         at < MIN(word->length, from + SHOWN_BYTES) && out->length < limit;) {
        ucs4_t c;
        at += (size_t)u8_mbtouc(&c, (const uint8_t *)word->data + at, word->length - at);
        bytes_printf(out, c >= ' ' && c < 0x7F ? "%c" : "<U+%04X>", c);
    }
    bytes_puts(out, at < word->length ? "...\"" : "\"");
}

/* Where to start showing the two, so that their first difference is in sight. */
static size_t find_shown_start(const struct bytes *a, const struct bytes *b)
{
    size_t same = 0;
    while (same < MIN(a->length, b->length) && a->data[same] == b->data[same])
        same++;
    size_t start = same > SHOWN_BEFORE ? same - SHOWN_BEFORE : 0;
    while (start > 0 && (a->data[start] & 0xC0) == 0x80)
        start--;
    return start;
}

static bool warn_of_pair(struct import *import, const char *name, const struct lookalike *pair)
{
    struct bytes both = {0};
    size_t start = find_shown_start(&pair->spellings[0], &pair->spellings[1]);
    for (size_t i = 0; i < 2; i++) {
        const struct bytes *word = &pair->spellings[i];
        bytes_puts(&both, i > 0 ? " and " : "");
        if (word->length <= SHOWN_BYTES &&
            u8_mbsnlen((const uint8_t *)word->data, word->length) < word->length)
            bytes_printf(&both, "\"%.*s\", spelled ", (int)word->length, word->data);
        spell_out(&both, word, start);
        if (pair->lines[i])
            bytes_printf(&both, " on line %" PRIu64, pair->lines[i]);
    }
    bool ok = bytes_check(&both, import->error);
    if (ok)
        import_warn(import,
                    "column \"%.100s\" has %s, which look alike but count as two values; if they "
                    "are one, trim the text and normalise it (NFC) before saving",
                    name ? name : "1", both.data);
    bytes_free(&both);
    return ok;
}

static bool check_columns(struct import *import, struct lookalike *pairs, lookalike_locator *locate,
                          void *context)
{
    const struct ingested *ingested = import->ingested;
    bool any = false;
    for (size_t i = 0; i < ingested->count; i++) {
        if (!find_pair(import, &ingested->columns[i], &pairs[i]))
            return false;
        any |= pairs[i].found;
    }
    if (any && locate && !locate(context, pairs))
        return false;
    for (size_t i = 0; i < ingested->count; i++) {
        if (pairs[i].found && !warn_of_pair(import, ingested->names[i], &pairs[i]))
            return false;
    }
    return true;
}

bool lookalike_check(struct import *import, lookalike_locator *locate, void *context)
{
    size_t count = import->ingested->count;
    struct lookalike *pairs = calloc(count, sizeof *pairs);
    if (!pairs)
        return error_memory(import->error);
    bool ok = check_columns(import, pairs, locate, context);
    for (size_t i = 0; i < count; i++) {
        bytes_free(&pairs[i].spellings[0]);
        bytes_free(&pairs[i].spellings[1]);
    }
    free(pairs);
    return ok;
}
