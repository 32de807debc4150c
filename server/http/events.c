/*
 * Server-sent events. The writer only appends to the journal. Each client's feed is a position in
 * it and one piece of text, which the HTTP thread makes when the client has taken the last. A feed
 * with nothing to say is suspended, and the herald's thread resumes it when it is due.
 *
 * A feed that has caught up rests a moment before it sends again, so a busy daemon writes to it
 * in large pieces, and the writer seldom has a thread to wake. One that falls out of the journal is
 * told so, and goes on from the present. With no feeds, the herald never wakes.
 */
#include "http/events.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/thread.h"
#include "codecs/json.h"
#include "http/handlers.h"
#include "http/monitor.h"
#include "monitor/journal.h"

enum {
    MAX_FEEDS = 256,
    PIECE_ENTRIES = 512,
    JOB_REST_MS = 20,
    STATS_REST_MS = 250,
    STATS_ACTIVE_MS = 1000, /* while progress or the last minute's figures are moving */
    HEARTBEAT_MS = 5000,    /* also how a client that has gone is noticed */
    FAREWELL_MS = 100,      /* for a feed to end properly, before it is cut */
};

struct event_feed {
    struct event_feed *next, **link;
    struct http *http;
    struct MHD_Connection *connection;
    int socket;
    bool wants_jobs, wants_stats;

    /* The HTTP thread's, except while `asleep`. */
    bool asleep;
    uint64_t position, stats_position;
    double sent_at, stats_at, stats_due;
    struct bytes piece;
    size_t taken;
};

struct events {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t herald;
    bool awaits_news, ending, stopping;
    double cut_at;
    struct event_feed *feeds;
    size_t count;
    struct journal journal;
};

static double stats_due(const struct event_feed *feed, uint64_t latest)
{
    if (!feed->wants_stats)
        return INFINITY;
    return feed->stats_position != latest ? feed->stats_at + STATS_REST_MS : feed->stats_due;
}

static double feed_due(const struct event_feed *feed, uint64_t latest)
{
    bool has_jobs = feed->wants_jobs && feed->position != latest;
    return fmin(feed->sent_at + (has_jobs ? JOB_REST_MS : HEARTBEAT_MS), stats_due(feed, latest));
}

/* Wakes the feed if its time has come. Returns when to look at it again. */
static double attend(struct events *events, struct event_feed *feed, double now)
{
    uint64_t latest = events->journal.latest;
    if (feed->asleep && (events->ending || feed_due(feed, latest) <= now)) {
        feed->asleep = false;
        MHD_resume_connection(feed->connection);
    }
    if (events->ending && now < events->cut_at)
        return events->cut_at;
    if (events->ending)
        shutdown(feed->socket, SHUT_RDWR); /* its client has stopped reading */
    if (!feed->asleep)
        return INFINITY;
    events->awaits_news |= (feed->wants_jobs ? feed->position : feed->stats_position) == latest;
    return feed_due(feed, latest);
}

static void *herald(void *argument)
{
    struct events *events = argument;
    pthread_mutex_lock(&events->lock);
    while (!events->stopping) {
        double now = clock_ms(), due = INFINITY;
        events->awaits_news = false;
        for (struct event_feed *feed = events->feeds; feed; feed = feed->next)
            due = fmin(due, attend(events, feed, now));
        thread_wait_until(&events->changed, &events->lock, due);
    }
    pthread_mutex_unlock(&events->lock);
    return NULL;
}

struct events *events_start(struct error *error)
{
    struct events *events = calloc(1, sizeof *events);
    if (!events) {
        error_memory(error);
        return NULL;
    }
    events->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    events->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    journal_init(&events->journal);
    if (thread_start(&events->herald, "herald", herald, events, error))
        return events;
    free(events);
    return NULL;
}

void events_end_all(struct events *events)
{
    pthread_mutex_lock(&events->lock);
    events->ending = true;
    events->cut_at = clock_ms() + FAREWELL_MS;
    pthread_cond_signal(&events->changed);
    pthread_mutex_unlock(&events->lock);
}

