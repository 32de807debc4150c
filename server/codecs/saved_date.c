#include "codecs/saved_date.h"

#include <string.h>
#include <time.h>

enum {
    LONGEST_SPELLING = 63,
    BASIC_ISO_LENGTH = 8,       /* as in 20241231 */
    FIRST_TM_YEAR = 1000 - 1900 /* %Y would take a day for a year */
};

/* The date's separators become spaces. Returns how many there were. */
static size_t copy_spaced(const char *text, size_t length, char *spaced)
{
    size_t separators = 0;
    bool in_time = false;
    for (size_t i = 0; i < length; i++) {
        in_time |= text[i] == ':';
        bool separates = !in_time && text[i] && strchr("/.-, ", text[i]);
        spaced[i] = separates ? ' ' : text[i];
        separators += separates;
    }
    spaced[length] = '\0';
    return separators;
}

static bool read_time(const char *text, struct moment *moment)
{
    static const char *const formats[] = {" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"};
    for (size_t i = 0; text[0] == ' ' && i < COUNT_OF(formats); i++) {
        struct tm time = {0};
        const char *rest = strptime(text, formats[i], &time);
        if (rest && !rest[strspn(rest, " ")] && time.tm_sec < 60) {
            moment->seconds += (time.tm_hour * 60 + time.tm_min) * 60 + time.tm_sec;
            return moment->has_time = true;
        }
    }
    return !text[strspn(text, " ")];
}

static bool read_as(const char *text, const char *format, struct moment *moment)
{
    struct tm date = {0};
    const char *rest = strptime(text, format, &date);
    int day = date.tm_mday;
    if (!rest || date.tm_year < FIRST_TM_YEAR)
        return false;
    *moment = (struct moment){.seconds = timegm(&date)};
    return date.tm_mday == day && read_time(rest, moment); /* timegm moves 30 February on */
}

bool saved_date_parse(const char *text, size_t length, enum date_order order, struct moment *moment)
{
    if (moment_parse(text, length, moment))
        return true;
    if (order == DATE_ORDER_NONE || length > LONGEST_SPELLING || memchr(text, '\0', length))
        return false;

    char spaced[LONGEST_SPELLING + 1];
    if (copy_spaced(text, length, spaced) < 2)
        return length == BASIC_ISO_LENGTH && strspn(spaced, "0123456789") == length &&
               read_as(spaced, "%Y%m%d", moment);
    const char *formats[] = {
        order == DATE_DAY_FIRST ? "%d %m %y" : "%m %d %y",
        order == DATE_DAY_FIRST ? "%d %m %Y" : "%m %d %Y",
        "%Y %m %d",
        "%d %b %y",
        "%d %b %Y",
        " %b %d %y",
        " %b %d %Y",
        " %a %d %b %Y",
        " %a %b %d %Y",
    };
    /* Else %d and %m would share out the digits of a year that comes first. */
    bool starts_with_year = strspn(spaced + strspn(spaced, " "), "0123456789") > 2;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (starts_with_year == (formats[i][1] == 'Y') && read_as(spaced, formats[i], moment))
            return true;
    }
    return false;
}
