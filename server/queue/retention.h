/* A thread that applies the retention limits now and then. */
#pragma once

#include "store/expiry.h"
#include "store/writer.h"

struct retention;

struct retention *retention_start(struct writer *writer, const struct retention_limits *limits,
                                  struct error *error);
/* Accepts NULL. */
void retention_stop(struct retention *retention);
