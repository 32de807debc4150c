#include "kinds/kinds.h"

#include <string.h>

#include "engine/param.h"

extern const struct kind bingo_kind;
extern const struct kind count_if_kind;
extern const struct kind pair_match_kind;
extern const struct kind reduce_by_key_kind;
extern const struct kind scan_kind;
extern const struct kind set_op_kind;
extern const struct kind sort_kind;

const struct kind *const kinds[] = {
    &pair_match_kind, &bingo_kind, &reduce_by_key_kind, &count_if_kind,
    &set_op_kind,     &sort_kind,  &scan_kind,          NULL,
};

const struct kind *kind_find(const char *name)
{
    const struct kind *const *kind = kinds;
    while (*kind && strcmp((*kind)->name, name) != 0)
        kind++;
    return *kind;
}

const struct kind *kind_of_request(const cJSON *request, struct error *error)
{
    if (!cJSON_IsObject(request)) {
        error_fill(error, ERROR_INVALID_REQUEST, "",
                   "a job is a JSON object; GET /kinds shows examples");
        return NULL;
    }
    const char *name = cJSON_GetStringValue(json_member(request, "kind"));
    const struct kind *kind = name ? kind_find(name) : NULL;
    if (kind)
        return kind;

    struct name_list names = {""};
    for (size_t i = 0; kinds[i]; i++)
        name_list_add(&names, kinds[i]->name);
    error_fill(error, name ? ERROR_UNKNOWN_KIND : ERROR_INVALID_REQUEST, "kind",
               "kind must be one of %s", names.text);
    return NULL;
}
