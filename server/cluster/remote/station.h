/* What the agent's files share. A station is one device, with its process and two threads. */
#pragma once

#include "cluster/remote/agent.h"
#include "cluster/remote/cache.h"
#include "protocol/process.h"

enum {
    STATION_RETRY_MS = 250
};

struct station {
    struct agent *agent;
    struct device_options device;
    pthread_t worker_thread, pulse_thread;
    bool has_worker_thread, has_pulse_thread;
    struct uplink *uplink;       /* for tasks, which stop when they are unwanted */
    struct uplink *pulse_uplink; /* for heartbeats */
    struct process process;      /* the working thread's own */
    double pause_ms; /* before the next process; grows while they fail, to let others work */
    atomic_bool is_unwanted; /* the current task, or the station is stopping */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct call call; /* how things stand */
    struct ticket *ticket;
    struct ticket_line line;
    bool knows_line; /* the last heartbeat was answered */
    bool has_news;   /* the next one should not wait */
    bool stopping;
};

struct agent {
    struct agent_options options;
    struct cache cache;
    struct tickets *tickets;
    struct bytes token_file;
    struct uplink_options front;
    atomic_flag was_refused;
    struct error refusal;
    size_t station_count;
    struct station stations[DEVICE_MAX_COUNT];
};

/* Ends the worker, for a reason that no waiting will mend. */
void agent_refused(struct agent *agent, const struct error *reason);

/* Needs station_join even after a failure. */
bool station_start(struct station *station, struct agent *agent, uint32_t index,
                   const struct worker_state *state, struct error *error);
void station_interrupt(struct station *station);
void station_join(struct station *station);

struct call station_describe(struct station *station);
/* Kills the device's process. `problem` may be NULL, for how that ended. */
void station_take_down(struct station *station, const char *problem);
/* False if the station is stopping. */
bool station_pause(struct station *station, double ms);

/* Claims a task and sees it through. False if the front could not be asked. */
bool errand_run(struct station *station, uint64_t task_id);
