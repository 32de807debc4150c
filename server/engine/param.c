#include "engine/param.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const struct param kind_common_params[] = {
    {"kind", PARAM_TEXT, "Which kind of job this is.", .required = true},
    {"priority", PARAM_INTEGER, "Higher runs first, and interrupts a long job.", .fallback = "0"},
    {"label", PARAM_TEXT, "Your own name for the job, to find it by.", .max = 1000},
    {"device", PARAM_TEXT, "auto, all, gpu, cpu, or part of a device's name.", .fallback = "auto",
     .max = 127},
    {"timeout_s", PARAM_NUMBER, .help = "Fail an attempt that runs longer than this many seconds."},
    {"repeat", PARAM_COUNT, "Compute this many times, and report the spread of the times.",
     .fallback = "1", .min = 1, .max = 1000000},
    {0},
};

void name_list_add(struct name_list *names, const char *name)
{
    size_t used = strlen(names->text);
    snprintf(names->text + used, sizeof names->text - used, "%s%s", used ? ", " : "", name);
}

static struct name_list names_of(const char *const *list)
{
    struct name_list names = {""};
    for (; *list; list++)
        name_list_add(&names, *list);
    return names;
}

static int index_of(const char *const *list, const char *name)
{
    for (int i = 0; name && list[i]; i++) {
        if (strcmp(list[i], name) == 0)
            return i;
    }
    return -1;
}

static const struct param *find_in(const struct param *params, const char *name)
{
    for (; params->name; params++) {
        if (strcmp(params->name, name) == 0)
            return params;
    }
    return NULL;
}

/* What a step has in their place. */
static const struct param step_params[] = {
    {"kind", PARAM_TEXT, "Which kind of step this is.", .required = true},
    {"name", PARAM_TEXT, .help = "What later steps call it."},
    {0},
};

const struct param *param_find(const struct kind *kind, const char *name)
{
    const struct param *param = find_in(kind->params, name);
    return param ? param : find_in(kind_common_params, name);
}

int param_choice_index(const struct param *param, const char *choice)
{
    return index_of(param->choices, choice);
}

bool param_check_members(const cJSON *object, const char *const *names, const char *field,
                         struct error *error)
{
    const cJSON *member;
    cJSON_ArrayForEach (member, object) {
        if (index_of(names, member->string) >= 0)
            continue;
        char path[sizeof error->field];
        snprintf(path, sizeof path, "%s.%s", field, member->string);
        return error_at(error, ERROR_UNKNOWN_FIELD, path, "%s has no field \"%.100s\"; it takes %s",
                        field, member->string, names_of(names).text);
    }
    return true;
}

bool param_read_number(const cJSON *node, enum dtype dtype, union scalar *value)
{
    struct number number;
    struct error ignored;
    return node && json_number(node, &number, &ignored) && number_convert(number, dtype, value);
}

static bool check_choice(const struct param *param, const cJSON *node, struct error *error)
{
    return param_choice_index(param, cJSON_GetStringValue(node)) >= 0 ||
           error_invalid(error, param->name, "%s must be one of %s%s", param->name,
                         names_of(param->choices).text,
                         param->type == PARAM_CHOICES ? ", or a list of them" : "");
}

static bool check_choices(const struct param *param, const cJSON *node, struct error *error)
{
    if (!cJSON_IsArray(node) || !node->child)
        return check_choice(param, node, error);
    uint64_t seen = 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, node) {
        if (!check_choice(param, item, error))
            return false;
        uint64_t bit = UINT64_C(1) << (param_choice_index(param, item->valuestring) & 63);
        if (seen & bit)
            return error_invalid(error, param->name, "%s names %s twice; name it once", param->name,
                                 item->valuestring);
        seen |= bit;
    }
    return true;
}

static bool check_text(const struct param *param, const cJSON *node, struct error *error)
{
    if (!cJSON_IsString(node))
        return error_invalid(error, param->name, "%s must be text, in quotes", param->name);
    return param->max == 0 || strlen(node->valuestring) <= param->max ||
           error_invalid(error, param->name, "%s must be %" PRIu64 " bytes at most", param->name,
                         param->max);
}

static bool check_value(const struct param *param, const cJSON *node, struct error *error)
{
    const char *name = param->name;
    union scalar value;
    struct number number;
    switch (param->type) {
    case PARAM_COUNT:
        return (param_read_number(node, DTYPE_UINT64, &value) && value.u >= param->min &&
                value.u <= param->max) ||
               error_invalid(error, name, "%s must be an integer from %" PRIu64 " to %" PRIu64,
                             name, param->min, param->max);
    case PARAM_INTEGER:
        return param_read_number(node, DTYPE_INT64, &value) ||
               error_invalid(error, name, "%s must be an integer that fits int64", name);
    case PARAM_NUMBER:
        return json_number(node, &number, error) || error_wrap(error, "%s", name) ||
               error_blame(error, name);
    case PARAM_BOOLEAN:
        return cJSON_IsBool(node) || error_invalid(error, name, "%s must be true or false", name);
    case PARAM_TEXT:
    case PARAM_EXPRESSION:
        return check_text(param, node, error);
    case PARAM_CHOICE:
        return check_choice(param, node, error);
    case PARAM_CHOICES:
        return check_choices(param, node, error);
    default:
        return true;
    }
}

static bool refuse_unknown(const struct kind *kind, const struct param *common, const char *name,
                           struct error *error)
{
    if (find_in(kind_common_params, name))
        return error_at(error, ERROR_UNKNOWN_FIELD, name,
                        "%s belongs to the whole pipeline; put it beside steps", name);
    struct name_list names = {""};
    for (const struct param *param = kind->params; param->name; param++)
        name_list_add(&names, param->name);
    for (const struct param *param = common; param->name; param++)
        name_list_add(&names, param->name);
    return error_at(error, ERROR_UNKNOWN_FIELD, name, "%s has no field \"%.100s\"; it takes %s",
                    kind->name, name, names.text);
}

bool param_check_all(const struct kind *kind, const cJSON *request, bool is_step,
                     struct error *error)
{
    const struct param *common = is_step ? step_params : kind_common_params;
    const cJSON *member;
    cJSON_ArrayForEach (member, request) {
        if (cJSON_IsNull(member) && param_find(kind, member->string))
            continue;
        const struct param *param = find_in(kind->params, member->string);
        if (!param)
            param = find_in(common, member->string);
        if (!param)
            return refuse_unknown(kind, common, member->string, error);
        if (!cJSON_IsNull(member) && !check_value(param, member, error))
            return false;
    }
    for (const struct param *param = kind->params; param->name; param++) {
        if (param->required && !json_member(request, param->name))
            return error_invalid(error, param->name, "%s needs %s. %s", kind->name, param->name,
                                 param->help);
    }
    return true;
}
