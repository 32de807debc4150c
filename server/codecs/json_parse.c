/*
 * Parsing takes three steps. A strict scan checks the text and copies it, with whatever is to be a
 * raw node turned into a string that starts with RAW_MARK. cJSON builds the tree from that copy. A
 * walk then makes the marked strings raw nodes.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "codecs/json.h"

/* Bytes that UTF-8 never uses. Within a marked string, the last two stand for " and \. */
#define RAW_MARK '\xFF'
#define RAW_QUOTE '\xFE'
#define RAW_BACKSLASH '\xFD'

#define LONG_LIST_BYTES (64 * KIB)

enum {
    LONG_LIST_VALUES = 1000
};

struct json_scan {
    const char *start, *at, *end;
    unsigned depth, max_depth;
    size_t outermost_count; /* of the elements of a list at the top */
    struct error *error;

    bool only_checks; /* and leaves the rest alone */
    bool packs_long_lists;
    size_t nodes, max_nodes;
    const char *copied; /* the text before this is in `marked` */
    struct bytes marked;
};

static bool refuse(const struct json_scan *scan, const char *fault)
{
    size_t line = 1, column = 1;
    for (const char *at = scan->start; at < scan->at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    return error_set(scan->error, ERROR_INVALID_JSON, "invalid JSON at line %zu, column %zu%s: %s",
                     line, column, scan->at == scan->end ? ", where the text ends" : "", fault);
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && json_is_space(*at))
        at++;
    return at;
}

/* Skips spaces, and gives the byte after them; NUL at the end. */
static char peek(struct json_scan *scan)
{
    scan->at = skip_spaces(scan->at, scan->end);
    return (char)(scan->at < scan->end ? *scan->at : '\0');
}

static bool take(struct json_scan *scan, char byte)
{
    bool found = peek(scan) == byte;
    scan->at += found;
    return found;
}

static bool take_word(struct json_scan *scan, const char *word)
{
    size_t length = strlen(word);
    bool found = (size_t)(scan->end - scan->at) >= length && memcmp(scan->at, word, length) == 0;
    scan->at += found ? length : 0;
    return found;
}

/* Copies well-formed JSON without its spaces, in a form that a string can hold. */
static char *disguise(char *out, const char *at, const char *end)
{
    for (bool in_string = false, escaped = false; at < end; at++) {
        char byte = *at;
        if (byte == '"' && !escaped)
            in_string = !in_string;
        escaped = byte == '\\' && !escaped;
        if (byte == '"')
            *out++ = RAW_QUOTE;
        else if (byte == '\\')
            *out++ = RAW_BACKSLASH;
        else if (in_string || !json_is_space(byte))
            *out++ = byte;
    }
    return out;
}

/* Undoes that, and drops the mark. */
static void reveal(char *text)
{
    do {
        if (text[1] == RAW_QUOTE)
            *text = '"';
        else if (text[1] == RAW_BACKSLASH)
            *text = '\\';
        else
            *text = text[1];
    } while (*text++);
}

/* Makes a raw node of the text from `start` to `end`, and goes on from there. */
static void mark(struct json_scan *scan, const char *start, const char *end)
{
    scan->at = end;
    if (scan->only_checks)
        return;
    bytes_append(&scan->marked, scan->copied, (size_t)(start - scan->copied));
    scan->copied = end;
    char *out = bytes_reserve(&scan->marked, (size_t)(end - start) + 3);
    if (!out)
        return;
    *out++ = '"';
    *out++ = RAW_MARK;
    out = disguise(out, start, end);
    *out++ = '"';
    bytes_resize(&scan->marked, (size_t)(out - scan->marked.data));
}

/* Where the list at `at` ends, if it has numbers and nothing else. */
static const char *number_list_end(const char *at, const char *end)
{
    do {
        at = skip_spaces(at + 1, end);
        size_t length = json_number_length(at, end);
        at = skip_spaces(at + length, end);
        if (length == 0 || at == end)
            return NULL;
    } while (*at == ',');
    return *at == ']' ? at + 1 : NULL;
}

/* A look ahead, which leaves any fault to the scan. A list that holds an object is never long. */
static bool is_long_list(const char *start, const char *end)
{
    size_t values = 1, depth = 0;
    const char *fault;
    for (const char *at = start; at < end && *at != '{';) {
        size_t length = *at == '"' ? json_string_length(at, end, &fault) : 1;
        if (length == 0)
            return false;
        values += *at == ',';
        depth += *at == '[';
        depth -= *at == ']';
        at += length;
        if (depth == 0)
            return values > LONG_LIST_VALUES || (size_t)(at - start) > LONG_LIST_BYTES;
    }
    return false;
}

static bool scan_value(struct json_scan *scan);

static bool scan_string(struct json_scan *scan)
{
    const char *fault = NULL;
    size_t length = json_string_length(scan->at, scan->end, &fault);
    scan->at += length;
    return length > 0 || refuse(scan, fault);
}

static bool scan_elements(struct json_scan *scan)
{
    scan->at++;
    if (take(scan, ']'))
        return true;
    do {
        if (!scan_value(scan))
            return false;
        scan->outermost_count += scan->depth == 1;
    } while (take(scan, ','));
    return take(scan, ']') || refuse(scan, "expected a comma or ]");
}

static bool scan_list(struct json_scan *scan)
{
    const char *start = scan->at, *end = number_list_end(start, scan->end);
    if (end) {
        mark(scan, start, end);
        return true;
    }
    if (scan->only_checks || !scan->packs_long_lists || !is_long_list(start, scan->end))
        return scan_elements(scan);
    scan->only_checks = true;
    bool ok = scan_elements(scan);
    scan->only_checks = false;
    if (ok)
        mark(scan, start, scan->at);
    return ok;
}

