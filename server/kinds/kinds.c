#include "kinds/kinds.h"

#include <string.h>

#include "engine/param.h"

/* A row for each kind, in the order that they are listed in. NAME.c defines NAME_kind. */
#define KINDS(X)     \
    X(pair_match)    \
    X(bingo)         \
    X(reduce_by_key) \
    X(count_if)      \
    X(set_op)        \
    X(sort)          \
    X(scan)          \
    X(query)         \
    X(join)          \
    X(pipeline)

#define DECLARE(name) extern const struct kind name##_kind;
#define LIST(name) &name##_kind,

KINDS(DECLARE)
const struct kind *const kinds[] = {KINDS(LIST) NULL};
_Static_assert(COUNT_OF(kinds) <= KINDS_MAX, "the queue counts jobs for this many kinds");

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
