/* If-Match and If-None-Match, as section 13 of RFC 9110 has them. */
#pragma once

#include "base/bytes.h"

#define TAG_SIZE 64 /* of an entity tag, with its quotes */

/* The two headers' values, which have no data if they are absent. */
struct preconditions {
    struct bytes if_match, if_none_match;
};

bool preconditions_exist(const struct preconditions *preconditions);

/* In these, `tag` is the target's: "" if it has none, and NULL if there is no target. */
bool preconditions_check_change(const struct preconditions *preconditions, const char *tag,
                                struct error *error);
bool preconditions_check_read(const struct preconditions *preconditions, const char *tag,
                              struct error *error);
/* Whether the client says that it has this version already. */
bool preconditions_know(const struct preconditions *preconditions, const char *tag);

void preconditions_free(struct preconditions *preconditions);
