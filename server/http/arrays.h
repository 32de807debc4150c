#pragma once

#include "http/request.h"
#include "store/arrays.h"

/* Resolves a route's REF. What does not exist, or not yet, is ERROR_NOT_FOUND. */
bool http_find_array(struct db *db, const char *ref, struct array *array, struct error *error);
void http_tag_array(const struct array *array, char tag[TAG_SIZE]);
