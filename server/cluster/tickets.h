/*
 * The JetStream side of a cluster; nothing else sees libnats. A front has one work-queue stream,
 * and each device of a worker one pull consumer on it. A message is a ticket: a task's id and
 * nothing more, so no task is too large for NATS, and no user's data passes through it.
 */
#pragma once

#include "base/error.h"

struct ticket_options {
    const char *urls;                 /* separated by commas; may hold passwords, so never logged */
    const char *creds_path, *ca_path; /* may be NULL */
};

/* Where one device's tickets wait. */
struct ticket_queue {
    uint64_t front, device;
};

struct tickets;
struct ticket_reader;
struct ticket;

/* One per process. It reconnects for ever, calling `changed`, if any, as it drops and returns. */
struct tickets *tickets_open(const struct ticket_options *options, void (*changed)(void *context),
                             void *context, struct error *error);
void tickets_close(struct tickets *tickets);
/* False while NATS is out of reach; with ERROR_UNAUTHORIZED once it has turned us away for good. */
bool tickets_check(struct tickets *tickets, struct error *error);

/* For the front. Makes the stream and the consumer, unless they exist. */
bool tickets_prepare(struct tickets *tickets, struct ticket_queue queue, struct error *error);
/* Waits for no receipt: a ticket that nobody claims has to be published again in any case. */
void tickets_publish(struct tickets *tickets, struct ticket_queue queue, uint64_t task_id);

/* For workers. */
struct ticket_reader *ticket_reader_open(struct tickets *tickets, struct ticket_queue queue,
                                         struct error *error);
void ticket_reader_close(struct ticket_reader *reader);
/* Waits up to a second. `ticket` is NULL if none came. */
bool ticket_reader_next(struct ticket_reader *reader, struct ticket **ticket, struct error *error);

/* 0 for a message that is no ticket. */
uint64_t ticket_task(const struct ticket *ticket);
/* Frees it. If its task has not been claimed, the front publishes another. */
void ticket_finish(struct ticket *ticket);
