#include "http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool resolve(const char *address, struct addrinfo **found, struct error *error)
{
    char host[NI_MAXHOST];
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : "";
    if (!port[0] || port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > UINT16_MAX)
        return error_invalid(error, "", "--listen takes HOST:PORT, as in 127.0.0.1:8470");
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * bracketed,
             address + bracketed);
    struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int status = getaddrinfo(strcmp(host, "localhost") == 0 ? "127.0.0.1"
                             : host[0]                      ? host
                                                            : NULL,
                             port, &hints, found);
    return status == 0 ||
           error_invalid(error, "", "cannot listen on %s: %s", address, gai_strerror(status));
}

static bool is_loopback(const struct addrinfo *address)
{
    if (address->ai_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((struct sockaddr_in6 *)address->ai_addr)->sin6_addr);
    return ntohl(((struct sockaddr_in *)address->ai_addr)->sin_addr.s_addr) >> 24 == 127;
}

static bool bind_and_name(int fd, struct addrinfo *address, struct bytes *bound)
{
    char host[NI_MAXHOST], port[NI_MAXSERV];
    int on = 1;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, address->ai_addr, &address->ai_addrlen) != 0 ||
        getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    bytes_printf(bound, address->ai_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return true;
}

int listener_open(const char *address, bool loopback_only, struct bytes *bound, struct error *error)
{
    struct addrinfo *found;
    if (!resolve(address, &found, error))
        return -1;
    int fd = -1;
    if (loopback_only && !is_loopback(found)) {
        error_fill(error, ERROR_FORBIDDEN, "",
                   "listening on %s would let anyone in, so it needs --token-file FILE; "
                   "`openssl rand -hex 24 > FILE` makes one",
                   address);
    } else if ((fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) < 0 ||
               !bind_and_name(fd, found, bound)) {
        error_fill(error, ERROR_UNAVAILABLE, "",
                   "cannot listen on %s: %s; choose another with --listen", address,
                   strerror(errno));
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}
