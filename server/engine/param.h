/* Checks a request's fields against a kind's params. */
#pragma once

#include "codecs/json.h"
#include "engine/kind.h"

/* The kind's own param of that name, or a common one, or NULL. */
const struct param *param_find(const struct kind *kind, const char *name);
/* Checks every field but the inputs. A step has a `name`, and of the common fields `kind` alone. */
bool param_check_all(const struct kind *kind, const cJSON *request, bool is_step,
                     struct error *error);
/* An index into the choices, or -1. */
int param_choice_index(const struct param *param, const char *choice);

/* Refuses a member of an object that is not among `names`, which ends with NULL. */
bool param_check_members(const cJSON *object, const char *const *names, const char *field,
                         struct error *error);
/* Reads a node as a number that `dtype` holds. */
bool param_read_number(const cJSON *node, enum dtype dtype, union scalar *value);

/* Names for a message, with commas between; a very long list is cut short. Start from {""}. */
struct name_list {
    char text[400];
};

void name_list_add(struct name_list *names, const char *name);
