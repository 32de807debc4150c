/*
 * /openapi.json is the file of that name, which describes the routes, plus the schemas that follow
 * from the code: a job and a step of each kind, the kinds' names and the error codes.
 */
#include <inttypes.h>
#include <string.h>

#include "base/embedded.h"
#include "base/version.h"
#include "codecs/json.h"
#include "http/handlers.h"

#define SCHEMAS "#/components/schemas/"
#define REF(name) "\"$ref\":\"" SCHEMAS name "\""

enum {
    DOCUMENT_DEPTH = 32
};

static bool holds_steps(const struct param *param)
{
    return param->type == PARAM_JSON && strcmp(param->name, "steps") == 0;
}

static bool can_be_step(const struct kind *kind)
{
    return !holds_steps(&kind->params[0]);
}

static void put_choices(struct bytes *out, const char *const *choices)
{
    for (size_t i = 0; choices[i]; i++)
        bytes_printf(out, "%s\"%s\"", i ? "," : "\"type\":\"string\",\"enum\":[", choices[i]);
    bytes_putc(out, ']');
}

/* The members of a schema that say which values the field takes. */
static void put_values(struct bytes *out, const struct param *param)
{
    static const char *const plain[] = {
        [PARAM_INPUT] = REF("Input"),         [PARAM_COLUMNS] = REF("Columns"),
        [PARAM_KEYS] = REF("Keys"),           [PARAM_INTEGER] = REF("Int64"),
        [PARAM_NUMBER] = REF("Number"),       [PARAM_BOOLEAN] = "\"type\":\"boolean\"",
        [PARAM_TEXT] = "\"type\":\"string\"", [PARAM_EXPRESSION] = REF("Expression"),
        [PARAM_TABLE] = REF("Table"),
    };
    switch (param->type) {
    case PARAM_COUNT:
        bytes_printf(out, "\"type\":\"integer\",\"minimum\":%" PRIu64 ",\"maximum\":%" PRIu64,
                     param->min, param->max);
        break;
    case PARAM_CHOICE:
        put_choices(out, param->choices);
        break;
    case PARAM_CHOICES:
        bytes_puts(out, "\"oneOf\":[{");
        put_choices(out, param->choices);
        bytes_puts(out, "},{\"type\":\"array\",\"minItems\":1,\"uniqueItems\":true,\"items\":{");
        put_choices(out, param->choices);
        bytes_puts(out, "}}]");
        break;
    case PARAM_JSON:
        bytes_printf(out, "\"allOf\":[%s]", param->schema ? param->schema : "{}");
        if (holds_steps(param))
            bytes_puts(out, ",\"type\":\"array\",\"items\":{" REF("Step") "}");
        break;
    default:
        bytes_puts(out, plain[param->type]);
        if (param->max)
            bytes_printf(out, ",\"maxLength\":%" PRIu64, param->max);
    }
}

static void put_properties(struct bytes *out, const struct param *params)
{
    for (const struct param *param = params; param->name; param++) {
        bytes_printf(out, ",\"%s\":{\"description\":", param->name);
        json_put_string(out, param->help);
        bool bare = param->type >= PARAM_COUNT && param->type <= PARAM_BOOLEAN;
        if (param->fallback)
            bytes_printf(out, bare ? ",\"default\":%s" : ",\"default\":\"%s\"", param->fallback);
        bytes_putc(out, ',');
        put_values(out, param);
        bytes_putc(out, '}');
    }
}

/* What a job and a step of the kind share. It leaves the schema open, within its properties. */
static void open_schema(struct bytes *out, const struct kind *kind, const char *suffix)
{
    bytes_printf(out, "\"%s%s\":{\"description\":", kind->name, suffix);
    json_put_string(out, kind->summary);
    bytes_printf(out,
                 ",\"type\":\"object\",\"additionalProperties\":false,\"examples\":[%s],"
                 "\"required\":[\"kind\"",
                 kind->example);
    for (const struct param *param = kind->params; param->name; param++) {
        if (param->required)
            bytes_printf(out, ",\"%s\"", param->name);
    }
    bytes_printf(out, "],\"properties\":{\"kind\":{\"type\":\"string\",\"const\":\"%s\"}",
                 kind->name);
    put_properties(out, kind->params);
}

static void put_job(struct bytes *out, const struct kind *kind)
{
    open_schema(out, kind, "");
    put_properties(out, kind_common_params + 1); /* the first is `kind` */
    bytes_puts(out, "}},");
}

static void put_steps(struct bytes *out)
{
    for (size_t i = 0; kinds[i]; i++) {
        if (can_be_step(kinds[i])) {
            open_schema(out, kinds[i], "_step");
            bytes_puts(out, ",\"name\":{" REF("StepName") "}}},");
        }
    }
    bytes_puts(out, "\"Step\":{\"description\":\"A job in a pipeline.\",\"oneOf\":[");
    for (size_t i = 0, listed = 0; kinds[i]; i++) {
        if (can_be_step(kinds[i]))
            bytes_printf(out, "%s{" REF("%s_step") "}", listed++ ? "," : "", kinds[i]->name);
    }
    bytes_puts(out, "]},");
}

static void put_schemas(struct bytes *out)
{
    bytes_putc(out, '{');
    for (size_t i = 0; kinds[i]; i++)
        put_job(out, kinds[i]);
    put_steps(out);
    bytes_puts(out, "\"Job\":{\"discriminator\":{\"propertyName\":\"kind\"},\"oneOf\":[");
    for (size_t i = 0; kinds[i]; i++)
        bytes_printf(out, "%s{" REF("%s") "}", i ? "," : "", kinds[i]->name);
    bytes_puts(out, "]},\"KindName\":{\"type\":\"string\",\"enum\":[");
    for (size_t i = 0; kinds[i]; i++)
        bytes_printf(out, "%s\"%s\"", i ? "," : "", kinds[i]->name);
    bytes_puts(out, "]},\"ErrorCode\":{\"type\":\"string\",\"enum\":[");
    for (enum error_code code = ERROR_NONE + 1; code < ERROR_CODE_COUNT; code++)
        bytes_printf(out, "%s\"%s\"", code > ERROR_NONE + 1 ? "," : "", error_name(code));
    bytes_puts(out, "]}}");
}

static bool add_schemas(cJSON *schemas, struct error *error)
{
    struct bytes text = {0};
    put_schemas(&text);
    cJSON *made = bytes_check(&text, error)
                      ? json_parse(text.data, text.length, DOCUMENT_DEPTH, error)
                      : NULL;
    bytes_free(&text);
    if (!made)
        return false;
    /* A member keeps its name as it moves, and appending it allocates nothing. */
    while (made->child)
        cJSON_AddItemToArray(schemas, cJSON_DetachItemViaPointer(made, made->child));
    cJSON_Delete(made);
    return true;
}

void http_get_openapi(struct request *request)
{
    const struct embedded *file = embedded_find("server/http/openapi.json");
    struct bytes body = {0};
    struct error error;
    cJSON *document = json_parse(file->data, file->length, DOCUMENT_DEPTH, &error);
    bool ok = document &&
              add_schemas(json_member(json_member(document, "components"), "schemas"), &error) &&
              (cJSON_AddStringToObject(json_member(document, "info"), "version", CLERKD_VERSION) ||
               error_memory(&error));
    if (ok)
        json_put_node(&body, document);
    cJSON_Delete(document);
    reply_outcome(request, ok, &body, &error);
}