void events_free(struct events *events)
{
    if (!events)
        return;
    pthread_mutex_lock(&events->lock);
    events->stopping = true;
    pthread_cond_signal(&events->changed);
    pthread_mutex_unlock(&events->lock);
    pthread_join(events->herald, NULL);
    free(events);
}

void events_note(struct events *events, const struct job_change *changes, size_t count)
{
    pthread_mutex_lock(&events->lock);
    journal_append(&events->journal, changes, count);
    if (events->awaits_news)
        pthread_cond_signal(&events->changed);
    events->awaits_news = false;
    pthread_mutex_unlock(&events->lock);
}

size_t events_count(struct events *events)
{
    pthread_mutex_lock(&events->lock);
    size_t count = events->count;
    pthread_mutex_unlock(&events->lock);
    return count;
}

/* Without printf, which would be most of a feed's cost. */
static void put_job(struct bytes *out, uint64_t number, const struct journal_entry *entry)
{
    bytes_puts(out, "id: ");
    json_put_number(out, DTYPE_UINT64, (union scalar){.u = number});
    bytes_puts(out, "\nevent: job\ndata: {\"id\":");
    json_put_number(out, DTYPE_INT64, (union scalar){.i = entry->job_id});
    bytes_puts(out, ",\"kind\":");
    json_put_string(out, entry->kind ? entry->kind->name : NULL);
    bytes_puts(out, ",\"status\":\"");
    bytes_puts(out, job_status_name(entry->status));
    bytes_puts(out, "\"}\n\n");
}

static void put_position(struct event_feed *feed, const char *event, uint64_t position)
{
    feed->position = position;
    bytes_printf(&feed->piece, "id: %" PRIu64 "\nevent: %s\ndata: {}\n\n", position, event);
}

static void put_stats(struct event_feed *feed, uint64_t latest, double now)
{
    struct http *http = feed->http;
    bool active = !stats_are_still(http->stats) || queue_count(http->queue, NULL, JOB_RUNNING) > 0;
    feed->stats_position = latest;
    feed->stats_at = now;
    feed->stats_due = now + (active ? STATS_ACTIVE_MS : HEARTBEAT_MS);
    bytes_puts(&feed->piece, "event: stats\ndata: ");
    http_put_stats(&feed->piece, http);
    bytes_puts(&feed->piece, "\n\n");
}

/* Makes the next piece, which is never empty. */
static void compose(struct event_feed *feed, struct events *events, double now)
{
    struct journal_entry entries[PIECE_ENTRIES];
    pthread_mutex_lock(&events->lock);
    uint64_t latest = events->journal.latest;
    bool held = journal_holds(&events->journal, feed->position);
    size_t count = feed->wants_jobs && held
                       ? journal_read(&events->journal, feed->position, entries, PIECE_ENTRIES)
                       : 0;
    pthread_mutex_unlock(&events->lock);

    feed->piece.length = feed->taken = 0;
    if (feed->wants_jobs && !held)
        put_position(feed, "reset", latest);
    for (size_t i = 0; i < count; i++)
        put_job(&feed->piece, ++feed->position, &entries[i]);
    if (stats_due(feed, latest) <= now)
        put_stats(feed, latest, now);
    if (feed->piece.length == 0)
        bytes_puts(&feed->piece, ": heartbeat\n\n");
    if (count < PIECE_ENTRIES) /* else it has yet to catch up, and to earn its rest */
        feed->sent_at = now;
}

/* Suspends under the lock, so that the herald resumes only what is suspended, and only once. */
static bool fall_asleep(struct event_feed *feed, struct events *events, double now)
{
    pthread_mutex_lock(&events->lock);
    bool asleep = feed->asleep = feed_due(feed, events->journal.latest) > now;
    if (asleep) {
        MHD_suspend_connection(feed->connection);
        pthread_cond_signal(&events->changed);
    }
    pthread_mutex_unlock(&events->lock);
    return asleep;
}

