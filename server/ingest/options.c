#include "ingest/options.h"

#include <ctype.h>
#include <string.h>

#include "codecs/delimited.h"
#include "codecs/number.h"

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
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(value, names[i]) == 0) {
            *choice = i % 2 ? CHOICE_YES : CHOICE_NO;
            return true;
        }
    }
    return false;
}

static bool parse_count(const char *value, uint64_t *count)
{
    union scalar number = {0};
    bool ok = number_scan_as(value, strlen(value), '.', DTYPE_UINT64, &number);
    *count = number.u;
    return ok;
}

static bool parse_gzip(struct import_options *options, const char *value)
{
    return parse_choice(value, &options->gzip);
}

static bool check_dtype(struct import_options *options, const char *value)
{
    enum dtype dtype;
    if (!dtype_parse(value, &dtype))
        return false;
    options->names_times |= dtype_is_time(dtype);
    return true;
}

static bool parse_dtype(struct import_options *options, const char *value)
{
    options->has_dtype = true;
    return check_dtype(options, value) && dtype_parse(value, &options->dtype);
}

static bool parse_dates(struct import_options *options, const char *value)
{
    options->dates = strcasecmp(value, "dmy") == 0 ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    return options->dates == DATE_DAY_FIRST || strcasecmp(value, "mdy") == 0;
}

static bool parse_width(struct import_options *options, const char *value)
{
    uint64_t width;
    if (!parse_count(value, &width))
        return false;
    options->width = (uint32_t)width;
    return width >= 1 && width <= IMPORT_MAX_WIDTH;
}

static bool parse_encoding(struct import_options *options, const char *value)
{
    return encoding_parse(value, &options->encoding);
}

static bool parse_delimiter(struct import_options *options, const char *value)
{
    char mark = options->delimiter = parse_mark(value);
    return isascii(mark) && !isalnum(mark) && !strchr("\"\r", mark);
}

static bool parse_decimal(struct import_options *options, const char *value)
{
    options->decimal = parse_mark(value);
    return options->decimal == '.' || options->decimal == ',';
}

static bool parse_header(struct import_options *options, const char *value)
{
    return parse_choice(value, &options->header);
}

static bool parse_quotes(struct import_options *options, const char *value)
{
    return parse_choice(value, &options->quotes);
}

static bool parse_comments(struct import_options *options, const char *value)
{
    return parse_choice(value, &options->comments);
}

static bool parse_skip(struct import_options *options, const char *value)
{
    options->has_skip = true;
    return parse_count(value, &options->skip);
}

static const struct option_rule {
    const char *name;
    bool (*parse)(struct import_options *options, const char *value);
    const char *values;
    bool csv_only;
} rules[] = {
    {.name = "gzip", .parse = parse_gzip, .values = "true or false"},
    {.name = "dtype", .parse = parse_dtype, .values = DTYPE_NAMES},
    {.name = "width", .parse = parse_width, .values = "a number from 1 to 4096"},
    {.name = "encoding",
     .parse = parse_encoding,
     .values = "a name that iconv -l lists, such as utf-8, utf-16le or windows-1252"},
    {.name = COLUMN_DTYPE_PREFIX, .parse = check_dtype, .values = DTYPE_NAMES},
    {.name = "dates", .parse = parse_dates, .values = "dmy or mdy"},
    {.name = "delimiter",
     .parse = parse_delimiter,
     .values = "comma, semicolon, tab, pipe, space, none, or one punctuation mark",
     .csv_only = true},
    {.name = "decimal", .parse = parse_decimal, .values = "point or comma", .csv_only = true},
    {.name = "header", .parse = parse_header, .values = "true or false", .csv_only = true},
    {.name = "quotes", .parse = parse_quotes, .values = "true or false", .csv_only = true},
    {.name = "comments", .parse = parse_comments, .values = "true or false", .csv_only = true},
    {.name = "skip", .parse = parse_skip, .values = "a number of lines", .csv_only = true},
};

static bool refuse_format(const char *value, const struct import_reader *readers,
                          struct error *error)
{
    struct bytes names = {0};
    for (const struct import_reader *reader = readers; reader->name; reader++) {
        if (reader != readers)
            bytes_puts(&names, reader[1].name ? ", " : " or ");
        bytes_puts(&names, reader->name);
    }
    if (bytes_check(&names, error))
        error_fill(error, ERROR_INVALID_REQUEST, "format", "format must be %s, not \"%.40s\"",
                   names.data, value);
    bytes_free(&names);
    return false;
}

static bool parse_format(struct import_options *options, const char *value,
                         const struct import_reader *readers, struct error *error)
{
    options->format = NULL;
    for (const struct import_reader *reader = readers; reader->name; reader++) {
        if (strcasecmp(value, reader->name) == 0)
            options->format = reader;
    }
    if (options->format || strcasecmp(value, "auto") == 0)
        return true;
    return refuse_format(value, readers, error);
}

static bool parse_option(struct import_options *options, const struct ingest_option *option,
                         const struct import_reader *readers, struct error *error)
{
    const char *name = options_column(option) ? COLUMN_DTYPE_PREFIX : option->name;
    const char *value = option->value ? option->value : "";
    if (strcmp(name, "format") == 0)
        return parse_format(options, value, readers, error);
    for (const struct option_rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (strcmp(name, rule->name) != 0)
            continue;
        if (options_column(option))
            options->column_option = option->name;
        if (rule->csv_only)
            options->csv_option = option->name;
        if (rule->parse(options, value))
            return true;
        return error_invalid(error, option->name, "%.200s must be %s, not \"%.40s\"", option->name,
                             rule->values, value);
    }
    return error_at(error, ERROR_UNKNOWN_FIELD, name,
                    "an upload has no option \"%.200s\"; it takes format, gzip, dtype, "
                    "dtype.COLUMN, dates, width, encoding, delimiter, decimal, header, quotes, "
                    "comments and skip",
                    name);
}

bool options_parse(struct import_options *options, const struct ingest_request *request,
                   const struct import_reader *readers, struct error *error)
{
    *options = (struct import_options){0};
    for (size_t i = 0; i < request->option_count; i++) {
        if (!parse_option(options, &request->options[i], readers, error))
            return false;
    }
    bool is_bare = options->format && options->format->is_bare;
    if (is_bare && (!options->has_dtype || options->dtype == DTYPE_TEXT))
        return error_invalid(error, "dtype",
                             "raw bytes need a numeric type, as in ?format=raw&dtype=int32");
    if (is_bare && dtype_is_time(options->dtype))
        return error_invalid(error, "dtype",
                             "raw bytes do not say what unit of time they count; save them as "
                             "datetime64, with numpy.save");
    if (options->width && (!is_bare || !dtype_makes_codes(options->dtype)))
        return error_invalid(
            error, "width", "width is for rows of bit codes; add format=raw and an unsigned dtype");
    return true;
}