static bool scan_object(struct json_scan *scan)
{
    scan->at++;
    if (take(scan, '}'))
        return true;
    do {
        if (peek(scan) != '"')
            return refuse(scan, "expected a name in double quotes");
        if (!scan_string(scan))
            return false;
        if (!take(scan, ':'))
            return refuse(scan, "expected a colon");
        if (!scan_value(scan))
            return false;
    } while (take(scan, ','));
    return take(scan, '}') || refuse(scan, "expected a comma or }");
}

static bool scan_value(struct json_scan *scan)
{
    if (!scan->only_checks && ++scan->nodes > scan->max_nodes)
        return error_set(
            scan->error, ERROR_TOO_LARGE,
            "the JSON has more than %zu values outside its long lists; upload its inputs "
            "with `curl -T FILE URL/arrays/`",
            scan->max_nodes);
    char first = peek(scan);
    if (first == '"')
        return scan_string(scan);
    if (first == '[' || first == '{') {
        if (++scan->depth > scan->max_depth)
            return refuse(scan, "lists and objects are nested too deeply");
        bool ok = first == '[' ? scan_list(scan) : scan_object(scan);
        scan->depth--;
        return ok;
    }
    size_t length = json_number_length(scan->at, scan->end);
    if (length > 0) {
        mark(scan, scan->at, scan->at + length);
        return true;
    }
    if (take_word(scan, "true") || take_word(scan, "false") || take_word(scan, "null"))
        return true;
    if (take_word(scan, "NaN") || take_word(scan, "Infinity") || take_word(scan, "-Infinity"))
        return refuse(scan, "write \"NaN\", \"Infinity\" and \"-Infinity\" in double quotes");
    return refuse(scan, "expected a value, such as 12, -0.5, \"text\", a list or an object");
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool check_names(const cJSON *object, struct error *error)
{
    const char *few[16], **names = few;
    size_t count = (size_t)cJSON_GetArraySize(object), filled = 0;
    if (count > COUNT_OF(few) && !(names = malloc(count * sizeof *names)))
        return error_memory(error);
    for (const cJSON *member = object->child; member; member = member->next)
        names[filled++] = member->string;
    qsort(names, filled, sizeof *names, compare_names);
    bool ok = true;
    for (size_t i = 1; ok && i < filled; i++) {
        if (strcmp(names[i - 1], names[i]) == 0)
            ok = error_at(error, ERROR_INVALID_JSON, names[i],
                          "an object has \"%.200s\" twice; give it once", names[i]);
    }
    if (names != few)
        free(names);
    return ok;
}

static bool finish_node(cJSON *node, struct error *error)
{
    if (node->type == cJSON_String && node->valuestring[0] == RAW_MARK) {
        reveal(node->valuestring);
        node->type = cJSON_Raw;
    }
    for (cJSON *child = node->child; child; child = child->next) {
        if (!finish_node(child, error))
            return false;
    }
    return node->type != cJSON_Object || check_names(node, error);
}

/* Parses the value at `scan->at`, and moves past it. */
static cJSON *parse_value(struct json_scan *scan)
{
    struct bytes *marked = &scan->marked;
    scan->copied = scan->at;
    if (!scan_value(scan)) {
        bytes_free(marked);
        return NULL;
    }
    bytes_append(marked, scan->copied, (size_t)(scan->at - scan->copied));
    cJSON *root = marked->failed ? NULL : cJSON_ParseWithLength(marked->data, marked->length + 1);
    bytes_free(marked);
    if (root ? finish_node(root, scan->error) : error_memory(scan->error))
        return root;
    cJSON_Delete(root);
    return NULL;
}

static struct json_scan begin_scan(const char *text, size_t length, unsigned max_depth,
                                   struct error *error)
{
    text = length > 0 ? text : "";
    struct json_scan scan = {
        .at = text,
        .end = text + length,
        .max_depth = MIN(max_depth, CJSON_NESTING_LIMIT - 1),
        .max_nodes = SIZE_MAX,
        .error = error,
    };
    take_word(&scan, "\xEF\xBB\xBF");
    scan.start = scan.at;
    return scan;
}

static bool check_end(struct json_scan *scan)
{
    scan->at = skip_spaces(scan->at, scan->end);
    return scan->at == scan->end ||
           refuse(scan, "text follows the value; to send several, put them in one list");
}

cJSON *json_parse(const char *text, size_t length, unsigned max_depth, struct error *error)
{
    struct json_scan scan = begin_scan(text, length, max_depth, error);
    cJSON *root = parse_value(&scan);
    if (root && !check_end(&scan)) {
        cJSON_Delete(root);
        return NULL;
    }
    return root;
}

bool json_items_open(struct json_items *items, const char *text, size_t length, unsigned max_depth,
                     struct error *error)
{
    struct json_scan scan = begin_scan(text, length, max_depth, error);
    bool is_list = peek(&scan) == '[' && !number_list_end(scan.at, scan.end);
    *items = (struct json_items){.is_list = is_list, .at = scan.at + is_list, .end = scan.end};
    scan.only_checks = true;
    if (!scan_value(&scan) || !check_end(&scan))
        return false;
    items->count = is_list ? scan.outermost_count : 1;
    return true;
}

cJSON *json_items_next(struct json_items *items, size_t max_nodes, struct error *error)
{
    struct json_scan scan =
        begin_scan(items->at, (size_t)(items->end - items->at), UINT_MAX, error);
    scan.packs_long_lists = true;
    scan.max_nodes = max_nodes;
    cJSON *item = parse_value(&scan);
    take(&scan, ',');
    items->at = scan.at;
    return item;
}
