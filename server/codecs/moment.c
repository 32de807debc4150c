#include "codecs/moment.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CYCLE_DAYS = 146097,  /* in 400 years, after which the calendar repeats */
    EPOCH_DAYS = 719468,  /* from 1 March of the year 0 */
    MOST_YEAR_DIGITS = 11 /* their seconds fit int64 */
};

static int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static int64_t floor_remainder(int64_t value, int64_t divisor)
{
    return value % divisor + (value % divisor < 0 ? divisor : 0);
}

struct civil_date {
    int64_t year, month, day;
};

/* Both count years from March, which puts the leap day last and gives five months 153 days. */
static int64_t days_of(struct civil_date date)
{
    int64_t year = date.year - (date.month <= 2), month = (date.month + 9) % 12;
    int64_t leap_days = floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
    return year * 365 + leap_days + (153 * month + 2) / 5 + date.day - 1 - EPOCH_DAYS;
}

static struct civil_date date_of(int64_t days)
{
    int64_t year = floor_divide((days + EPOCH_DAYS) * 400, CYCLE_DAYS) + 1;
    while (days_of((struct civil_date){year, 3, 1}) > days)
        year--;
    int64_t of_year = days - days_of((struct civil_date){year, 3, 1});
    int64_t month = (5 * of_year + 2) / 153;
    return (struct civil_date){
        .year = year + (month >= 10),
        .month = (month + 2) % 12 + 1,
        .day = of_year - (153 * month + 2) / 5 + 1,
    };
}

struct moment_reader {
    const char *at, *end;
};

static bool take_one_of(struct moment_reader *reader, const char *characters)
{
    bool found = reader->at < reader->end && *reader->at && strchr(characters, *reader->at);
    reader->at += found;
    return found;
}

static bool digit_is_next(const struct moment_reader *reader)
{
    return reader->at < reader->end && isdigit((unsigned char)*reader->at);
}

/* -1 if there are fewer than `least` digits. */
static int64_t take_number(struct moment_reader *reader, int least, int most)
{
    int64_t number = 0;
    int count = 0;
    for (; count < most && digit_is_next(reader); count++)
        number = number * 10 + (*reader->at++ - '0');
    return count >= least ? number : -1;
}

static int64_t take_after(struct moment_reader *reader, const char *separator)
{
    return take_one_of(reader, separator) ? take_number(reader, 2, 2) : -1;
}

static bool take_date(struct moment_reader *reader, struct moment *moment)
{
    bool negative = take_one_of(reader, "-"), has_sign = negative || take_one_of(reader, "+");
    struct civil_date date = {.year = take_number(reader, 4, has_sign ? MOST_YEAR_DIGITS : 4)};
    date.month = take_after(reader, "-");
    date.day = take_after(reader, "-");
    if (date.year < 0 || date.month < 1 || date.month > 12 || date.day < 1)
        return false;
    date.year *= negative ? -1 : 1;
    struct civil_date next_month = {date.year + date.month / 12, date.month % 12 + 1, 1};
    moment->seconds = days_of(date) * DAY_SECONDS;
    return days_of(date) < days_of(next_month);
}

static bool take_fraction(struct moment_reader *reader, struct moment *moment)
{
    if (!digit_is_next(reader))
        return false;
    for (uint32_t worth = 100000000; digit_is_next(reader); worth /= 10) {
        uint32_t digit = (uint32_t)(*reader->at++ - '0');
        if (digit > 0 && worth == 0)
            return false;
        moment->nanoseconds += digit * worth;
    }
    return true;
}

static bool take_time(struct moment_reader *reader, struct moment *moment)
{
    int64_t hour = take_number(reader, 2, 2), minute = take_after(reader, ":"), second = 0;
    if (take_one_of(reader, ":")) {
        second = take_number(reader, 2, 2);
        if (take_one_of(reader, ".,") && !take_fraction(reader, moment))
            return false;
    }
    moment->has_time = true;
    moment->seconds += (hour * 60 + minute) * 60 + second;
    return hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second < 60;
}

