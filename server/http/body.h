/* A body that is held whole in memory, within --max-body. Uploads go through upload.c instead. */
#pragma once

#include "http/request.h"

#define BODY_SMALL_BYTES (64 * KIB) /* there is always room for so much */

bool body_check_size(const struct http_options *options, uint64_t bytes, struct error *error);
bool body_append(struct request *request, const char *data, size_t size, struct error *error);
/* Undoes the request's Content-Encoding, if it has one. Too slow for the HTTP thread. */
bool body_decode(struct request *request, struct error *error);
