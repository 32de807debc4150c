/* Range and If-Range, as section 14 of RFC 9110 has them, for one stretch of bytes. */
#pragma once

#include "http/request.h"

struct byte_range {
    unsigned status; /* 200 for the whole, 206 for a part, and 416 for a part that is not there */
    uint64_t first, length, whole;
};

/* What to send of a body of `whole` bytes, whose ETag is the request's `tag`. */
struct byte_range range_choose(const struct request *request, uint64_t whole);
/* Adds the headers that say so, as response_with does. */
struct MHD_Response *range_describe(struct MHD_Response *response, const struct byte_range *range);
/* Replies with 416. */
void range_refuse(struct request *request, const struct byte_range *range);
