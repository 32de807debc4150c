#include "ingest/options.h"

#include <ctype.h>
#include <string.h>

#include "codecs/number.h"
#include "ingest/upload.h"

const char *const options_format_names[FORMAT_COUNT] = {"auto", "npy", "json", "csv", "raw"};

static const struct {
    const char *name;
    char mark;
} marks[] = {{"comma", ','}, {"semicolon", ';'},       {"tab", '\t'},  {"\\t", '\t'}, {"pipe", '|'},
             {"space", ' '}, {"none", DELIMITER_NONE}, {"point", '.'}, {"dot", '.'}};

const char *options_delimiter_name(char delimiter)
{
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (marks[i].mark == delimiter)
            return marks[i].name;
    }
    return NULL;
}

const char *options_column(const struct ingest_option *option)
{
    size_t length = strlen(COLUMN_DTYPE_PREFIX);
    return strncmp(option->name, COLUMN_DTYPE_PREFIX, length) == 0 ? option->name + length : NULL;
}

static int find_name(const char *value, const char *const *names, int count)
{
    while (--count >= 0 && strcasecmp(value, names[count]) != 0)
        continue;
    return count;
}

static char parse_mark(const char *value)
{
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strcasecmp(value, marks[i].name) == 0)
            return marks[i].mark;
    }
    return (char)(strlen(value) == 1 ? value[0] : '\0');
}

static bool parse_choice(const char *value, enum choice *choice)
{
    static const char *const names[] = {"false", "true", "no", "yes", "0", "1"};
    int index = find_name(value, names, COUNT_OF(names));
    *choice = index % 2 ? CHOICE_YES : CHOICE_NO;
    return index >= 0;
}

static bool parse_count(const char *value, uint64_t *count)
{
    union scalar number = {0};
    bool ok = number_scan_as(value, strlen(value), '.', DTYPE_UINT64, &number);
    *count = number.u;
    return ok;
}

static bool parse_format(struct options *options, const char *value)
{
    int index = find_name(value, options_format_names, FORMAT_COUNT);
    options->format = (enum upload_format)MAX(index, 0);
    return index >= 0;
}

static bool parse_gzip(struct options *options, const char *value)
{
    return parse_choice(value, &options->gzip);
}

static bool parse_dtype(struct options *options, const char *value)
{
    options->has_dtype = true;
    return dtype_parse(value, &options->dtype);
}

static bool check_column_dtype(struct options *options, const char *value)
{
    (void)options;
    return dtype_parse(value, &(enum dtype){0});
}

static bool parse_width(struct options *options, const char *value)
{
    uint64_t width;
    bool ok = parse_count(value, &width) && width >= 1 && width <= UPLOAD_MAX_WIDTH;
    options->width = (uint32_t)width;
    return ok;
}

static bool parse_encoding(struct options *options, const char *value)
{
    int index = find_name(value, encoding_names, ENCODING_COUNT);
    options->encoding = (enum encoding)MAX(index, 0);
    return index >= 0;
}

static bool parse_delimiter(struct options *options, const char *value)
{
    char mark = options->delimiter = parse_mark(value);
    return isascii(mark) && !isalnum(mark) && !strchr("\"\r", mark);
}

static bool parse_decimal(struct options *options, const char *value)
{
    options->decimal = parse_mark(value);
    return options->decimal == '.' || options->decimal == ',';
}

static bool parse_header(struct options *options, const char *value)
{
    return parse_choice(value, &options->header);
}

static bool parse_quotes(struct options *options, const char *value)
{
    return parse_choice(value, &options->quotes);
}

static bool parse_comments(struct options *options, const char *value)
{
    return parse_choice(value, &options->comments);
}

static bool parse_skip(struct options *options, const char *value)
{
    options->has_skip = true;
    return parse_count(value, &options->skip);
}

static const struct rule {
    const char *name;
    bool (*parse)(struct options *options, const char *value);
    bool csv_only;
    const char *values;
} rules[] = {
    {"format", parse_format, false, "npy, json, csv or raw"},
    {"gzip", parse_gzip, false, "true or false"},
    {"dtype", parse_dtype, false, DTYPE_NAMES},
    {"width", parse_width, false, "a number from 1 to 4096"},
    {"encoding", parse_encoding, false,
     "utf-8, utf-16le, utf-16be, utf-32le, utf-32be or windows-1252"},
    {COLUMN_DTYPE_PREFIX, check_column_dtype, true, DTYPE_NAMES},
    {"delimiter", parse_delimiter, true,
     "comma, semicolon, tab, pipe, space, none, or one punctuation mark"},
    {"decimal", parse_decimal, true, "point or comma"},
    {"header", parse_header, true, "true or false"},
    {"quotes", parse_quotes, true, "true or false"},
    {"comments", parse_comments, true, "true or false"},
    {"skip", parse_skip, true, "a number of lines"},
};

static bool parse_option(struct options *options, const struct ingest_option *option,
                         struct error *error)
{
    const char *name = options_column(option) ? COLUMN_DTYPE_PREFIX : option->name;
    const char *value = option->value ? option->value : "";
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (strcmp(name, rule->name) != 0)
            continue;
        if (rule->csv_only)
            options->csv_option = option->name;
        return rule->parse(options, value) ||
               error_invalid(error, option->name, "%.200s must be %s, not \"%.40s\"", option->name,
                             rule->values, value);
    }
    return error_at(error, ERROR_UNKNOWN_FIELD, name,
                    "an upload has no option \"%.200s\"; it takes format, gzip, dtype, "
                    "dtype.COLUMN, width, encoding, delimiter, decimal, header, quotes, comments "
                    "and skip",
                    name);
}

bool options_parse(struct options *options, const struct ingest_request *request,
                   struct error *error)
{
    *options = (struct options){0};
    for (size_t i = 0; i < request->option_count; i++) {
        if (!parse_option(options, &request->options[i], error))
            return false;
    }
    if (options->format == FORMAT_RAW && (!options->has_dtype || options->dtype == DTYPE_TEXT))
        return error_invalid(error, "dtype",
                             "raw bytes need a numeric type, as in ?format=raw&dtype=int32");
    if (options->width && (options->format != FORMAT_RAW || !dtype_is_unsigned(options->dtype)))
        return error_invalid(
            error, "width", "width is for rows of bit codes; add format=raw and an unsigned dtype");
    return true;
}
