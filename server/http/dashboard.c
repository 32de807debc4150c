/* The dashboard's files. They hold no data, so they need no token. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/embedded.h"
#include "http/handlers.h"

/* Whatever a label holds, the page runs only these files and talks only to this daemon. */
#define POLICY                                                                          \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
    "require-trusted-types-for 'script'"

static const char *type_of(const char *name)
{
    static const struct {
        const char *suffix, *type;
    } types[] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    const char *suffix = strrchr(name, '.');
    for (size_t i = 0; suffix && i < COUNT_OF(types); i++) {
        if (strcmp(suffix, types[i].suffix) == 0)
            return types[i].type;
    }
    return NULL;
}

static const struct embedded *find_file(const char *name)
{
    char path[128];
    snprintf(path, sizeof path, "server/dashboard/%s", name);
    return embedded_find(strcmp(name, "chart.min.js") == 0 ? "build/chart.min.js" : path);
}

void http_get_dashboard(struct request *request)
{
    const char *name = request->segment ? request->segment : "index.html";
    const struct embedded *file = type_of(name) ? find_file(name) : NULL;
    if (!file) {
        struct error error;
        error_set(&error, ERROR_NOT_FOUND, "the dashboard has no such file; its page is at /");
        reply_error(request, &error);
        return;
    }
    snprintf(request->tag, TAG_SIZE, "\"%016" PRIx64 "\"", XXH3_64bits(file->data, file->length));
    struct MHD_Response *response =
        MHD_create_response_from_buffer(file->length, (void *)file->data, MHD_RESPMEM_PERSISTENT);
    response = response_with(response, MHD_HTTP_HEADER_CONTENT_TYPE, type_of(name));
    response = response_with(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
    response = response_with(response, "Content-Security-Policy", POLICY);
    response = response_with(response, "X-Content-Type-Options", "nosniff");
    reply_response(request, MHD_HTTP_OK, response);
}
