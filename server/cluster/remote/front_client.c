#include "cluster/remote/front_client.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "codecs/json.h"

enum {
    CONNECT_PATIENCE_S = 3,
    SILENT_PEER_S = 3,      /* before TCP asks whether the front is still there */
    STALL_PATIENCE_S = 300, /* the front is silent while it syncs a large output */
    HEARTBEAT_PATIENCE_S = 3,
    BUFFER_BYTES = 512 * 1024,
};

struct front_client {
    struct front_client_options options;
    const atomic_bool *stop;
    CURL *curl;
    struct curl_slist *headers;
};

/* Part of a request's body: memory, or a whole column file. */
struct body_piece {
    const char *data;
    uint64_t file, length;
};

struct front_transfer {
    struct front_client *client;
    const struct body_piece *pieces; /* what is left to send; none for a GET */
    size_t piece_count;
    uint64_t sent; /* of the first piece */
    int folder, source_fd;
    int target_fd; /* takes the body of a 200, if there is no `reply` */
    uint64_t received;
    struct bytes *reply, refusal;
    struct error fault; /* on our own side */
};

static bool read_piece(struct front_transfer *transfer, char *out, size_t length)
{
    const struct body_piece *piece = transfer->pieces;
    char name[COLUMN_FILE_NAME_SIZE];
    if (!piece->file) {
        memcpy(out, piece->data + transfer->sent, length);
        return true;
    }
    column_file_name(piece->file, name);
    if (transfer->source_fd < 0)
        transfer->source_fd = openat(transfer->folder, name, O_RDONLY | O_CLOEXEC);
    if (transfer->source_fd < 0)
        return error_errno(&transfer->fault, "cannot open the output %s", name);
    return file_read_at(transfer->source_fd, out, length, transfer->sent, &transfer->fault);
}

static void close_source(struct front_transfer *transfer)
{
    if (transfer->source_fd >= 0)
        close(transfer->source_fd);
    transfer->source_fd = -1;
}

static size_t on_send(char *out, size_t size, size_t count, void *context)
{
    struct front_transfer *transfer = context;
    size_t filled = 0;
    while (filled < size * count && transfer->piece_count > 0) {
        size_t step = MIN(size * count - filled, transfer->pieces->length - transfer->sent);
        if (!read_piece(transfer, out + filled, step))
            return CURL_READFUNC_ABORT;
        filled += step;
        transfer->sent += step;
        if (transfer->sent == transfer->pieces->length) {
            close_source(transfer);
            transfer->pieces++;
            transfer->piece_count--;
            transfer->sent = 0;
        }
    }
    return filled;
}

static long status_of(const struct front_client *client)
{
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t on_receive(char *data, size_t size, size_t count, void *context)
{
    struct front_transfer *transfer = context;
    struct bytes *out = status_of(transfer->client) == 200 ? transfer->reply : &transfer->refusal;
    size_t length = size * count;
    if (out)
        bytes_append(out, data, length);
    bool ok = out ? bytes_check(out, &transfer->fault)
                  : file_write_at(transfer->target_fd, data, length, transfer->received,
                                  &transfer->fault);
    transfer->received += length;
    return ok ? length : 0;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    const struct front_client *client = context;
    return client->stop && *client->stop;
}

static enum error_code code_of(long status)
{
    switch (status) {
    case 404:
        return ERROR_NOT_FOUND;
    case 413:
    case 507:
        return ERROR_STORAGE;
    case 500:
        return ERROR_INTERNAL;
    default:
        return status > 500 || status == 429 || status == 408 ? ERROR_UNAVAILABLE : ERROR_FORBIDDEN;
    }
}

static bool explain_refusal(const struct front_transfer *transfer, struct error *error)
{
    const struct bytes *body = &transfer->refusal;
    long status = status_of(transfer->client);
    cJSON *json = body->length ? json_parse(body->data, body->length, 4, error) : NULL;
    const cJSON *inner = cJSON_IsObject(json) ? json_member(json, "error") : NULL;
    const char *message =
        cJSON_IsObject(inner) ? cJSON_GetStringValue(json_member(inner, "message")) : NULL;
    error_fill(error, code_of(status), "", "the front answered %ld: %s%s", status,
               message ? message : "is --front the address of a clerkd?",
               status == 401 ? "; a worker takes its token from --token-file" : "");
    cJSON_Delete(json);
    return false;
}

static CURLcode set_request(struct front_transfer *transfer, const char *url, long patience_s)
{
    CURL *curl = transfer->client->curl;
    curl_off_t length = 0;
    for (size_t i = 0; i < transfer->piece_count; i++)
        length += (curl_off_t)transfer->pieces[i].length;
    CURLcode code = curl_easy_setopt(curl, CURLOPT_URL, url);
    code = code ?: curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, length);
    code = code ?: curl_easy_setopt(curl, length ? CURLOPT_POST : CURLOPT_HTTPGET, 1L);
    code = code ?: curl_easy_setopt(curl, CURLOPT_READDATA, transfer);
    code = code ?: curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    return code ?: curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, patience_s);
}

