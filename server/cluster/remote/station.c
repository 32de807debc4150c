/*
 * The working thread keeps the device's process alive, pulls tickets and runs their errands. It
 * may be held up for long by a transfer, so a second thread is the pulse: it renews the ticket,
 * sends heartbeats, and learns from their answers when a task is no longer wanted.
 *
 * A station pulls a ticket only while its device is up and the front answers.
 */
#include "cluster/remote/station.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

enum {
    BUSY_PULSE_MS = 250, /* also how long a cancel takes to arrive */
    IDLE_PULSE_MS = 1000,
    LONGEST_PAUSE_MS = 10000,
};

struct call station_describe(struct station *station)
{
    pthread_mutex_lock(&station->lock);
    struct call call = station->call;
    pthread_mutex_unlock(&station->lock);
    return call;
}

bool station_pause(struct station *station, double ms)
{
    double deadline = clock_ms() + ms;
    pthread_mutex_lock(&station->lock);
    while (!station->stopping && clock_ms() < deadline)
        thread_wait_until(&station->changed, &station->lock, deadline);
    bool goes_on = !station->stopping;
    pthread_mutex_unlock(&station->lock);
    return goes_on;
}

static void set_status(struct station *station, enum worker_status status, const char *problem)
{
    struct worker_state *state = &station->call.worker;
    pthread_mutex_lock(&station->lock);
    if (problem && state->status != WORKER_DOWN)
        log_warning("%s: %s", state->name, problem);
    if (problem)
        snprintf(state->problem, sizeof state->problem, "%.255s", problem);
    if (state->status != status) {
        station->has_news = true;
        pthread_cond_broadcast(&station->changed);
    }
    state->status = status;
    state->pid = station->process.pid;
    pthread_mutex_unlock(&station->lock);
}

void station_take_down(struct station *station, const char *problem)
{
    char how[128] = "";
    if (station->process.pid > 0)
        process_stop(&station->process, how, sizeof how);
    station->pause_ms = fmin(2 * station->pause_ms + STATION_RETRY_MS, LONGEST_PAUSE_MS);
    pthread_mutex_lock(&station->lock);
    station->call.worker.restarts++;
    station->call.worker.memory_used = 0;
    pthread_mutex_unlock(&station->lock);
    set_status(station, WORKER_DOWN, problem ? problem : how);
}

