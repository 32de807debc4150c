/* What /stats, /metrics and /events know of jobs comes in here. */
#pragma once

#include "http/http.h"

/* For queue_options.observe; the context is the struct http. */
void http_observe(void *context, const struct job_change *changes, size_t count);

/* The JSON of /stats, on one line. Does not wait for the disk. */
void http_put_stats(struct bytes *out, struct http *http);
