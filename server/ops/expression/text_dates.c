/* Reads a column of text for the date functions. Its words as a whole show if days come first. */
#include <stdio.h>
#include <string.h>

#include "codecs/saved_date.h"
#include "ops/expression/tree.h"

enum {
    MOST_WORDS_TO_PLAN = 1 << 14, /* more are left to the worker */
    SHOWN_BYTES = 60
};

/* Of the years that range.c allows for. */
#define MOST_SECONDS (INT64_C(10000) * 366 * DAY_SECONDS)

struct date_reading {
    uint32_t words_read; /* before the first that fails */
    struct bytes seconds;
    bool has_time;
};

static struct date_reading read_all(const struct dictionary *words, enum date_order order,
                                    bool allows_blank)
{
    struct date_reading reading = {0};
    for (; reading.words_read < words->count; reading.words_read++) {
        size_t length;
        const char *word = dictionary_word(words, reading.words_read, &length);
        struct moment moment = {0};
        if ((length > 0 || !allows_blank) && !saved_date_parse(word, length, order, &moment))
            break;
        if (moment.seconds < -MOST_SECONDS || moment.seconds > MOST_SECONDS)
            break;
        reading.has_time |= moment.has_time;
        bytes_append(&reading.seconds, &moment.seconds, sizeof moment.seconds);
    }
    return reading;
}

static int shown_length(const char *word, size_t length)
{
    size_t shown = MIN(length, SHOWN_BYTES);
    while (shown < length && shown > 0 && (word[shown] & 0xC0) == 0x80)
        shown--;
    return (int)shown;
}

/* As an upload option would name the column: "" for an array that is in no table. */
static const char *stored_name(const struct input *input)
{
    if (!input || !input->reference)
        return "COLUMN";
    const char *colon = strchr(input->reference, ':');
    return colon ? colon + 1 : "";
}

/* A word that may be ISO 8601 without its century, unless another proves that years come last. */
static const char *doubtful_year(const struct dictionary *words, size_t *length)
{
    const char *doubtful = NULL;
    for (uint32_t code = 0; code < words->count; code++) {
        size_t own_length;
        bool is_ambiguous;
        const char *word = dictionary_word(words, code, &own_length);
        if (saved_date_may_lack_century(word, own_length)) {
            doubtful = word;
            *length = own_length;
        } else if (saved_date_find_order(word, own_length, &is_ambiguous) != DATE_ORDER_NONE) {
            return NULL;
        }
    }
    return doubtful;
}

static bool check_readings(const struct expression *expression, const struct node *call,
                           const struct dictionary *words, const struct date_reading both[2],
                           struct error *error)
{
    size_t length;
    uint32_t read = MAX(both[0].words_read, both[1].words_read);
    if (read < words->count) {
        const char *word = dictionary_word(words, read, &length);
        return expression_fault(expression, call->span, error,
                                "the column has \"%.*s\", which is no date, or has its day and "
                                "month the other way round from the rest",
                                shown_length(word, length), word);
    }

    const char *column = stored_name(call->operands[0]->input);
    char upload[200];
    snprintf(upload, sizeof upload,
             "upload the file with ?dtype%s%.100s=%s&dates=dmy, or with dates=mdy",
             *column ? "." : "", column,
             both[0].has_time || both[1].has_time ? "timestamp" : "date");
    const char *word = doubtful_year(words, &length);
    if (word)
        return expression_fault(
            expression, call->span, error,
            "nothing in the column tells whether the year comes first in \"%.*s\"; "
            "if so, write it with four digits, and otherwise %s",
            shown_length(word, length), word, upload);

    const int64_t *a = (void *)both[0].seconds.data, *b = (void *)both[1].seconds.data;
    for (uint32_t code = 0; both[0].words_read == both[1].words_read && code < read; code++) {
        word = dictionary_word(words, code, &length);
        if (a[code] != b[code])
            return expression_fault(expression, call->span, error,
                                    "nothing in the column tells whether the day or the month "
                                    "comes first in \"%.*s\"; %s",
                                    shown_length(word, length), word, upload);
    }
    return true;
}

/* Whether a text can be "" without being missing. */
static bool has_blank_value(const struct node *text)
{
    if (text->operation == OP_QUOTED)
        return text->span.length == strlen("''");
    if (!operation_is_variable(text->operation))
        return has_blank_value(text->operands[0]) || has_blank_value(text->operands[1]);
    if (text->origin)
        return has_blank_value(expression_root(text->origin));
    const struct column_info *info = &text->input->info;
    return info->keeps_blanks && info->words > 0 && info->spelling.shortest == 0;
}

bool expression_read_dates(const struct expression *expression, const struct node *call,
                           const struct dictionary *words, struct bytes *seconds,
                           struct error *error)
{
    bool allows_blank = expression->dialect != DIALECT_NUMPY && !has_blank_value(call->operands[0]);
    struct date_reading both[] = {read_all(words, DATE_DAY_FIRST, allows_blank),
                                  read_all(words, DATE_MONTH_FIRST, allows_blank)};
    const struct bytes *whole = &both[both[0].words_read < words->count].seconds;
    bool ok = bytes_check(&both[0].seconds, error) && bytes_check(&both[1].seconds, error) &&
              check_readings(expression, call, words, both, error);
    if (ok && seconds)
        bytes_append(seconds, whole->data, whole->length);
    bytes_free(&both[0].seconds);
    bytes_free(&both[1].seconds);
    return ok;
}

bool expression_check_dates(const struct expression *expression, struct error *error)
{
    for (const struct node *call = expression->nodes; call <= expression_root(expression); call++) {
        const struct node *text = operation_takes_time(call->operation) ? call->operands[0] : NULL;
        if (!text || text->dtype != DTYPE_TEXT || text->operation != OP_NAME || text->origin ||
            !input_is_at_hand(text->input))
            continue;
        if (text->input->info.words == 0 || text->input->info.words > MOST_WORDS_TO_PLAN)
            continue;
        const struct column *column = input_inspect(text->input, error);
        struct dictionary words;
        if (!column || !column_dictionary(column, &words, error) ||
            !expression_read_dates(expression, call, &words, NULL, error))
            return false;
    }
    return true;
}