static bool start_process(struct station *station, struct error *error)
{
    const struct agent *agent = station->agent;
    double patience_s = agent->options.queue->scheduler.hang_timeout_s;
    struct timeval patience = {(time_t)patience_s + 1, 0};
    struct process process;
    if (!process_start(&process, &station->device, agent->cache.folder.fd, patience_s, error))
        return false;
    station->process = process;
    if (setsockopt(process.socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0)
        return error_errno(error, "cannot set a timeout");
    return process_await_device(&process, &station->call.worker.info, error);
}

/* An idle process has nothing to say, so a socket that can be read has been closed. */
static bool is_alive(struct station *station)
{
    if (station->process.pid > 0 && poll(&(struct pollfd){station->process.socket, POLLIN}, 1, 0))
        station_take_down(station, NULL);
    return station->process.pid > 0;
}

/* False if the station is stopping. */
static bool bring_up(struct station *station)
{
    while (!is_alive(station) && station_pause(station, station->pause_ms)) {
        struct error error;
        if (!start_process(station, &error))
            station_take_down(station, error.message);
    }
    return station_pause(station, 0);
}

static bool await_line(struct station *station, struct ticket_line *line)
{
    pthread_mutex_lock(&station->lock);
    while (!station->knows_line && !station->stopping)
        pthread_cond_wait(&station->changed, &station->lock);
    *line = station->line;
    bool goes_on = !station->stopping;
    pthread_mutex_unlock(&station->lock);
    return goes_on;
}

static void hold_ticket(struct station *station, struct ticket *ticket)
{
    struct worker_state *state = &station->call.worker;
    pthread_mutex_lock(&station->lock);
    station->ticket = ticket;
    if (ticket || !station->stopping) /* else it is released in the farewell */
        station->call.task_id = ticket ? ticket_task(ticket) : 0;
    station->call.progress = 0;
    station->is_unwanted = station->stopping;
    if (state->status != WORKER_DOWN)
        state->status = ticket ? WORKER_BUSY : WORKER_IDLE;
    pthread_mutex_unlock(&station->lock);
}

static void use_ticket(struct station *station, struct ticket *ticket)
{
    hold_ticket(station, ticket);
    bool used =
        !station->is_unwanted && is_alive(station) && errand_run(station, ticket_task(ticket));
    hold_ticket(station, NULL);
    ticket_finish(ticket, used);
    if (!used)
        station_pause(station, STATION_RETRY_MS);
}

/* Serves one line until the station stops, the front names another, or NATS fails. */
static bool serve_line(struct station *station, struct ticket_line line, struct error *error)
{
    struct tickets *tickets = station->agent->tickets;
    struct ticket_reader *reader =
        tickets_check(tickets, error) ? ticket_reader_open(tickets, line, error) : NULL;
    struct ticket_line current;
    bool ok = reader;
    while (ok && bring_up(station) && await_line(station, &current) &&
           memcmp(&current, &line, sizeof line) == 0) {
        struct ticket *ticket = NULL;
        set_status(station, WORKER_IDLE, NULL);
        ok =
            ticket_reader_next(reader, &ticket, error) && (ticket || tickets_check(tickets, error));
        if (ticket)
            use_ticket(station, ticket);
    }
    ticket_reader_close(reader);
    return ok;
}

static void *work(void *argument)
{
    struct station *station = argument;
    struct ticket_line line;
    for (unsigned failures = 0; bring_up(station) && await_line(station, &line);) {
        struct error error;
        if (serve_line(station, line, &error))
            continue;
        if (error.code == ERROR_UNAUTHORIZED)
            agent_refused(station->agent, &error);
        if (failures++ > 0) /* at first, the front may still be making the consumer */
            set_status(station, WORKER_DOWN, error.message);
        station_pause(station, STATION_RETRY_MS);
    }
    if (station->process.pid > 0)
        process_stop(&station->process, NULL, 0);
    return NULL;
}

static bool send_heartbeat(struct station *station, const struct call *call,
                           struct call_answer *answer, struct error *error)
{
    struct bytes reply = {0};
    bool ok = uplink_call(station->pulse_uplink, "heartbeat", call, &reply, error) &&
              call_answer_decode(&reply, answer, error);
    bytes_free(&reply);
    return ok;
}

/* Called with the lock, which it lets go meanwhile. */
static bool beat(struct station *station, struct error *error)
{
    struct call call = station->call;
    struct call_answer answer;
    station->has_news = false;
    if (station->ticket)
        ticket_renew(station->ticket);
    pthread_mutex_unlock(&station->lock);
    bool ok = send_heartbeat(station, &call, &answer, error);
    pthread_mutex_lock(&station->lock);
    if (ok && !station->knows_line) {
        log_info("%s has joined the front", call.worker.name);
        pthread_cond_broadcast(&station->changed);
    }
    if (ok && call.task_id && call.task_id == station->call.task_id && !answer.task_is_wanted)
        station->is_unwanted = true;
    station->line = ok ? answer.line : station->line;
    station->knows_line = ok;
    return ok;
}

static bool is_pulse_due(const struct station *station, double since_ms)
{
    bool is_busy = station->ticket || !station->knows_line;
    return station->has_news || since_ms >= (is_busy ? BUSY_PULSE_MS : IDLE_PULSE_MS);
}

static void *pulse(void *argument)
{
    struct station *station = argument;
    bool was_ok = true;
    pthread_mutex_lock(&station->lock);
    while (!station->stopping) {
        struct error error;
        bool ok = beat(station, &error);
        if (!ok && error.code != ERROR_UNAVAILABLE && error.code != ERROR_OUT_OF_MEMORY)
            agent_refused(station->agent, &error);
        else if (!ok && was_ok)
            log_warning("%s; still trying", error.message);
        was_ok = ok;
        for (double last = clock_ms();
             !station->stopping && !is_pulse_due(station, clock_ms() - last);)
            thread_wait_until(&station->changed, &station->lock, clock_ms() + BUSY_PULSE_MS);
    }
    pthread_mutex_unlock(&station->lock);
    return NULL;
}

bool station_start(struct station *station, struct agent *agent, uint32_t index,
                   const struct worker_state *state, struct error *error)
{
    *station = (struct station){
        .agent = agent,
        .device = agent->options.queue->device,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .call.worker = *state,
    };
    station->device.index = index;
    return (station->uplink = uplink_open(&agent->front, &station->is_unwanted, error)) &&
           (station->pulse_uplink = uplink_open(&agent->front, NULL, error)) &&
           (station->has_pulse_thread =
                thread_start(&station->pulse_thread, "pulse", pulse, station, error)) &&
           (station->has_worker_thread =
                thread_start(&station->worker_thread, "station", work, station, error));
}

void station_interrupt(struct station *station)
{
    pthread_mutex_lock(&station->lock);
    station->stopping = true;
    station->is_unwanted = true;
    pthread_cond_broadcast(&station->changed);
    pthread_mutex_unlock(&station->lock);
}

static void take_leave(struct station *station)
{
    struct bytes reply = {0};
    struct error error;
    station->call.leaving = true;
    if (!uplink_call(station->pulse_uplink, "release", &station->call, &reply, &error))
        log_warning("%s", error.message);
    bytes_free(&reply);
}

void station_join(struct station *station)
{
    if (station->has_pulse_thread)
        pthread_join(station->pulse_thread, NULL);
    if (station->has_worker_thread)
        pthread_join(station->worker_thread, NULL);
    if (station->knows_line)
        take_leave(station);
    uplink_close(station->uplink);
    uplink_close(station->pulse_uplink);
}
