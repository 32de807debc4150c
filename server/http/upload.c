/*
 * The HTTP thread fills one buffer while the handler's thread empties the other, and they swap.
 * When the filling one is full the connection is suspended, so a slow disk slows the client and
 * memory stays flat. The two threads share the request; the later to let go frees it.
 */
#include "http/upload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/thread.h"
#include "http/framing.h"
#include "http/request.h"

#define BUFFER_BYTES MIB
#define HANG_UP_CHECK_MS 250
#define COLUMNS_PER_WEIGHT 32 /* whose buffers take about as much as an upload's own */

struct http_upload {
    struct stream stream;
    struct ingest_request content;
    struct bytes options; /* of struct ingest_option, whose strings it owns */
    struct bytes key;     /* its Idempotency-Key, with the NUL */
    struct request *request;
    struct http_upload *next;
    struct bytes emptying; /* the handler's own */
    size_t emptied;
    const struct ingested *table; /* while it is being read */
    uint64_t weight;              /* its share of uploads->weight */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct bytes filling;
    uint64_t received;
    struct error failure;
    int socket;
    unsigned holders;
    bool suspended, ended, replied, connected;
};

bool upload_check_size(const struct http_options *options, uint64_t bytes, struct error *error)
{
    return bytes <= options->max_upload ||
           error_set(error, ERROR_TOO_LARGE,
                     "an upload may be %" PRIu64 " bytes at most (--max-upload)",
                     options->max_upload);
}

/* The very widest go one at a time, and leave about half of the room to others. */
static bool claim_room(struct http_upload *upload, size_t columns, struct error *error)
{
    struct uploads *uploads = &upload->request->http->uploads;
    uint64_t limit = upload->request->http->options.max_uploads;
    uint64_t weight = 1 + MIN(columns / COLUMNS_PER_WEIGHT, limit / 2);
    if (weight <= upload->weight)
        return true;
    pthread_mutex_lock(&uploads->lock);
    bool has_room = uploads->weight - upload->weight + weight <= limit;
    if (has_room) {
        uploads->weight += weight - upload->weight;
        upload->weight = weight;
    }
    pthread_mutex_unlock(&uploads->lock);
    return has_room || error_set(error, ERROR_OVERLOADED,
                                 "too many uploads are under way (--max-uploads); try again");
}

static void suspend(struct http_upload *upload)
{
    upload->suspended = true;
    MHD_suspend_connection(upload->request->connection);
}

static void resume(struct http_upload *upload)
{
    if (upload->suspended)
        MHD_resume_connection(upload->request->connection);
    upload->suspended = false;
}

static bool swap_buffers(struct http_upload *upload, struct error *error)
{
    pthread_mutex_lock(&upload->lock);
    while (upload->filling.length < BUFFER_BYTES / 4 && !upload->ended && !upload->failure.code) {
        if (upload->connected)
            framing_reveal_hang_up(upload->socket);
        thread_wait_until(&upload->changed, &upload->lock, clock_ms() + HANG_UP_CHECK_MS);
    }
    struct bytes filled = upload->filling;
    upload->filling = upload->emptying;
    upload->emptying = filled;
    upload->filling.length = upload->emptied = 0;
    if (!upload->ended)
        resume(upload);
    bool ok = !upload->failure.code;
    if (!ok)
        *error = upload->failure;
    pthread_mutex_unlock(&upload->lock);
    return ok;
}

static ssize_t read_body(struct stream *stream, void *destination, size_t capacity,
                         struct error *error)
{
    struct http_upload *upload = CONTAINER_OF(stream, struct http_upload, stream);
    if (upload->table && !claim_room(upload, upload->table->count, error))
        return -1;
    if (upload->emptied == upload->emptying.length && !swap_buffers(upload, error))
        return -1;
    size_t size = MIN(capacity, upload->emptying.length - upload->emptied);
    if (size > 0)
        memcpy(destination, upload->emptying.data + upload->emptied, size);
    upload->emptied += size;
    return (ssize_t)size;
}

/* A suspended connection is not watched, so libmicrohttpd would not tell. */
static bool is_abandoned(struct stream *stream)
{
    struct http_upload *upload = CONTAINER_OF(stream, struct http_upload, stream);
    pthread_mutex_lock(&upload->lock);
    bool has_gone = !upload->connected || framing_has_hung_up(upload->socket);
    pthread_mutex_unlock(&upload->lock);
    return has_gone;
}

void upload_feed(struct http_upload *upload, const char *data, size_t *size)
{
    pthread_mutex_lock(&upload->lock);
    bool wanted = !upload->replied && !upload->failure.code;
    if (wanted && upload->filling.length >= BUFFER_BYTES) {
        suspend(upload);
    } else {
        upload->received += *size;
        if (wanted && upload_check_size(&upload->request->http->options, upload->received,
                                        &upload->failure)) {
            bytes_append(&upload->filling, data, *size);
            bytes_check(&upload->filling, &upload->failure);
        }
        *size = 0;
    }
    if (upload->filling.length >= BUFFER_BYTES / 4 || upload->failure.code)
        pthread_cond_signal(&upload->changed);
    pthread_mutex_unlock(&upload->lock);
}

