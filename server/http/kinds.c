/* /kinds: the descriptors, as JSON. */
#include <inttypes.h>

#include "codecs/json.h"
#include "http/handlers.h"

static const char *const type_names[] = {
    [PARAM_INPUT] = "array",     [PARAM_COLUMNS] = "columns", [PARAM_KEYS] = "keys",
    [PARAM_COUNT] = "integer",   [PARAM_INTEGER] = "integer", [PARAM_NUMBER] = "number",
    [PARAM_BOOLEAN] = "boolean", [PARAM_TEXT] = "text",       [PARAM_EXPRESSION] = "expression",
    [PARAM_CHOICE] = "choice",   [PARAM_CHOICES] = "choices", [PARAM_JSON] = "json",
    [PARAM_TABLE] = "table",
};

static void put_param(struct bytes *out, const struct param *param)
{
    bytes_printf(out, "{\"name\":\"%s\",\"type\":\"%s\",\"required\":%s,\"help\":", param->name,
                 type_names[param->type], param->required ? "true" : "false");
    json_put_string(out, param->help);
    if (param->fallback) {
        bool bare = param->type >= PARAM_COUNT && param->type <= PARAM_BOOLEAN;
        bytes_printf(out, bare ? ",\"default\":%s" : ",\"default\":\"%s\"", param->fallback);
    }
    if (param->type == PARAM_COUNT)
        bytes_printf(out, ",\"min\":%" PRIu64 ",\"max\":%" PRIu64, param->min, param->max);
    for (size_t i = 0; param->choices && param->choices[i]; i++)
        bytes_printf(out, "%s\"%s\"%s", i ? "," : ",\"choices\":[", param->choices[i],
                     param->choices[i + 1] ? "" : "]");
    if (param->schema)
        bytes_printf(out, ",\"schema\":%s", param->schema);
    bytes_putc(out, '}');
}

static void put_params(struct bytes *out, const struct param *params)
{
    bytes_putc(out, '[');
    for (size_t i = 0; params[i].name; i++) {
        bytes_puts(out, i ? "," : "");
        put_param(out, &params[i]);
    }
    bytes_putc(out, ']');
}

void http_list_kinds(struct request *request)
{
    struct bytes body = {0};
    bytes_puts(&body, "{\"kinds\":[");
    for (size_t i = 0; kinds[i]; i++) {
        bytes_printf(&body, "%s{\"name\":\"%s\",\"summary\":", i ? "," : "", kinds[i]->name);
        json_put_string(&body, kinds[i]->summary);
        bytes_puts(&body, ",\"params\":");
        put_params(&body, kinds[i]->params);
        bytes_printf(&body, ",\"example\":%s,\"example_result\":%s}", kinds[i]->example,
                     kinds[i]->example_result);
    }
    bytes_puts(&body, "],\"common_params\":");
    put_params(&body, kind_common_params);
    bytes_putc(&body, '}');
    reply_json(request, MHD_HTTP_OK, &body, NULL);
}
