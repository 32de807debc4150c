/* The writing half of json.h. */
#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "codecs/json.h"

static void put_children(struct bytes *out, const cJSON *node)
{
    bool is_object = cJSON_IsObject(node);
    bytes_putc(out, is_object ? '{' : '[');
    for (const cJSON *child = node->child; child; child = child->next) {
        if (child != node->child)
            bytes_putc(out, ',');
        if (is_object) {
            json_put_string(out, child->string);
            bytes_putc(out, ':');
        }
        json_put_node(out, child);
    }
    bytes_putc(out, is_object ? '}' : ']');
}

void json_put_node(struct bytes *out, const cJSON *node)
{
    if (cJSON_IsRaw(node))
        bytes_puts(out, node->valuestring);
    else if (cJSON_IsString(node))
        json_put_string(out, node->valuestring);
    else if (cJSON_IsArray(node) || cJSON_IsObject(node))
        put_children(out, node);
    else if (cJSON_IsNumber(node))
        json_put_number(out, DTYPE_FLOAT64, (union scalar){.f = node->valuedouble});
    else if (cJSON_IsBool(node))
        bytes_puts(out, cJSON_IsTrue(node) ? "true" : "false");
    else
        bytes_puts(out, "null");
}

void json_put_text(struct bytes *out, const char *text, size_t length)
{
    bytes_putc(out, '"');
    utf8_escape(out, text, length, true);
    bytes_putc(out, '"');
}

void json_put_string(struct bytes *out, const char *text)
{
    if (text)
        json_put_text(out, text, strlen(text));
    else
        bytes_puts(out, "null");
}

void json_put_number(struct bytes *out, enum dtype dtype, union scalar value)
{
    char text[NUMBER_TEXT_SIZE];
    size_t length = number_format(dtype, value, text);
    if (dtype_is_float(dtype) && !isfinite(value.f))
        json_put_text(out, text, length);
    else
        bytes_append(out, text, length);
}

void json_put_error(struct bytes *out, const struct error *error)
{
    bytes_printf(out, "{\"code\":\"%s\",\"message\":", error_name(error->code));
    json_put_string(out, error->message);
    if (error->field[0]) {
        bytes_puts(out, ",\"field\":");
        json_put_string(out, error->field);
    }
    if (error->count) {
        bytes_puts(out, ",\"count\":");
        json_put_number(out, DTYPE_UINT64, (union scalar){.u = error->count});
    }
    bytes_putc(out, '}');
}
