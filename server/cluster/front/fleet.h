/*
 * The front's half of a cluster. The fleet is the workers on other machines and their tasks.
 *
 * registry.c holds the lists of workers and tasks. Each worker's device is a runner to the
 * scheduler. fleet.c takes the scheduler's tasks and answers the workers' calls, and receive.c
 * stores their results. loop.c is the one thread, which publishes tickets, notices silence and
 * tells the scheduler.
 */
#pragma once

#include "cluster/call.h"
#include "codecs/stream.h"
#include "queue/queue.h"

struct fleet *fleet_start(struct queue *queue, const struct ticket_options *options,
                          struct error *error);
/* Stop it before the queue, and free it after. Both accept NULL. */
void fleet_stop(struct fleet *fleet);
void fleet_free(struct fleet *fleet);

/* The workers' requests, from any thread. Each appends its reply's body, if it has one. */
bool fleet_heartbeat(struct fleet *fleet, const struct call *call, struct bytes *reply,
                     struct error *error);
/* These two never wait for the disk or the scheduler. */
bool fleet_claim(struct fleet *fleet, const struct call *call, struct bytes *reply,
                 struct error *error);
bool fleet_release(struct fleet *fleet, const struct call *call, struct bytes *reply,
                   struct error *error);
/* Stores a result's files, verified and synced, and hands it to the scheduler. */
bool fleet_receive(struct fleet *fleet, struct stream *body, struct error *error);
