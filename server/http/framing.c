/*
 * Under HTTP/1.1 a body that lacks its last chunk is seen to be cut off. Under HTTP/1.0 it ends
 * when the connection does, and only a reset tells a cut from the end (RFC 9112, section 8). So
 * while such a body is under way, the socket is set to be reset by any closing, even at our death.
 */
#include "http/framing.h"

#include <poll.h>
#include <sys/socket.h>

int framing_socket(const struct request *request)
{
    return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
        ->connect_fd;
}

static bool set_reset_on_close(int socket, bool on)
{
    struct linger linger = {.l_onoff = on, .l_linger = 0};
    return setsockopt(socket, SOL_SOCKET, SO_LINGER, &linger, sizeof linger) == 0;
}

bool framing_begin(struct request *request)
{
    if (!request->is_streamed)
        return true;
    /* libmicrohttpd 0.9.75 sends a last chunk even where there is no body. This closes instead. */
    if (request->is_head || request->status == MHD_HTTP_NOT_MODIFIED)
        return MHD_set_response_options(request->response, MHD_RF_HTTP_1_0_COMPATIBLE_STRICT,
                                        MHD_RO_END) == MHD_YES;
    request->ends_by_closing = request->is_http_1_0;
    return !request->ends_by_closing || set_reset_on_close(framing_socket(request), true);
}

void framing_end(const struct request *request, bool is_whole)
{
    if (!request->ends_by_closing)
        return;
    /* Connecting to nothing resets at once, before libmicrohttpd can shut down in good order. */
    struct sockaddr nothing = {.sa_family = AF_UNSPEC};
    if (is_whole)
        set_reset_on_close(framing_socket(request), false);
    else
        (void)connect(framing_socket(request), &nothing, sizeof nothing);
}

bool framing_has_hung_up(int socket)
{
    struct pollfd client = {.fd = socket, .events = POLLRDHUP};
    return poll(&client, 1, 0) > 0;
}

void framing_reveal_hang_up(int socket)
{
    if (framing_has_hung_up(socket))
        shutdown(socket, SHUT_RD);
}