static bool take_zone(struct moment_reader *reader, struct moment *moment)
{
    moment->has_zone = true;
    if (take_one_of(reader, "Zz"))
        return true;
    bool negative = take_one_of(reader, "-");
    if (!negative && !take_one_of(reader, "+"))
        return false;
    int64_t hours = take_number(reader, 2, 2), minutes = 0;
    if (take_one_of(reader, ":") || digit_is_next(reader))
        minutes = take_number(reader, 2, 2);
    moment->offset_minutes = (int32_t)(hours * 60 + minutes) * (negative ? -1 : 1);
    moment->seconds -= moment->offset_minutes * INT64_C(60);
    return hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60;
}

bool moment_parse(const char *text, size_t length, struct moment *moment)
{
    struct moment_reader reader = {text, text + length};
    *moment = (struct moment){0};
    if (!take_date(&reader, moment))
        return false;
    if (take_one_of(&reader, "Tt ") && !take_time(&reader, moment))
        return false;
    if (moment->has_time && reader.at < reader.end && !take_zone(&reader, moment))
        return false;
    return reader.at == reader.end;
}

bool moment_convert(struct moment moment, const struct column_info *type, union scalar *value)
{
    if (type->dtype == DTYPE_DATE) {
        value->i = moment.seconds / DAY_SECONDS;
        return moment.seconds % DAY_SECONDS == 0 && moment.nanoseconds == 0 && !moment.has_zone &&
               value->i >= INT32_MIN && value->i <= INT32_MAX;
    }
    int64_t per_second = time_units(type->time_digits), unit = time_units(9) / per_second;
    __int128 units = (__int128)moment.seconds * per_second + moment.nanoseconds / unit;
    value->i = (int64_t)units;
    return moment.nanoseconds % unit == 0 && units == value->i;
}

size_t moment_format(const struct column_info *type, int64_t value, char text[MOMENT_TEXT_SIZE])
{
    int64_t per_second = time_units(type->time_digits), seconds = floor_divide(value, per_second);
    bool is_date = type->dtype == DTYPE_DATE;
    struct civil_date date = date_of(is_date ? value : floor_divide(seconds, DAY_SECONDS));
    const char *sign = date.year < 0 ? "-" : date.year > 9999 ? "+" : "";
    int length =
        sprintf(text, "%s%04lld-%02d-%02d", sign, llabs(date.year), (int)date.month, (int)date.day);
    if (is_date)
        return (size_t)length;

    int of_day = (int)floor_remainder(seconds, DAY_SECONDS);
    length +=
        sprintf(text + length, "T%02d:%02d:%02d", of_day / 3600, of_day / 60 % 60, of_day % 60);
    if (type->time_digits > 0)
        length += sprintf(text + length, ".%0*" PRId64, MIN(type->time_digits, 9),
                          floor_remainder(value, per_second));
    return (size_t)(stpcpy(text + length, type->time_zone[0] ? "Z" : "") - text);
}

bool moment_widen_type(struct column_info *type, struct moment moment, bool is_first)
{
    while (moment.nanoseconds % time_units(9 - type->time_digits) != 0)
        type->time_digits += 3;
    if (!is_first && moment.has_zone != (type->time_zone[0] != '\0'))
        return false;
    if (!moment.has_zone)
        return true;

    int minutes = abs(moment.offset_minutes), hours = minutes / 60;
    char offset[] = {moment.offset_minutes < 0 ? '-' : '+',
                     (char)('0' + hours / 10),
                     (char)('0' + hours % 10),
                     ':',
                     (char)('0' + minutes % 60 / 10),
                     (char)('0' + minutes % 10),
                     '\0'};
    bool is_shared = minutes > 0 && (is_first || strcmp(type->time_zone, offset) == 0);
    strcpy(type->time_zone, is_shared ? offset : "UTC");
    return true;
}
