/*
 * Parsing takes three steps. A strict scan checks the text and copies it, with each number, and
 * each list of numbers, turned into a string that starts with a byte which UTF-8 never uses. cJSON
 * builds the tree from that copy. A walk then makes the marked strings raw nodes.
 */
#include "codecs/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "base/util.h"

#define NUMBER_MARK "\xFF"

struct scan {
    const char *start, *at, *end;
    const char *copied; /* the text before this is in `marked` */
    unsigned depth, max_depth;
    struct bytes marked;
    struct error *error;
};

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

size_t json_number_length(const char *text, const char *end)
{
    const char *digits = text + (text < end && *text == '-'), *at = skip_digits(digits, end);
    if (at == digits || (*digits == '0' && at > digits + 1))
        return 0;
    if (at < end && *at == '.') {
        digits = at + 1;
        at = skip_digits(digits, end);
    }
    if (at > digits && at < end && (*at == 'e' || *at == 'E')) {
        digits = at + 1 + (at + 1 < end && (at[1] == '+' || at[1] == '-'));
        at = skip_digits(digits, end);
    }
    return at == digits ? 0 : (size_t)(at - text);
}

/* The code unit of \uXXXX, or 0. */
static unsigned escaped_unit(const char *at, const char *end)
{
    char digits[5] = {0};
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return 0;
    memcpy(digits, at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (unsigned)strtoul(digits, NULL, 16) : 0;
}

static size_t escape_length(const char *at, const char *end)
{
    if (end - at >= 2 && at[1] && strchr("\"\\/bfnrt", at[1]))
        return 2;
    unsigned unit = escaped_unit(at, end);
    if ((unit & 0xFC00) == 0xD800)
        return (escaped_unit(at + 6, end) & 0xFC00) == 0xDC00 ? 12 : 0;
    return unit == 0 || (unit & 0xFC00) == 0xDC00 ? 0 : 6;
}

size_t json_string_length(const char *text, const char *end, const char **fault)
{
    for (const char *at = text + 1; at < end;) {
        unsigned char byte = (unsigned char)*at;
        size_t size = 1;
        if (byte == '"')
            return (size_t)(at + 1 - text);
        if (byte == '\\') {
            size = escape_length(at, end);
            *fault = "a string has a malformed escape, half a surrogate pair or \\u0000";
        } else if (byte >= 0x80) {
            size = utf8_character(at, (size_t)(end - at));
            *fault = "a string is not UTF-8";
        } else if (byte < ' ') {
            size = 0;
            *fault = "a string has a line end or control character; close it, or write \\n or \\t";
        }
        if (size == 0)
            return 0;
        at += size;
    }
    *fault = "a string lacks its closing quote";
    return 0;
}

static bool refuse(const struct scan *scan, const char *fault)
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
static char peek(struct scan *scan)
{
    scan->at = skip_spaces(scan->at, scan->end);
    return (char)(scan->at < scan->end ? *scan->at : '\0');
}

static bool take(struct scan *scan, char byte)
{
    bool found = peek(scan) == byte;
    scan->at += found;
    return found;
}

static bool take_word(struct scan *scan, const char *word)
{
    size_t length = strlen(word);
    bool found = (size_t)(scan->end - scan->at) >= length && memcmp(scan->at, word, length) == 0;
    scan->at += found ? length : 0;
    return found;
}

/* Copies the text up to `end` as a marked string, without its spaces. */
static void mark(struct scan *scan, const char *end)
{
    bytes_append(&scan->marked, scan->copied, (size_t)(scan->at - scan->copied));
    char *out = bytes_reserve(&scan->marked, (size_t)(end - scan->at) + 3);
    if (out) {
        out = stpcpy(out, "\"" NUMBER_MARK);
        for (const char *at = scan->at; at < end; at++) {
            *out = *at;
            out += *at > ' ';
        }
        *out++ = '"';
        bytes_resize(&scan->marked, (size_t)(out - scan->marked.data));
    }
    scan->at = scan->copied = end;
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

static bool scan_value(struct scan *scan);

static bool scan_string(struct scan *scan)
{
    const char *fault = NULL;
    size_t length = json_string_length(scan->at, scan->end, &fault);
    scan->at += length;
    return length > 0 || refuse(scan, fault);
}

static bool scan_list(struct scan *scan)
{
    const char *end = number_list_end(scan->at, scan->end);
    if (end) {
        mark(scan, end);
        return true;
    }
    scan->at++;
    if (take(scan, ']'))
        return true;
    do {
        if (!scan_value(scan))
            return false;
    } while (take(scan, ','));
    return take(scan, ']') || refuse(scan, "expected a comma or ]");
}

static bool scan_object(struct scan *scan)
{
    scan->at++;
    if (take(scan, '}'))
        return true;
    do {
        if (peek(scan) != '"')
            return refuse(scan, "expected a name in double quotes");
        if (!scan_string(scan) || !(take(scan, ':') || refuse(scan, "expected a colon")) ||
            !scan_value(scan))
            return false;
    } while (take(scan, ','));
    return take(scan, '}') || refuse(scan, "expected a comma or }");
}

static bool scan_value(struct scan *scan)
{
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
        mark(scan, scan->at + length);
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
    if (node->type == cJSON_String && node->valuestring[0] == NUMBER_MARK[0]) {
        memmove(node->valuestring, node->valuestring + 1, strlen(node->valuestring));
        node->type = cJSON_Raw;
    }
    for (cJSON *child = node->child; child; child = child->next) {
        if (!finish_node(child, error))
            return false;
    }
    return node->type != cJSON_Object || check_names(node, error);
}

static cJSON *build_tree(struct scan *scan)
{
    bytes_append(&scan->marked, scan->copied, (size_t)(scan->end - scan->copied));
    struct bytes *marked = &scan->marked;
    cJSON *root = marked->failed ? NULL : cJSON_ParseWithLength(marked->data, marked->length + 1);
    if (root ? finish_node(root, scan->error) : error_memory(scan->error))
        return root;
    cJSON_Delete(root);
    return NULL;
}

cJSON *json_parse(const char *text, size_t length, unsigned max_depth, struct error *error)
{
    text = length > 0 ? text : "";
    struct scan scan = {.at = text, .end = text + length, .error = error};
    scan.max_depth = MIN(max_depth, CJSON_NESTING_LIMIT - 1);
    take_word(&scan, "\xEF\xBB\xBF");
    scan.start = scan.copied = scan.at;
    bytes_reserve(&scan.marked, length + 64);
    bool ok = scan_value(&scan);
    if (ok && (scan.at = skip_spaces(scan.at, scan.end)) < scan.end)
        ok = refuse(&scan, "text follows the value; to send several, put them in one list");
    cJSON *root = ok ? build_tree(&scan) : NULL;
    bytes_free(&scan.marked);
    return root;
}

cJSON *json_member(const cJSON *object, const char *name)
{
    cJSON *member = cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, name) : NULL;
    return cJSON_IsNull(member) ? NULL : member;
}

bool json_is_number(const cJSON *node)
{
    return cJSON_IsRaw(node) && node->valuestring[0] != '[';
}

bool json_is_list(const cJSON *node)
{
    return cJSON_IsArray(node) || (cJSON_IsRaw(node) && node->valuestring[0] == '[');
}

bool json_special_number(const char *text, size_t length, double *value)
{
    static const struct {
        const char *text;
        double value;
    } specials[] = {{"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}};
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        if (length == strlen(specials[i].text) && memcmp(text, specials[i].text, length) == 0) {
            *value = specials[i].value;
            return true;
        }
    }
    return false;
}

bool json_number(const cJSON *node, struct number *number, struct error *error)
{
    if (json_is_number(node))
        return number_parse(node->valuestring, strlen(node->valuestring), number, error);
    number->dtype = DTYPE_FLOAT64;
    const char *text = cJSON_GetStringValue(node);
    return (text && json_special_number(text, strlen(text), &number->value.f)) ||
           error_set(error, ERROR_INVALID_REQUEST, "expected a number%s",
                     text ? ", without quotes" : "");
}
