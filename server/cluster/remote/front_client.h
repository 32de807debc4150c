/* A worker's HTTP connection to the front, for one thread. Nothing else sees libcurl. */
#pragma once

#include "cluster/call.h"

struct front_client_options {
    const char *url;
    const char *token, *ca_path; /* may be NULL */
};

struct front_client;

/* Call it from one thread at a time. A transfer ends early once `stop`, if any, turns true. */
struct front_client *front_client_open(const struct front_client_options *options,
                                       const atomic_bool *stop, struct error *error);
void front_client_close(struct front_client *client);

/*
 * These fail with ERROR_UNAVAILABLE where a later try may succeed, with ERROR_CANCELLED when they
 * were stopped, and otherwise with the front's own error.
 */
bool front_client_call(struct front_client *client, const char *route, const struct call *call,
                       struct bytes *reply, struct error *error);
/* Writes a column's file to `fd`, unchecked. */
bool front_client_fetch(struct front_client *client, uint64_t file, int fd, struct error *error);
/* Sends a RESULT, and its outputs' files out of `folder`. */
bool front_client_deliver(struct front_client *client, const struct message *result, int folder,
                          struct error *error);