bool upload_finish(struct http_upload *upload)
{
    pthread_mutex_lock(&upload->lock);
    bool replied = upload->replied;
    upload->ended = true;
    if (!replied)
        suspend(upload);
    pthread_cond_signal(&upload->changed);
    pthread_mutex_unlock(&upload->lock);
    return replied;
}

void upload_note_reply(struct http_upload *upload)
{
    pthread_mutex_lock(&upload->lock);
    upload->replied = true;
    resume(upload);
    pthread_mutex_unlock(&upload->lock);
}

const struct ingest_request *upload_content(const struct http_upload *upload)
{
    return &upload->content;
}

void upload_expect(struct http_upload *upload, const struct bytes *code_columns)
{
    upload->content.is_append = true;
    upload->content.code_columns = code_columns;
}

bool upload_ingest(struct http_upload *upload, struct ingested *ingested, struct error *error)
{
    *ingested = (struct ingested){0};
    upload->table = ingested;
    bool ok = ingest_read(&upload->content, ingested, error);
    upload->table = NULL;
    return ok;
}

const char *upload_key(const struct http_upload *upload)
{
    return upload->key.data;
}

static void destroy(struct http_upload *upload)
{
    struct uploads *uploads = &upload->request->http->uploads;
    pthread_mutex_lock(&uploads->lock);
    struct http_upload **link = &uploads->all;
    while (*link != upload)
        link = &(*link)->next;
    *link = upload->next;
    uploads->weight -= upload->weight;
    pthread_mutex_unlock(&uploads->lock);

    const struct ingest_option *options = (const struct ingest_option *)upload->options.data;
    for (size_t i = 0; i < upload->content.option_count; i++) {
        free((char *)options[i].name);
        free((char *)options[i].value);
    }
    bytes_free(&upload->options);
    bytes_free(&upload->key);
    bytes_free(&upload->filling);
    bytes_free(&upload->emptying);
    free(upload);
}

static void let_go(struct http_upload *upload)
{
    struct request *request = upload->request;
    pthread_mutex_lock(&upload->lock);
    bool last = --upload->holders == 0;
    pthread_mutex_unlock(&upload->lock);
    if (last) {
        destroy(upload);
        request_free(request);
    }
}

void upload_disconnect(struct http_upload *upload)
{
    pthread_mutex_lock(&upload->lock);
    upload->connected = false;
    if (!upload->ended)
        error_fill(&upload->failure, ERROR_BAD_FILE, "", "the upload was cut off");
    pthread_cond_signal(&upload->changed);
    pthread_mutex_unlock(&upload->lock);
    let_go(upload);
}

void uploads_interrupt(struct uploads *uploads)
{
    pthread_mutex_lock(&uploads->lock);
    for (struct http_upload *upload = uploads->all; upload; upload = upload->next) {
        pthread_mutex_lock(&upload->lock);
        if (upload->connected && !upload->ended)
            shutdown(upload->socket, SHUT_RDWR);
        pthread_mutex_unlock(&upload->lock);
    }
    pthread_mutex_unlock(&uploads->lock);
}

static enum MHD_Result copy_argument(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    struct http_upload *upload = context;
    if (!name[0] || !bytes_reserve(&upload->options, sizeof(struct ingest_option)))
        return MHD_YES;
    struct ingest_option option = {strdup(name), strdup(value ? value : "")};
    bytes_append(&upload->options, &option, sizeof option);
    upload->options.failed |= !option.name || !option.value;
    upload->content.option_count++;
    return MHD_YES;
}

static void *run_handler(void *argument)
{
    struct http_upload *upload = argument;

    upload->request->route->handle(upload->request);
    let_go(upload);
    return NULL;
}

static struct http_upload *create(struct request *request)
{
    static const char form[] = "application/x-www-form-urlencoded";
    const char *type = request_header(request, MHD_HTTP_HEADER_CONTENT_TYPE);
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    struct http_upload *upload = info ? malloc(sizeof *upload) : NULL;
    if (!upload)
        return NULL;
    *upload = (struct http_upload){
        .stream = {read_body},
        .content = {.body = &upload->stream,
                    .is_abandoned = is_abandoned,
                    .coding = request->coding,
                    .form_encoded = type && strncasecmp(type, form, strlen(form)) == 0,
                    .max_bytes = request->http->options.max_upload,
                    .folder = store_folder(request->queue->store)},
        .request = request,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .socket = info->connect_fd,
        .holders = 2,
        .connected = true,
    };
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, copy_argument, upload);
    upload->content.options = (const struct ingest_option *)upload->options.data;
    const char *key = request_header(request, "Idempotency-Key");
    if (key)
        bytes_append(&upload->key, key, strlen(key) + 1);
    return upload;
}

bool upload_begin(struct request *request, struct error *error)
{
    struct uploads *uploads = &request->http->uploads;
    struct http_upload *upload = create(request);
    if (!upload)
        return error_memory(error);
    pthread_mutex_lock(&uploads->lock);
    upload->next = uploads->all;
    uploads->all = upload;
    pthread_mutex_unlock(&uploads->lock);

    pthread_t thread;
    request->upload = upload;
    if (claim_room(upload, 0, error) && bytes_check(&upload->options, error) &&
        bytes_check(&upload->key, error) &&
        thread_start(&thread, "upload", run_handler, upload, error)) {
        pthread_detach(thread);
        return true;
    }
    request->upload = NULL;
    destroy(upload);
    return false;
}
