/* A worker's HTTP connection to the front, for one thread. Nothing else sees libcurl. */
#pragma once

#include "cluster/call.h"

struct uplink_options {
    const char *url;
    const char *token, *ca_path; /* may be NULL */
};

struct uplink;

/* Call it from one thread at a time. A transfer ends early once `stop`, if any, turns true. */
struct uplink *uplink_open(const struct uplink_options *options, const atomic_bool *stop,
                           struct error *error);
void uplink_close(struct uplink *uplink);

/*
 * These fail with ERROR_UNAVAILABLE where a later try may succeed, with ERROR_CANCELLED when they
 * were stopped, and otherwise with the front's own error.
 */
bool uplink_call(struct uplink *uplink, const char *route, const struct call *call,
                 struct bytes *reply, struct error *error);
/* Writes a column's file to `fd`, unchecked. */
bool uplink_fetch(struct uplink *uplink, uint64_t file, int fd, struct error *error);
/* Sends a RESULT, and its outputs' files out of `folder`. */
bool uplink_deliver(struct uplink *uplink, const struct message *result, int folder,
                    struct error *error);
