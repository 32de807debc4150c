#include "codecs/delimited.h"

#include <inttypes.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum byte_class {
    CLASS_BLANK = 1,
    CLASS_DELIMITER = 2,
    CLASS_LINE_END = 4, /* the NUL after the window is one too */
    CLASS_CELL_END = CLASS_DELIMITER | CLASS_LINE_END,
};

void delimited_open(struct delimited *reader, const struct spool *text, struct text_position from,
                    char delimiter, bool quotes)
{
    *reader = (struct delimited){.line = from.line, .delimiter = delimiter, .quotes = quotes};
    cursor_open(&reader->cursor, text, from.offset);
    uint8_t *classes = reader->classes;
    classes[' '] = classes['\t'] = CLASS_BLANK;
    if (delimiter == DELIMITER_SPACES)
        classes[' '] = classes['\t'] = CLASS_BLANK | CLASS_DELIMITER;
    else
        classes[(unsigned char)delimiter] = CLASS_DELIMITER;
    classes['\n'] = classes['\r'] = classes['\0'] = CLASS_LINE_END;
}

void delimited_close(struct delimited *reader)
{
    cursor_close(&reader->cursor);
    bytes_free(&reader->unquoted);
}

struct text_position delimited_position(const struct delimited *reader)
{
    return (struct text_position){.offset = cursor_offset(&reader->cursor), .line = reader->line};
}

static inline bool is_class(const struct delimited *reader, char byte, unsigned classes)
{
    return reader->classes[(unsigned char)byte] & classes;
}

static inline const char *skip_class(const struct delimited *reader, const char *at,
                                     unsigned classes)
{
    while (is_class(reader, *at, classes))
        at++;
    return at;
}

static inline const char *find_class(const struct delimited *reader, const char *at,
                                     unsigned classes)
{
    while (!is_class(reader, *at, classes))
        at++;
    return at;
}

static bool refuse_long_cell(const struct delimited *reader, struct error *error)
{
    return error_at(error, ERROR_BAD_FILE, "delimiter",
                    "line %" PRIu64 " has a cell of more than a megabyte; name the delimiter",
                    reader->line);
}

/* Moves past the delimiter or line end at `at`, which must not be the window's edge. */
static inline bool pass_end(struct delimited *reader, const char *at, struct error *error)
{
    struct cursor *cursor = &reader->cursor;
    if (at + 1 >= cursor->end && cursor->unread > 0)
        return refuse_long_cell(reader, error);
    reader->line += is_class(reader, *at, CLASS_LINE_END);
    cursor->at = at + (*at != '\0') + (*at == '\r' && at[1] == '\n');
    return true;
}

/* Programs that quote every cell write an empty row as "","". A lone "" is an empty cell. */
static const char *skip_empty_cells(const struct delimited *reader, const char *at)
{
    for (;; at += 2) {
        at = skip_class(reader, at, CLASS_BLANK | CLASS_DELIMITER);
        if (*at != '"' || at[1] != '"' || !reader->quotes || reader->delimiter == DELIMITER_NONE)
            return at;
    }
}

bool delimited_find_row(struct delimited *reader, bool *found, struct error *error)
{
    struct cursor *cursor = &reader->cursor;
    for (;; reader->empty_rows++) {
        if (!cursor_fill(cursor, error))
            return false;
        while (*cursor->at == BYTE_ORDER_MARK[0] && strncmp(cursor->at, BYTE_ORDER_MARK, 3) == 0)
            cursor->at += 3;
        const char *at = skip_empty_cells(reader, cursor->at);
        *found = !is_class(reader, *at, CLASS_LINE_END);
        if (!*found && reader->kept_empty_cells)
            *found = delimited_count_cells(reader) == reader->kept_empty_cells;
        if (*found || cursor->at == cursor->end)
            return true;
        if (!pass_end(reader, at, error))
            return false;
    }
}

static uint64_t count_line_ends(const char *text, size_t length)
{
    uint64_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
    return count;
}

