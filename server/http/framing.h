/* How each side learns where the other's body ends, or that it was cut off. */
#pragma once

#include "http/request.h"

/* For the HTTP thread, before the reply is queued. False if it must not be sent. */
bool framing_begin(struct request *request);
/* For the HTTP thread, before the connection is closed or used again. */
void framing_end(const struct request *request, bool is_whole);

int framing_socket(const struct request *request);
/* True too of a client that has closed only its own half, and still waits for an answer. */
bool framing_has_hung_up(int socket);
/*
 * libmicrohttpd's edge-triggered loop misses a hang-up that arrives with the last bytes, and would
 * keep the request until --idle-timeout. This gives it a new edge, and discards nothing unread.
 */
void framing_reveal_hang_up(int socket);
