/* JSON's numbers and strings, and the nodes of a parsed tree. */
#include "codecs/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "base/util.h"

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
