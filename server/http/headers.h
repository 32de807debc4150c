/* The headers that change what any request means, and that it would be wrong to pass over. */
#pragma once

#include "http/request.h"

/* Refuses a request whose body or host two readers could take differently (RFC 9112). */
bool headers_check_framing(const struct request *request, struct error *error);
/* For a request that has its route. Sets its coding and its preconditions. */
bool headers_read(struct request *request, struct error *error);