static bool undouble_quotes(struct delimited *reader, struct cell *cell, struct error *error)
{
    bytes_resize(&reader->unquoted, 0);
    char *out = bytes_reserve(&reader->unquoted, cell->length);
    if (!out)
        return error_memory(error);
    for (size_t i = 0; i < cell->length; i += 1 + (cell->text[i] == '"'))
        *out++ = cell->text[i];
    cell->text = reader->unquoted.data;
    cell->length = (size_t)(out - cell->text);
    return true;
}

static bool refuse_quote(const struct delimited *reader, const char *fault, struct error *error)
{
    return error_at(error, ERROR_BAD_FILE, "quotes",
                    "line %" PRIu64 " has a quoted cell that %s; double any quote inside a cell, "
                    "or add ?quotes=false if quotes are ordinary text in this file",
                    reader->line, fault);
}

/*
 * Reads the cell whose opening quote is at `start`, and gives where it ends. One such as
 * `"Big" Joe` is not quoted but merely starts with a quotation, and is left to the caller.
 */
static bool read_quoted(struct delimited *reader, const char *start, struct cell *cell,
                        const char **end, struct error *error)
{
    const char *close = strchr(start + 1, '"');
    bool doubled = close && close[1] == '"';
    while (close && close[1] == '"')
        close = strchr(close + 2, '"');
    if (!close)
        return refuse_quote(reader, "is not closed, within a megabyte", error);
    *end = is_class(reader, close[1], CLASS_CELL_END) ? close + 1
                                                      : skip_class(reader, close + 1, CLASS_BLANK);
    if (!is_class(reader, **end, CLASS_CELL_END)) {
        if (find_class(reader, start, CLASS_CELL_END) > close && close[-1] != '\\')
            return true;
        return refuse_quote(reader, "goes on after its closing quote", error);
    }
    *cell = (struct cell){.text = start + 1, .length = (size_t)(close - start - 1), .quoted = true};
    uint64_t line_ends = count_line_ends(cell->text, cell->length);
    cell->has_line_end = line_ends > 0;
    reader->line += line_ends;
    return doubled ? undouble_quotes(reader, cell, error) : true;
}

bool delimited_read_cell(struct delimited *reader, struct cell *cell, struct error *error)
{
    if (!cursor_fill(&reader->cursor, error))
        return false;
    const char *start = skip_class(reader, reader->cursor.at, CLASS_BLANK), *end = start;
    cell->quoted = false;
    if (*start == '"' && reader->quotes && !read_quoted(reader, start, cell, &end, error))
        return false;
    if (!cell->quoted) {
        const char *trimmed = end = find_class(reader, start, CLASS_CELL_END);
        while (trimmed > start && is_class(reader, trimmed[-1], CLASS_BLANK))
            trimmed--;
        cell->text = start;
        cell->length = (size_t)(trimmed - start);
    }
    if (reader->delimiter == DELIMITER_SPACES) {
        const char *next = skip_class(reader, end, CLASS_BLANK);
        end = is_class(reader, *next, CLASS_LINE_END) ? next : end;
    }
    cell->ends_row = is_class(reader, *end, CLASS_LINE_END);
    return pass_end(reader, end, error);
}

char delimited_peek_byte(const struct delimited *reader)
{
    return *skip_class(reader, reader->cursor.at, CLASS_BLANK);
}

struct cell delimited_peek_line(const struct delimited *reader)
{
    const char *start = skip_class(reader, reader->cursor.at, CLASS_BLANK);
    return (struct cell){.text = start,
                         .length = (size_t)(find_class(reader, start, CLASS_LINE_END) - start)};
}

size_t delimited_count_cells(const struct delimited *reader)
{
    struct cell line = delimited_peek_line(reader);
    size_t count = 1;
    bool quoted = false;
    for (const char *at = line.text; at < line.text + line.length; at++) {
        quoted ^= reader->quotes && *at == '"';
        count +=
            !quoted && is_class(reader, *at, CLASS_DELIMITER) &&
            (reader->delimiter != DELIMITER_SPACES || !is_class(reader, at[1], CLASS_CELL_END));
    }
    return count;
}

bool delimited_skip_line(struct delimited *reader, struct error *error)
{
    if (!cursor_fill(&reader->cursor, error))
        return false;
    return pass_end(reader, find_class(reader, reader->cursor.at, CLASS_LINE_END), error);
}
