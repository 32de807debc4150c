#include "http/headers.h"

#include <string.h>

struct joining {
    const char *name;
    struct bytes *values;
};

static enum MHD_Result join_line(void *context, enum MHD_ValueKind kind, const char *name,
                                 const char *value)
{
    (void)kind;
    struct joining *joining = context;
    if (strcasecmp(name, joining->name) == 0)
        bytes_printf(joining->values, "%s%s", joining->values->data ? "," : "", value ? value : "");
    return MHD_YES;
}

/* A list may be spread over several lines of one name. */
static bool read_list(const struct request *request, const char *name, struct bytes *values,
                      struct error *error)
{
    struct joining joining = {.name = name, .values = values};
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, join_line, &joining);
    return bytes_check(values, error);
}

struct framing {
    unsigned hosts, codings;
    const char *length;
    bool lengths_differ, has_blank_in_name;
};

static enum MHD_Result note_framing(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    (void)kind;
    struct framing *framing = context;
    framing->has_blank_in_name |= strpbrk(name, " \t") != NULL;
    framing->hosts += strcasecmp(name, MHD_HTTP_HEADER_HOST) == 0;
    framing->codings += strcasecmp(name, MHD_HTTP_HEADER_TRANSFER_ENCODING) == 0;
    if (value && strcasecmp(name, MHD_HTTP_HEADER_CONTENT_LENGTH) == 0) {
        framing->lengths_differ |= framing->length && strcmp(framing->length, value) != 0;
        framing->length = value;
    }
    return MHD_YES;
}

bool headers_check_framing(const struct request *request, struct error *error)
{
    struct framing framing = {0};
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, note_framing, &framing);
    if (framing.has_blank_in_name)
        return error_invalid(error, "",
                             "a header's name cannot hold a blank, or be followed by one");
    if (framing.hosts > 1 || (request->authority && strchr(request->authority, '@')))
        return error_invalid(error, "Host", "a request must name one host, and no user");
    if (framing.lengths_differ || (framing.length && framing.codings > 0))
        return error_invalid(error, "Content-Length",
                             "send one Content-Length, or Transfer-Encoding: chunked");
    const char *coding = request_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING);
    if (coding && (framing.codings > 1 || strcasecmp(coding, "chunked") != 0))
        return error_invalid(error, "Transfer-Encoding",
                             "Transfer-Encoding can only be chunked; name a compression in "
                             "Content-Encoding");
    if (coding && request->is_http_1_0)
        return error_invalid(error, "Transfer-Encoding", "HTTP/1.0 has no Transfer-Encoding");
    return true;
}

static bool choose_coding(struct request *request, char *list, struct error *error)
{
    for (const char *name; (name = strsep(&list, ", \t"));) {
        if (!name[0] || strcasecmp(name, "identity") == 0)
            continue;
        const struct compression *coding = compression_find(name);
        if (!coding || request->coding)
            return error_at(error, ERROR_UNSUPPORTED_ENCODING, "Content-Encoding",
                            "Content-Encoding can be one of " COMPRESSION_NAMES);
        request->coding = coding;
    }
    return true;
}

static bool read_coding(struct request *request, struct error *error)
{
    if (request_declared_length(request) == 0 &&
        !request_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING))
        return true;
    struct bytes list = {0};
    bool ok = read_list(request, MHD_HTTP_HEADER_CONTENT_ENCODING, &list, error);
    if (ok)
        ok = choose_coding(request, list.data, error);
    bytes_free(&list);
    return ok;
}

static bool read_preconditions(struct request *request, struct error *error)
{
    struct preconditions *preconditions = &request->preconditions;
    if (!read_list(request, MHD_HTTP_HEADER_IF_MATCH, &preconditions->if_match, error))
        return false;
    if (!read_list(request, MHD_HTTP_HEADER_IF_NONE_MATCH, &preconditions->if_none_match, error))
        return false;
    if (route_only_reads(request->route) || request->route->is_conditional)
        return true;
    return preconditions_check_change(preconditions, "", error);
}

bool headers_read(struct request *request, struct error *error)
{
    if (request->route->mode == ROUTE_UPLOAD &&
        request_header(request, MHD_HTTP_HEADER_CONTENT_RANGE))
        return error_invalid(error, "Content-Range",
                             "an upload cannot be resumed or sent in ranges; send the whole file, "
                             "without curl's -C");
    if (!read_coding(request, error))
        return false;
    return read_preconditions(request, error);
}