static ssize_t read_feed(void *context, uint64_t offset, char *buffer, size_t capacity)
{
    (void)offset;
    struct event_feed *feed = context;
    if (feed->taken == feed->piece.length) {
        double now = clock_ms();
        if (feed->http->stopping)
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (fall_asleep(feed, feed->http->events, now))
            return 0;
        compose(feed, feed->http->events, now);
    }
    if (feed->piece.failed)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t size = MIN(capacity, feed->piece.length - feed->taken);
    memcpy(buffer, feed->piece.data + feed->taken, size);
    feed->taken += size;
    return (ssize_t)size;
}

static void free_feed(void *context)
{
    struct event_feed *feed = context;
    struct events *events = feed->http->events;
    pthread_mutex_lock(&events->lock);
    if ((*feed->link = feed->next))
        feed->next->link = feed->link;
    events->count--;
    pthread_mutex_unlock(&events->lock);
    bytes_free(&feed->piece);
    free(feed);
}

static bool parse_types(const struct request *request, struct event_feed *feed, struct error *error)
{
    const char *types = request_argument(request, "types");
    bool both = types && (strcmp(types, "job,stats") == 0 || strcmp(types, "stats,job") == 0);
    feed->wants_jobs = both || !types || strcmp(types, "job") == 0;
    feed->wants_stats = both || (types && strcmp(types, "stats") == 0);
    return feed->wants_jobs || feed->wants_stats ||
           error_invalid(error, "types", "types must be job, stats or job,stats");
}

/* Leaves `position` as it is if the client names none. */
static bool parse_position(const struct request *request, uint64_t *position, struct error *error)
{
    const char *text = request_header(request, "Last-Event-ID");
    if (!text || !text[0])
        return true;
    if (text[strspn(text, "0123456789")] || strlen(text) > 18)
        return error_invalid(error, "Last-Event-ID",
                             "Last-Event-ID must be the `id` of an earlier event");
    *position = strtoull(text, NULL, 10);
    return true;
}

/* Returns the journal's latest position. */
static uint64_t enlist(struct events *events, struct event_feed *feed)
{
    pthread_mutex_lock(&events->lock);
    feed->link = &events->feeds;
    if ((feed->next = events->feeds))
        feed->next->link = &feed->next;
    events->feeds = feed;
    events->count++;
    uint64_t latest = events->journal.latest;
    pthread_mutex_unlock(&events->lock);
    return latest;
}

static struct event_feed *open_feed(const struct request *request, struct error *error)
{
    struct events *events = request->http->events;
    struct event_feed wanted = {.http = request->http, .connection = request->connection};
    uint64_t position = UINT64_MAX;
    if (!parse_types(request, &wanted, error) || !parse_position(request, &position, error))
        return NULL;
    if (events_count(events) >= MAX_FEEDS) {
        error_set(error, ERROR_OVERLOADED, "%d clients are already reading /events; try again",
                  MAX_FEEDS);
        return NULL;
    }
    struct event_feed *feed = malloc(sizeof *feed);
    if (!feed) {
        error_memory(error);
        return NULL;
    }
    *feed = wanted;
    feed->socket =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    feed->sent_at = clock_ms();
    uint64_t latest = enlist(events, feed);
    /* Gives the client a position to come back to, even if no job changes meanwhile. */
    bytes_puts(&feed->piece, "retry: 1000\n");
    put_position(feed, "ready", position == UINT64_MAX ? latest : position);
    return feed;
}

void http_stream_events(struct request *request)
{
    struct error error;
    struct event_feed *feed = open_feed(request, &error);
    if (!feed) {
        reply_error(request, &error);
        return;
    }
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 32 * KIB, read_feed, feed, free_feed);
    if (!response)
        free_feed(feed);
    response = response_with(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/event-stream");
    response = response_with(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    /* Or nginx would hold events back until its buffer filled. */
    reply_unsized(request, MHD_HTTP_OK, response_with(response, "X-Accel-Buffering", "no"));
}
