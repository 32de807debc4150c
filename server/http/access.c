#include "http/access.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "http/request.h"

enum {
    TOKEN_SIZE = 256
};

/* Padded with zeros, so that comparing takes the same time whatever the lengths. */
struct access_token {
    char text[TOKEN_SIZE];
    bool can_write;
};

/* A line is a token, then optionally read-only or read-write. Errors never quote it. */
static bool add_token(struct access *access, char *line, struct error *error)
{
    char *rest;
    const char *text = strtok_r(line, " \t", &rest);
    if (!text || text[0] == '#')
        return true;
    const char *rights = strtok_r(NULL, " \t", &rest);
    const char *comment = rights && rights[0] != '#' ? strtok_r(NULL, " \t", &rest) : NULL;
    struct access_token token = {.can_write = !rights || rights[0] == '#' ||
                                              strcmp(rights, "read-write") == 0};
    if ((!token.can_write && strcmp(rights, "read-only") != 0) || (comment && comment[0] != '#'))
        return error_invalid(error, "", "write a token, then read-only, read-write or nothing");
    if (strlen(text) >= TOKEN_SIZE)
        return error_invalid(error, "", "a token may be %d bytes at most", TOKEN_SIZE - 1);
    memcpy(token.text, text, strlen(text) + 1);
    bytes_append(&access->tokens, &token, sizeof token);
    return bytes_check(&access->tokens, error);
}

bool access_load(struct access *access, const char *path, struct error *error)
{
    struct bytes file = {0};
    bool ok = file_slurp_text(path, &file, error);
    char *rest = file.data;
    for (unsigned number = 1; ok && rest; number++)
        ok = add_token(access, strsep(&rest, "\n"), error) ||
             error_wrap(error, "%s, line %u", path, number);
    bytes_free(&file);
    return ok &&
           (access->tokens.length > 0 ||
            error_invalid(error, "", "%s holds no token; `openssl rand -hex 24` makes one", path));
}

void access_free(struct access *access)
{
    bytes_free(&access->tokens);
}

static const struct access_token *find_token(const struct access *access, const char *header)
{
    static const char scheme[] = "Bearer ";
    char offered[TOKEN_SIZE] = "";
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return NULL;
    const char *text = header + strlen(scheme);
    text += strspn(text, " ");
    if (strlen(text) >= TOKEN_SIZE)
        return NULL;
    memcpy(offered, text, strlen(text) + 1);

    const struct access_token *found = NULL,
                              *tokens = (const struct access_token *)access->tokens.data;
    for (size_t i = 0; i < access->tokens.length / sizeof *tokens; i++) {
        volatile unsigned char difference = 0;
        for (size_t at = 0; at < TOKEN_SIZE; at++)
            difference |= offered[at] ^ tokens[i].text[at];
        found = difference ? found : &tokens[i];
    }
    return found;
}

static bool is_loopback(const char *host)
{
    char name[64];
    struct in_addr address;
    if (strncmp(host, "[::1]", 5) == 0)
        return host[5] == '\0' || host[5] == ':';
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host, ":"), host);
    return strcasecmp(name, "localhost") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

static bool is_same_origin(const char *origin, const char *host)
{
    const char *authority = strncmp(origin, "http://", 7) == 0    ? origin + 7
                            : strncmp(origin, "https://", 8) == 0 ? origin + 8
                                                                  : NULL;
    return authority && host && strcasecmp(authority, host) == 0;
}

bool access_check(const struct access *access, const struct request *request, struct error *error)
{
    const char *host = request_host(request), *origin = request_header(request, "Origin");
    const struct route *route = request->route;
    if (origin && !is_same_origin(origin, host))
        return error_set(error, ERROR_FORBIDDEN, "pages of other sites may not use this daemon");
    if (access->tokens.length == 0)
        return !host || is_loopback(host) ||
               error_set(error, ERROR_FORBIDDEN,
                         "without tokens the daemon answers only to localhost; use that name, or "
                         "start it with --token-file");
    if (route && route->is_public)
        return true;
    const struct access_token *token = find_token(access, request_header(request, "Authorization"));
    if (!token)
        return error_set(error, ERROR_UNAUTHORIZED,
                         "send a valid token, as `Authorization: Bearer TOKEN`");
    return token->can_write || !route || route_only_reads(route) ||
           error_set(error, ERROR_FORBIDDEN, "this token is read-only; ask for a read-write one");
}
