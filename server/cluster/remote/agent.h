/* `clerkd worker`: lends this machine's devices to a front elsewhere. */
#pragma once

#include "cluster/tickets.h"
#include "queue/queue.h"

struct agent_options {
    const struct queue_options *queue; /* its folder, devices and hang timeout */
    const struct ticket_options *nats;
    const char *front_url, *token_path;
    uint64_t cache_bytes;
};

struct agent;

/* If the front or NATS later turns it away, the agent sends the process a SIGTERM. */
struct agent *agent_start(const struct agent_options *options, struct error *error);
/* Hands back unfinished tasks, and frees it. False, with the reason, if it was turned away. */
bool agent_stop(struct agent *agent, struct error *error);
