/* Who may ask what: bearer tokens, and the rules that keep other sites' pages out. */
#pragma once

#include "base/bytes.h"

struct request;

struct access {
    struct bytes tokens; /* of struct access_token */
};

bool access_load(struct access *access, const char *path, struct error *error);
void access_free(struct access *access);

/* For a request without a route, too: a stranger learns nothing about the routes. */
bool access_check(const struct access *access, const struct request *request, struct error *error);