/* Errors never quote the URL, which may hold a password. */
static bool perform(struct front_transfer *transfer, const char *route, const char *name,
                    struct error *error)
{
    struct front_client *client = transfer->client;
    const char *base = client->options.url;
    struct bytes url = {0};
    bytes_append(&url, base, strlen(base) - (base[strlen(base) - 1] == '/'));
    bytes_printf(&url, "/cluster/%s%s", route, name);
    transfer->source_fd = -1;
    long patience_s = client->stop ? STALL_PATIENCE_S : HEARTBEAT_PATIENCE_S;
    CURLcode code = url.failed ? CURLE_OUT_OF_MEMORY : set_request(transfer, url.data, patience_s);
    code = code ?: curl_easy_perform(client->curl);
    if (transfer->fault.code)
        *error = transfer->fault;
    else if (code == CURLE_ABORTED_BY_CALLBACK)
        error_fill(error, ERROR_CANCELLED, "", "the task was given up");
    else if (code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL)
        error_fill(error, ERROR_FORBIDDEN, "", "--front takes an http:// or https:// URL");
    else if (code)
        error_fill(error, ERROR_UNAVAILABLE, "", "cannot reach the front: %s",
                   curl_easy_strerror(code));
    bool ok = !code;
    if (ok && status_of(client) != 200)
        ok = explain_refusal(transfer, error);
    close_source(transfer);
    bytes_free(&transfer->refusal);
    bytes_free(&url);
    return ok;
}

bool front_client_call(struct front_client *client, const char *route, const struct call *call,
                       struct bytes *reply, struct error *error)
{
    struct bytes body = {0};
    call_encode(call, &body);
    struct body_piece piece = {.data = body.data, .length = body.length};
    struct front_transfer transfer = {
        .client = client, .pieces = &piece, .piece_count = 1, .reply = reply};
    bool ok = bytes_check(&body, error);
    if (ok)
        ok = perform(&transfer, route, "", error);
    bytes_free(&body);
    return ok;
}

bool front_client_fetch(struct front_client *client, uint64_t file, int fd, struct error *error)
{
    char name[COLUMN_FILE_NAME_SIZE];
    column_file_name(file, name);
    return perform(&(struct front_transfer){.client = client, .target_fd = fd}, "files/", name,
                   error);
}

static void add_piece(struct bytes *pieces, struct body_piece piece)
{
    bytes_append(pieces, &piece, sizeof piece);
}

bool front_client_deliver(struct front_client *client, const struct message *result, int folder,
                          struct error *error)
{
    struct bytes encoded = {0}, pieces = {0}, reply = {0};
    bool ok = message_encode(result, &encoded, error);
    uint64_t length = encoded.length;
    add_piece(&pieces, (struct body_piece){.data = (const char *)&length, .length = sizeof length});
    add_piece(&pieces, (struct body_piece){.data = encoded.data, .length = length});
    for (uint32_t i = 0; i < result->report.outcome_count; i++) {
        const struct outcome *outcome = &result->report.outcomes[i];
        for (uint32_t j = 0; j < outcome->output_count; j++) {
            const struct column_info *info = &outcome->outputs[j].info;
            if (info->file)
                add_piece(&pieces,
                          (struct body_piece){.file = info->file, .length = call_file_bytes(info)});
        }
    }
    struct front_transfer transfer = {
        .client = client,
        .pieces = (const struct body_piece *)pieces.data,
        .piece_count = pieces.length / sizeof(struct body_piece),
        .folder = folder,
        .reply = &reply,
    };
    if (ok)
        ok = bytes_check(&pieces, error);
    if (ok)
        ok = perform(&transfer, "results", "", error);
    bytes_free(&encoded);
    bytes_free(&pieces);
    bytes_free(&reply);
    return ok;
}

static CURLcode set_up(struct front_client *client)
{
    const struct front_client_options *options = &client->options;
    CURL *curl = client->curl;
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    CURLcode code = curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    CURLcode code =
        curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    code = code ?: curl_easy_setopt(curl, CURLOPT_PROXY, "");
    code = code ?: curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    code = code ?: curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
    code = code ?: curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_PATIENCE_S);
    code = code ?: curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    code = code ?: curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    code = code ?: curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)SILENT_PEER_S);
    code = code ?: curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, 1L);
    code = code ?: curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
    code = code ?: curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_BYTES);
    code = code ?: curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_send);
    code = code ?: curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_receive);
    code = code ?: curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    code = code ?: curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client);
    code = code ?: curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (!code && options->ca_path)
        code = curl_easy_setopt(curl, CURLOPT_CAINFO, options->ca_path);
    if (!code && options->token)
        code = curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER)
                   ?: curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, options->token);
    return code;
}

struct front_client *front_client_open(const struct front_client_options *options,
                                       const atomic_bool *stop, struct error *error)
{
    struct front_client *client = malloc(sizeof *client);
    if (client)
        *client = (struct front_client){
            .options = *options,
            .stop = stop,
            .curl = curl_easy_init(),
            .headers = curl_slist_append(NULL, "Expect:"),
        };
    CURLcode code =
        client && client->curl && client->headers ? set_up(client) : CURLE_OUT_OF_MEMORY;
    if (!code)
        return client;
    error_fill(error, ERROR_UNAVAILABLE, "", "cannot set up libcurl: %s", curl_easy_strerror(code));
    front_client_close(client);
    return NULL;
}

void front_client_close(struct front_client *client)
{
    if (!client)
        return;
    curl_easy_cleanup(client->curl);
    curl_slist_free_all(client->headers);
    free(client);
}
