/*
 * A text is taken apart here and respelled as ISO 8601, so that moment.c alone knows the calendar.
 */
#include "codecs/saved_date.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define SEPARATORS "/.-, "
#define NARROW_SPACE "\xE2\x80\xAF" /* which browsers put before AM and PM */

enum {
    LONGEST_SPELLING = 63,
    FIRST_SHORT_YEAR = 69,
    BY_NAME = -1
};

struct date_field {
    int value;
    int digits; /* or BY_NAME */
};

struct saved_date {
    struct date_field year, month, day;
    int hour, minute, second;
    bool has_time;
    const char *fraction; /* with its mark */
    int fraction_length;
};

/* Takes a whole run of digits, or none if that is too long for a date. */
static struct date_field take_digits(const char **at)
{
    struct date_field field = {0};
    for (; isdigit((unsigned char)(*at)[field.digits]); field.digits++) {
        if (field.digits == sizeof "20241231" - 1)
            return (struct date_field){0};
        field.value = field.value * 10 + (*at)[field.digits] - '0';
    }
    *at += field.digits;
    return field;
}

/* Takes a word that is three or more of a name's letters. Returns its place from 1, or 0. */
static int take_name(const char **at, const char *const *names)
{
    size_t length = 0;
    while (isalpha((unsigned char)(*at)[length]))
        length++;
    for (int i = 0; length >= 3 && names[i]; i++) {
        if (strncasecmp(*at, names[i], length) == 0) {
            *at += length;
            return i + 1;
        }
    }
    return 0;
}

static bool take_text(const char **at, const char *text)
{
    bool found = strncasecmp(*at, text, strlen(text)) == 0;
    *at += found ? strlen(text) : 0;
    return found;
}

static void skip_weekday(const char **at)
{
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    if (take_name(at, weekdays))
        *at += strspn(*at, SEPARATORS);
}

static struct date_field take_field(const char **at)
{
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    int month = take_name(at, months);
    return month ? (struct date_field){month, BY_NAME} : take_digits(at);
}

static bool is_short(struct date_field field)
{
    return field.digits == 1 || field.digits == 2;
}

static bool take_date(const char **at, enum date_order order, struct saved_date *date)
{
    struct date_field first = take_field(at);
    if (first.digits == sizeof "20241231" - 1) {
        date->year = (struct date_field){first.value / 10000, 4};
        date->month = (struct date_field){first.value / 100 % 100, 2};
        date->day = (struct date_field){first.value % 100, 2};
        return true;
    }
    *at += strspn(*at, SEPARATORS);
    struct date_field second = take_field(at);
    *at += strspn(*at, SEPARATORS);
    struct date_field third = take_field(at);

    if (first.digits == 4)
        *date = (struct saved_date){.year = first, .month = second, .day = third};
    else if (first.digits == BY_NAME || (second.digits != BY_NAME && order == DATE_MONTH_FIRST))
        *date = (struct saved_date){.month = first, .day = second, .year = third};
    else
        *date = (struct saved_date){.day = first, .month = second, .year = third};
    if (date->year.digits == 2)
        date->year.value += date->year.value < FIRST_SHORT_YEAR ? 2000 : 1900;
    return (date->year.digits == 2 || date->year.digits == 4) && is_short(date->day) &&
           (date->month.digits == BY_NAME || is_short(date->month));
}

static bool take_sixtieths(const char **at, int *value)
{
    struct date_field field = take_digits(at);
    *value = field.value;
    return field.digits == 2;
}

static bool take_time(const char **at, struct saved_date *date)
{
    struct date_field hour = take_digits(at);
    if (!is_short(hour) || !take_text(at, ":") || !take_sixtieths(at, &date->minute))
        return false;
    if (take_text(at, ":")) {
        if (!take_sixtieths(at, &date->second))
            return false;
        date->fraction = *at;
        if (take_text(at, ".") || take_text(at, ","))
            *at += strspn(*at, "0123456789");
        date->fraction_length = (int)(*at - date->fraction);
    }
    if (!take_text(at, NARROW_SPACE))
        *at += strspn(*at, " ");
    bool is_late = take_text(at, "pm"), is_of_twelve = is_late || take_text(at, "am");
    date->hour = is_of_twelve ? hour.value % 12 + 12 * is_late : hour.value;
    date->has_time = true;
    return !is_of_twelve || (hour.value >= 1 && hour.value <= 12);
}

static bool take_apart(const char *at, enum date_order order, struct saved_date *date)
{
    at += strspn(at, " ");
    skip_weekday(&at);
    if (!take_date(&at, order, date))
        return false;
    size_t gap = strspn(at, ", ");
    if (gap > 0 && at[gap]) {
        at += gap;
        if (!take_time(&at, date))
            return false;
    }
    return !at[strspn(at, " ")];
}

bool saved_date_parse(const char *text, size_t length, enum date_order order, struct moment *moment)
{
    if (moment_parse(text, length, moment))
        return true;
    if (order == DATE_ORDER_NONE || length > LONGEST_SPELLING || memchr(text, '\0', length))
        return false;

    char copy[LONGEST_SPELLING + 1] = {0}, iso[2 * LONGEST_SPELLING];
    struct saved_date date = {0};
    if (!take_apart(memcpy(copy, text, length), order, &date))
        return false;
    int used = snprintf(iso, sizeof iso, "%04d-%02d-%02d", date.year.value, date.month.value,
                        date.day.value);
    if (date.has_time)
        used += snprintf(iso + used, sizeof iso - (size_t)used, "T%02d:%02d:%02d%.*s", date.hour,
                         date.minute, date.second, date.fraction_length,
                         date.fraction ? date.fraction : "");
    return moment_parse(iso, (size_t)used, moment);
}

enum date_order saved_date_find_order(const char *text, size_t length, bool *is_ambiguous)
{
    *is_ambiguous = false;
    if (length > 4 && isdigit((unsigned char)text[0]) && isdigit((unsigned char)text[1]) &&
        isdigit((unsigned char)text[2]))
        return DATE_ORDER_NONE; /* its year comes first, as in most large files */
    struct moment day_first, month_first;
    bool by_day = saved_date_parse(text, length, DATE_DAY_FIRST, &day_first);
    bool by_month = saved_date_parse(text, length, DATE_MONTH_FIRST, &month_first);
    *is_ambiguous = by_day && by_month && day_first.seconds != month_first.seconds;
    return by_day == by_month ? DATE_ORDER_NONE : by_day ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
}

bool saved_date_may_lack_century(const char *text, size_t length)
{
    char iso[] = "20YY-MM-DD";
    size_t date_length = strlen("YY-MM-DD");
    if (length < date_length || text[2] != '-' ||
        (length > date_length && isdigit((unsigned char)text[date_length])))
        return false;
    memcpy(iso + strlen("20"), text, date_length);
    return moment_parse(iso, strlen(iso), &(struct moment){0});
}

bool saved_date_advise(enum date_order order, struct error *error)
{
    static const char *const advice[] = {
        [DATE_ORDER_NONE] = "an upload takes ?dates=dmy or dates=mdy for other spellings",
        [DATE_DAY_FIRST] = "dates=dmy also allows spellings such as 31/12/2024",
        [DATE_MONTH_FIRST] = "dates=mdy also allows spellings such as 12/31/2024",
    };
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, "; %s", advice[order]);
    return false;
}
