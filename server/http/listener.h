#pragma once

#include "base/bytes.h"

/* Listens on HOST:PORT and appends that to `bound`, with the real port. Returns a socket, or -1. */
int listener_open(const char *address, bool loopback_only, struct bytes *bound,
                  struct error *error);
