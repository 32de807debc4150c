#include "http/preconditions.h"

#include <string.h>

#define SEPARATORS ", \t"

/* A tag that has lost its quotes to a shell still counts, lest a guard pass for want of them. */
static bool is_listed(const char *list, const char *tag, bool weak_counts)
{
    if (!list || !tag)
        return false;
    while (*(list += strspn(list, SEPARATORS))) {
        bool weak = strncmp(list, "W/", 2) == 0;
        list += weak ? 2 : 0;
        bool quoted = *list == '"';
        list += quoted;
        size_t length = strcspn(list, quoted ? "\"" : SEPARATORS);
        if (!quoted && length == 1 && *list == '*')
            return true;
        bool same = strlen(tag) == length + 2 && memcmp(tag + 1, list, length) == 0;
        if (same && (weak_counts || !weak))
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

bool preconditions_exist(const struct preconditions *preconditions)
{
    return preconditions->if_match.data || preconditions->if_none_match.data;
}

bool preconditions_check_read(const struct preconditions *preconditions, const char *tag,
                              struct error *error)
{
    const char *wanted = preconditions->if_match.data;
    if (!wanted || is_listed(wanted, tag, false))
        return true;
    if (tag && tag[0])
        return error_at(error, ERROR_PRECONDITION_FAILED, "If-Match",
                        "If-Match does not hold: the ETag is now %s", tag);
    return error_at(error, ERROR_PRECONDITION_FAILED, "If-Match", "If-Match does not hold: %s",
                    tag ? "only arrays have an ETag" : "there is no such array");
}

bool preconditions_know(const struct preconditions *preconditions, const char *tag)
{
    return is_listed(preconditions->if_none_match.data, tag, true);
}

bool preconditions_check_change(const struct preconditions *preconditions, const char *tag,
                                struct error *error)
{
    if (!preconditions_check_read(preconditions, tag, error))
        return false;
    return !preconditions_know(preconditions, tag) ||
           error_at(error, ERROR_PRECONDITION_FAILED, "If-None-Match",
                    "If-None-Match does not hold: the target exists, and was left as it is");
}

void preconditions_free(struct preconditions *preconditions)
{
    bytes_free(&preconditions->if_match);
    bytes_free(&preconditions->if_none_match);
}
