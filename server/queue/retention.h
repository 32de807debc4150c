/* A thread that now and then applies the retention limits, and trims attachments as the disk fills.
 */
#pragma once

#include "store/expiry.h"
#include "store/writer.h"

struct retention;

struct retention *retention_start(struct store *store, struct writer *writer,
                                  const struct retention_limits *limits, struct error *error);
/* Accepts NULL. */
void retention_stop(struct retention *retention);
