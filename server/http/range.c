#include "http/range.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define UNIT "bytes="

/* A number too large to hold is past the end of anything. */
static bool take_number(const char **text, uint64_t *number)
{
    char *end;
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return true;
}

/* False for whatever is to be ignored: another unit, several ranges, or nonsense. */
static bool parse(const char *text, uint64_t whole, uint64_t *first, uint64_t *last)
{
    if (strncasecmp(text, UNIT, strlen(UNIT)) != 0)
        return false;
    text += strlen(UNIT);
    bool has_first = take_number(&text, first);
    if (*text++ != '-')
        return false;
    bool has_last = take_number(&text, last);
    if (text[strspn(text, " \t")] || (!has_first && !has_last))
        return false;
    if (!has_first)
        *first = whole - MIN(*last, whole);
    if (!has_first || !has_last)
        *last = UINT64_MAX;
    return *first <= *last;
}

struct byte_range range_choose(const struct request *request, uint64_t whole)
{
    const char *wanted = request_header(request, MHD_HTTP_HEADER_RANGE);
    const char *known = request_header(request, MHD_HTTP_HEADER_IF_RANGE);
    uint64_t first, last;
    if (!wanted || request->is_head || (known && strcmp(known, request->tag) != 0) ||
        !parse(wanted, whole, &first, &last))
        return (struct byte_range){MHD_HTTP_OK, 0, whole, whole};
    if (first >= whole)
        return (struct byte_range){MHD_HTTP_RANGE_NOT_SATISFIABLE, 0, 0, whole};
    return (struct byte_range){MHD_HTTP_PARTIAL_CONTENT, first, MIN(last, whole - 1) + 1 - first,
                               whole};
}

struct MHD_Response *range_describe(struct MHD_Response *response, const struct byte_range *range)
{
    char text[80];
    if (range->length > 0)
        snprintf(text, sizeof text, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, range->first,
                 range->first + range->length - 1, range->whole);
    else
        snprintf(text, sizeof text, "bytes */%" PRIu64, range->whole);
    response = response_with(response, MHD_HTTP_HEADER_ACCEPT_RANGES, "bytes");
    return response_with(response, MHD_HTTP_HEADER_CONTENT_RANGE,
                         range->status == MHD_HTTP_OK ? NULL : text);
}

void range_refuse(struct request *request, const struct byte_range *range)
{
    struct error error;
    error_fill(&error, ERROR_INVALID_REQUEST, MHD_HTTP_HEADER_RANGE,
               "the range starts past the end: there are %" PRIu64 " bytes", range->whole);
    reply_response(request, range->status, range_describe(response_of_error(&error), range));
}
