/*
 * `clerkd worker`: lends this machine's devices to a front elsewhere.
 *
 * remote_worker.c starts and stops the whole. Each device (remote_device.c) has the same
 * supervisor for its process as the front's own devices, and two threads. One pulls tickets from
 * NATS (pull.c) and takes each task from its claim to its delivery (claimed_task.c); the other
 * keeps the front informed (heartbeat.c). Both speak HTTP through front_client.c, and all devices
 * share one cache.c of the front's array files.
 */
#pragma once

#include "cluster/tickets.h"
#include "queue/queue.h"

struct remote_worker_options {
    const struct queue_options *queue; /* its folder, devices and hang timeout */
    const struct ticket_options *nats;
    const char *front_url, *token_path;
    uint64_t cache_bytes;
};

struct remote_worker;

/* If the front or NATS later turns it away, the worker sends the process a SIGTERM. */
struct remote_worker *remote_worker_start(const struct remote_worker_options *options,
                                          struct error *error);
/* Hands back unfinished tasks, and frees it. False, with the reason, if it was turned away. */
bool remote_worker_stop(struct remote_worker *worker, struct error *error);
