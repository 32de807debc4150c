#include "codecs/json_lines.h"

#include <inttypes.h>
#include <string.h>

#include "codecs/json.h"

enum {
    MAX_DEPTH = 100
};

struct lines_reader {
    struct cursor cursor;
    const char *at, *end; /* within one object */
    uint64_t line;
    struct json_pair pair;
    cJSON *key, *string; /* hold what had escapes */
    struct error *error;
};

static bool ran_out(const struct lines_reader *reader)
{
    return reader->at == reader->end;
}

/* Whether the text goes on past the room that one object has. */
static bool is_clipped(const struct lines_reader *reader)
{
    return reader->end < reader->cursor.end || reader->cursor.unread > 0;
}

static bool refuse(const struct lines_reader *reader, const char *fault)
{
    if (ran_out(reader) && is_clipped(reader))
        return error_set(reader->error, ERROR_BAD_FILE,
                         "line %" PRIu64 ": the JSON object is over 1 MiB; send JSON Lines, with "
                         "one flat object for each row",
                         reader->pair.line);
    return error_set(reader->error, ERROR_BAD_FILE, "line %" PRIu64 " is not a JSON object: %s",
                     reader->pair.line, ran_out(reader) ? "the text ends early" : fault);
}

static bool ends_line(const char *at)
{
    return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

/* Skips spaces, and gives the byte after them; NUL at the end. */
static inline char peek(struct lines_reader *reader)
{
    for (; reader->at < reader->end; reader->at++) {
        if (!json_is_space(*reader->at))
            return *reader->at;
        reader->line += ends_line(reader->at);
    }
    return '\0';
}

static inline bool take(struct lines_reader *reader, char byte)
{
    bool found = peek(reader) == byte;
    reader->at += found;
    return found;
}

static bool take_word(struct lines_reader *reader, const char *word)
{
    size_t length = strlen(word);
    bool found =
        (size_t)(reader->end - reader->at) >= length && memcmp(reader->at, word, length) == 0;
    reader->at += found ? length : 0;
    return found;
}

static bool skip_string(struct lines_reader *reader)
{
    const char *fault = NULL;
    size_t length = json_string_length(reader->at, reader->end, &fault);
    reader->at += length;
    if (length > 0)
        return true;
    if (is_clipped(reader) && !memchr(reader->at, '\n', (size_t)(reader->end - reader->at)))
        reader->at = reader->end; /* whatever else is wrong, the line is too long */
    return refuse(reader, fault);
}

static bool read_string(struct lines_reader *reader, cJSON **holder, struct json_text *text)
{
    const char *start = reader->at, *close = start + 1;
    while (close < reader->end && *close != '"' && *close != '\\' && (unsigned char)*close >= ' ')
        close++;
    if (close < reader->end && *close == '"') {
        *text = (struct json_text){start + 1, (size_t)(close - start - 1)};
        reader->at = close + 1;
        return true;
    }
    if (!skip_string(reader))
        return false;
    cJSON_Delete(*holder);
    *holder = cJSON_ParseWithLength(start, (size_t)(reader->at - start));
    if (!*holder)
        return error_memory(reader->error);
    *text = (struct json_text){(*holder)->valuestring, strlen((*holder)->valuestring)};
    return true;
}

static bool read_object(struct lines_reader *reader, json_pair_visitor *visit, void *context,
                        unsigned depth);
static bool read_value(struct lines_reader *reader, unsigned depth, struct json_pair *pair);

static bool skip_list(struct lines_reader *reader, unsigned depth)
{
    reader->at++;
    if (take(reader, ']'))
        return true;
    do {
        if (!read_value(reader, depth, &(struct json_pair){0}))
            return false;
    } while (take(reader, ','));
    return take(reader, ']') || refuse(reader, "expected a comma or ]");
}

static bool skip_nested(struct lines_reader *reader, unsigned depth)
{
    if (depth > MAX_DEPTH)
        return refuse(reader, "lists and objects are nested too deeply");
    return *reader->at == '[' ? skip_list(reader, depth) : read_object(reader, NULL, NULL, depth);
}

static bool skip_bare_value(struct lines_reader *reader, enum json_sort *sort)
{
    size_t length = json_number_length(reader->at, reader->end);
    reader->at += length;
    if (length > 0 || take_word(reader, "Infinity") || take_word(reader, "-Infinity"))
        *sort = JSON_NUMBER;
    else if (take_word(reader, "true") || take_word(reader, "false"))
        *sort = JSON_TRUTH;
    else if (take_word(reader, "null") || take_word(reader, "NaN"))
        *sort = JSON_NULL;
    else
        return refuse(reader, "expected a value, such as 12, -0.5, \"text\", true or null");
    return true;
}

/* Sets the pair's sort and text. */
static bool read_value(struct lines_reader *reader, unsigned depth, struct json_pair *pair)
{
    char first = peek(reader);
    if (first == '"') {
        pair->sort = JSON_STRING;
        return read_string(reader, &reader->string, &pair->text);
    }
    const char *start = reader->at;
    pair->sort = JSON_NESTED;
    bool ok = first == '[' || first == '{' ? skip_nested(reader, depth + 1)
                                           : skip_bare_value(reader, &pair->sort);
    pair->text = (struct json_text){start, (size_t)(reader->at - start)};
    return ok;
}

/* Without a visitor it only checks, and leaves the reader's pair as it is. */
static bool read_object(struct lines_reader *reader, json_pair_visitor *visit, void *context,
                        unsigned depth)
{
    struct json_pair *pair = visit ? &reader->pair : &(struct json_pair){0};
    reader->at++;
    if (take(reader, '}'))
        return true;
    do {
        if (peek(reader) != '"')
            return refuse(reader, "expected a name in double quotes");
        if (!(visit ? read_string(reader, &reader->key, &pair->key) : skip_string(reader)))
            return false;
        if (!take(reader, ':'))
            return refuse(reader, "expected a colon");
        if (!read_value(reader, depth, pair))
            return false;
        if (visit && !visit(context, pair))
            return false;
    } while (take(reader, ','));
    return take(reader, '}') || refuse(reader, "expected a comma or }");
}

/* Passes blank lines, and the byte order marks of files that were joined. */
static bool find_object(struct lines_reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    for (;;) {
        if (!cursor_fill(cursor, reader->error))
            return false;
        if (json_is_space(*cursor->at))
            reader->line += ends_line(cursor->at++);
        else if (*cursor->at == '\xEF' && strncmp(cursor->at, "\xEF\xBB\xBF", 3) == 0)
            cursor->at += 3;
        else
            break;
    }
    reader->at = cursor->at;
    reader->end = cursor->at + MIN((size_t)(cursor->end - cursor->at), CURSOR_LOOKAHEAD);
    reader->pair.line = reader->line;
    return true;
}

static bool read_objects(struct lines_reader *reader, json_pair_visitor *visit, void *context)
{
    for (; find_object(reader); reader->pair.object++) {
        if (ran_out(reader))
            return true;
        if (*reader->at != '{')
            return refuse(reader, "expected {; each line holds one object, and nothing else");
        if (!read_object(reader, visit, context, 1))
            return false;
        reader->cursor.at = reader->at;
    }
    return false;
}

bool json_lines_walk(const struct spool *text, json_pair_visitor *visit, void *context,
                     uint64_t *objects, struct error *error)
{
    struct lines_reader reader = {.line = 1, .error = error};
    cursor_open(&reader.cursor, text, 0);
    bool ok = read_objects(&reader, visit, context);
    *objects = reader.pair.object;
    cursor_close(&reader.cursor);
    cJSON_Delete(reader.key);
    cJSON_Delete(reader.string);
    return ok;
}
