/* How a client learns where a reply of unknown length ends, or that it was cut off. */
#pragma once

#include "http/request.h"

/* For the HTTP thread, before the reply is queued. False if it must not be sent. */
bool framing_begin(struct request *request);
/* For the HTTP thread, before the connection is closed or used again. */
void framing_end(const struct request *request, bool is_whole);
