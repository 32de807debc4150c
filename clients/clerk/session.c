/*
 * Every request is safe to repeat: a job or an append carries an idempotency key, and a repeated
 * upload at worst leaves an unused copy. So a broken connection or a busy daemon is tried again,
 * for --retry seconds from the first failure. The exceptions are a pipe, which cannot be read or
 * written twice, and a daemon that has never been reached, which is more likely a wrong address
 * than a restart. A download that the daemon can resume goes on where it broke, into a pipe too.
 */
#include "session.h"

#include <curl/curl.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "base/version.h"
#include "progress.h"

enum {
    CONNECT_TIMEOUT_S = 10,
    SILENCE_TIMEOUT_S = 600, /* the daemon says nothing while it finishes a very large upload */
    FIRST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 2000,
};

struct session {
    CURL *curl;
    const char *url, *token, *ca_file;
    uint64_t retry_s;
    bool has_connected;
};

/* One call, over all its tries. */
struct transfer {
    struct session *session;
    const struct call *call;
    curl_off_t upload_size; /* -1 for a pipe */
    FILE *saved;            /* opened once the daemon has agreed, so a refusal destroys no file */
    curl_off_t saved_bytes, resumed_at;
    char *tag; /* of what has been saved, if the daemon could send the rest of it */
    struct curl_slist *headers;
    bool used_pipe, abortable, is_saving, was_replaced;
    int file_errno;
    CURLcode code;
    long status;
    struct bytes body;
    char detail[CURL_ERROR_SIZE];
};

static const char *from_environment(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && value[0] ? value : fallback;
}

static enum outcome refuse_url(const char *url)
{
    return complain(OUTCOME_REFUSED, "%s is no daemon's URL; write it as http://HOST:PORT", url);
}

enum outcome session_open(struct arguments *arguments, struct session **opened)
{
    struct session *session = *opened = must(malloc(sizeof *session));
    *session = (struct session){
        .curl = must(curl_easy_init()),
        .url = from_environment("CLERKD_URL", "http://127.0.0.1:8470"),
        .token = from_environment("CLERKD_TOKEN", NULL),
        .ca_file = from_environment("CLERKD_CA_FILE", NULL),
        .retry_s = 60,
    };
    if (session->token && strpbrk(session->token, "\r\n"))
        return complain(OUTCOME_REFUSED, "CLERKD_TOKEN must be one line");
    enum outcome outcome = arguments_text(arguments, "url", &session->url);
    const char *url = session->url;
    if (strstr(url, "://") && strncmp(url, "http://", 7) != 0 && strncmp(url, "https://", 8) != 0)
        return refuse_url(url);
    return outcome ? outcome : arguments_count(arguments, "retry", &session->retry_s);
}

void session_close(struct session *session)
{
    curl_easy_cleanup(session->curl);
    free(session);
}

static off_t size_if_regular(FILE *file)
{
    struct stat status;
    return fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

static size_t read_upload(char *buffer, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    size_t got = fread(buffer, size, count, transfer->call->upload);
    transfer->used_pipe |= transfer->upload_size < 0;
    if (!ferror(transfer->call->upload))
        return got;
    transfer->file_errno = errno;
    return CURL_READFUNC_ABORT;
}

static int seek_upload(void *context, curl_off_t offset, int whence)
{
    struct transfer *transfer = context;
    if (transfer->upload_size < 0)
        return transfer->used_pipe ? CURL_SEEKFUNC_FAIL : CURL_SEEKFUNC_OK;
    return fseeko(transfer->call->upload, offset, whence) ? CURL_SEEKFUNC_FAIL : CURL_SEEKFUNC_OK;
}

static const char *answer_header(const struct transfer *transfer, const char *name)
{
    struct curl_header *header;
    CURLHcode code = curl_easy_header(transfer->session->curl, name, 0, CURLH_HEADER, -1, &header);
    return code == CURLHE_OK ? header->value : NULL;
}

/* An answer that is not the rest of the last one takes its place. */
static bool begin_saving(struct transfer *transfer)
{
    const char *path = transfer->call->save;
    transfer->is_saving = true;
    if (transfer->status == 206)
        return true;
    transfer->was_replaced = transfer->used_pipe;
    if (transfer->was_replaced)
        return false;
    const char *tag =
        answer_header(transfer, "Accept-Ranges") ? answer_header(transfer, "ETag") : NULL;
    free(transfer->tag);
    transfer->tag = tag ? must(strdup(tag)) : NULL;
    transfer->saved_bytes = transfer->resumed_at = 0;
    if (strcmp(path, "-") == 0)
        transfer->saved = stdout;
    else
        transfer->saved = transfer->saved ? freopen(path, "w", transfer->saved) : fopen(path, "w");
    transfer->file_errno = transfer->saved ? 0 : errno;
    return transfer->saved != NULL;
}

static bool save_piece(struct transfer *transfer, const char *data, size_t length)
{
    bool is_first = !transfer->is_saving;
    if (is_first && !begin_saving(transfer))
        return false;
    if (is_first)
        transfer->used_pipe = transfer->saved == stdout || size_if_regular(transfer->saved) < 0;
    if (fwrite(data, 1, length, transfer->saved) != length) {
        transfer->file_errno = errno;
        return false;
    }
    transfer->saved_bytes += (curl_off_t)length;
    return true;
}

static bool is_to_save(const struct transfer *transfer)
{
    return transfer->call->save &&
           (transfer->status == 200 || (transfer->status == 206 && transfer->resumed_at > 0));
}

static size_t take_answer(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    curl_easy_getinfo(transfer->session->curl, CURLINFO_RESPONSE_CODE, &transfer->status);
    if (is_to_save(transfer))
        return save_piece(transfer, data, size * count) ? size * count : 0;
    bytes_append(&transfer->body, data, size * count);
    return size * count;
}

static int watch(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                 curl_off_t sent)
{
    const struct transfer *transfer = context;
    (void)to_get, (void)got;
    if (transfer->call->upload && to_send > (curl_off_t)MIB)
        progress_draw("uploading", (double)sent / (double)to_send);
    return transfer->abortable && interrupt_pending();
}

static void describe_body(CURL *curl, struct transfer *transfer)
{
    const struct call *call = transfer->call;
    if (call->upload) {
        curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)MIB);
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, transfer->upload_size);
        curl_easy_setopt(curl, CURLOPT_READFUNCTION, read_upload);
        curl_easy_setopt(curl, CURLOPT_READDATA, transfer);
        curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, seek_upload);
        curl_easy_setopt(curl, CURLOPT_SEEKDATA, transfer);
    } else if (strcmp(call->method, "POST") == 0) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->job ? call->job : "");
    }
}

static void describe(struct transfer *transfer)
{
    const struct session *session = transfer->session;
    CURL *curl = session->curl;
    size_t length = strlen(session->url);
    while (length > 0 && session->url[length - 1] == '/')
        length--;
    char *url = must_format("%.*s%s", (int)length, session->url, transfer->call->path);
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(curl, CURLOPT_DEFAULT_PROTOCOL, "http");
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (session->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, session->ca_file);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, transfer->call->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "clerk/" CLERKD_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)(256 * KIB));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_answer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    describe_body(curl, transfer);
}

static uint64_t random_word(void)
{
    uint64_t word;
    return getentropy(&word, sizeof word) == 0 ? word : (uint64_t)clock_wall_us() << 22 ^ getpid();
}

static void add_header(struct curl_slist **headers, char *line)
{
    *headers = must(curl_slist_append(*headers, line));
    free(line);
}

static struct curl_slist *make_headers(const struct session *session, const struct call *call)
{
    struct curl_slist *headers = NULL;
    if (session->token)
        add_header(&headers, must_format("Authorization: Bearer %s", session->token));
    if (call->job)
        add_header(&headers, must_format("Content-Type: application/json"));
    if (call->job || call->appends) {
        add_header(&headers, must_format("Idempotency-Key: %016" PRIx64 "%016" PRIx64,
                                         random_word(), random_word()));
    }
    return headers;
}

/* If-Range has the daemon send the whole again, should the name have moved to another array. */
static void ask_for_rest(struct transfer *transfer)
{
    curl_slist_free_all(transfer->headers);
    transfer->headers = make_headers(transfer->session, transfer->call);
    transfer->resumed_at = transfer->tag ? transfer->saved_bytes : 0;
    if (transfer->resumed_at > 0) {
        add_header(&transfer->headers, must_format("If-Range: %s", transfer->tag));
        add_header(&transfer->headers,
                   must_format("Range: bytes=%" CURL_FORMAT_CURL_OFF_T "-", transfer->resumed_at));
    }
    curl_easy_setopt(transfer->session->curl, CURLOPT_HTTPHEADER, transfer->headers);
}

/* A file that is not whole is removed, so that it cannot pass for an answer. */
static void close_saved(struct transfer *transfer)
{
    const char *path = transfer->call->save;
    FILE *file = transfer->saved;
    struct stat status;
    transfer->saved = NULL;
    if (!path || !file || file == stdout)
        return;
    if (fclose(file) != 0 && !transfer->file_errno)
        transfer->file_errno = errno;
    bool is_whole = !transfer->code && !transfer->file_errno && is_to_save(transfer);
    if (!is_whole && lstat(path, &status) == 0 && S_ISREG(status.st_mode))
        unlink(path);
}

static void try_once(struct transfer *transfer)
{
    struct session *session = transfer->session;
    long sent = 0;
    bytes_free(&transfer->body);
    transfer->is_saving = false;
    if (transfer->call->save)
        ask_for_rest(transfer);
    transfer->code = curl_easy_perform(session->curl);
    curl_easy_getinfo(session->curl, CURLINFO_RESPONSE_CODE, &transfer->status);
    curl_easy_getinfo(session->curl, CURLINFO_REQUEST_SIZE, &sent);
    session->has_connected |= sent > 0;
    if (!transfer->code && is_to_save(transfer))
        save_piece(transfer, "", 0); /* an empty answer makes a file too */
    if (transfer->call->upload)
        progress_clear();
}

static bool may_pass(const struct transfer *transfer)
{
    long status = transfer->status;
    bool is_busy = status == 429 || (status >= 502 && status <= 504);
    bool is_spent = transfer->used_pipe && (!transfer->tag || transfer->was_replaced);
    return (transfer->code || is_busy) && transfer->session->has_connected && !is_spent &&
           !transfer->file_errno && !interrupt_pending();
}

/* False if the pause would end after the deadline, or Ctrl-C ends it. */
static bool pause_before_retry(struct transfer *transfer, uint64_t pause_ms, double deadline)
{
    curl_off_t asked_s = 0;
    curl_easy_getinfo(transfer->session->curl, CURLINFO_RETRY_AFTER, &asked_s);
    uint64_t jittered_ms = pause_ms - random_word() % (pause_ms / 2);
    double until = clock_ms() + MAX((double)asked_s * 1e3, (double)jittered_ms);
    if (until >= deadline)
        return false;
    struct timespec moment = clock_timespec(until);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &moment, NULL) && !interrupt_pending())
        continue;
    return !interrupt_pending();
}

static void keep_trying(struct transfer *transfer)
{
    try_once(transfer);
    double deadline = clock_ms() + (double)transfer->session->retry_s * 1e3;
    for (uint64_t pause_ms = FIRST_PAUSE_MS;
         may_pass(transfer) && pause_before_retry(transfer, pause_ms, deadline);
         pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS)) {
        if (transfer->call->upload && seek_upload(transfer, 0, SEEK_SET) != CURL_SEEKFUNC_OK)
            return;
        try_once(transfer);
        if (transfer->status == 404 && strcmp(transfer->call->method, "DELETE") == 0)
            transfer->status = 204; /* the try whose answer was lost has done it */
        if (transfer->resumed_at > 0 && transfer->saved_bytes > transfer->resumed_at) {
            deadline = clock_ms() + (double)transfer->session->retry_s * 1e3;
            pause_ms = FIRST_PAUSE_MS;
        }
    }
}

static enum outcome report_break(const struct transfer *transfer)
{
    const struct call *call = transfer->call;
    const char *url = transfer->session->url;
    if (transfer->file_errno == EPIPE)
        raise(SIGPIPE); /* libcurl held it back; `clerk download | head` should end quietly */
    if (transfer->file_errno && !interrupt_pending())
        return complain(OUTCOME_LOCAL, "cannot %s %s: %s", call->save ? "write" : "read",
                        call->save ? call->save : call->label, strerror(transfer->file_errno));
    if (call->job)
        say("the job may have been accepted all the same; `clerk jobs` would list it");
    if (call->appends && transfer->session->has_connected)
        say("%s may have been appended all the same; `clerk arrays` would show it", call->label);
    if (interrupt_pending())
        return OUTCOME_INTERRUPTED;
    if (transfer->was_replaced)
        return complain(OUTCOME_UNREACHABLE,
                        "the download broke off, and the array has changed since; start again");
    if (transfer->code == CURLE_URL_MALFORMAT)
        return refuse_url(url);
    if (transfer->code == CURLE_COULDNT_CONNECT)
        return complain(OUTCOME_UNREACHABLE,
                        "nothing answers at %s; start clerkd, or set CLERKD_URL", url);
    return complain(OUTCOME_UNREACHABLE, "%s: %s", url,
                    transfer->detail[0] ? transfer->detail : curl_easy_strerror(transfer->code));
}

static enum outcome report_refusal(const struct transfer *transfer, const cJSON *answer)
{
    const char *message = node_text(answer, "error.message"), *label = transfer->call->label;
    long status = transfer->status;
    if (!message[0])
        return complain(OUTCOME_UNREACHABLE, "%s does not answer as clerkd does (HTTP %ld)",
                        transfer->session->url, status);
    if (status == 401)
        return complain(OUTCOME_DENIED, "the daemon wants a valid token; set CLERKD_TOKEN");
    say("%s%s%s", label ? label : "", label ? ": " : "", message);
    if (status == 403)
        return OUTCOME_DENIED;
    return status == 429 || status >= 500 ? OUTCOME_UNREACHABLE : OUTCOME_REFUSED;
}

static enum outcome conclude(const struct transfer *transfer, cJSON **answer)
{
    struct error error;
    if (transfer->code || transfer->file_errno)
        return report_break(transfer);
    cJSON *parsed =
        json_parse(must_text(&transfer->body), transfer->body.length, NODE_MAX_DEPTH, &error);
    bool ok = transfer->status / 100 == 2 && (parsed || !answer);
    enum outcome outcome = ok ? OUTCOME_OK : report_refusal(transfer, parsed);
    if (ok && answer)
        *answer = parsed;
    else
        cJSON_Delete(parsed);
    return outcome;
}

enum outcome session_call(struct session *session, const struct call *call, cJSON **answer)
{
    /* Ctrl-C must lose neither a new job's id nor the attaching or deleting of its uploads. */
    bool tidies_up =
        strcmp(call->method, "DELETE") == 0 || (strcmp(call->method, "PUT") == 0 && !call->upload);
    struct transfer transfer = {session, call, .abortable = !call->job && !tidies_up};
    transfer.headers = make_headers(session, call);
    if (answer)
        *answer = NULL;
    if (call->upload)
        transfer.upload_size = ftello(call->upload) == 0 ? size_if_regular(call->upload) : -1;
    describe(&transfer);
    keep_trying(&transfer);
    close_saved(&transfer);
    enum outcome outcome = conclude(&transfer, answer);
    curl_easy_reset(session->curl); /* it points into this frame */
    curl_slist_free_all(transfer.headers);
    free(transfer.tag);
    bytes_free(&transfer.body);
    return outcome;
}

enum outcome session_ask(struct session *session, const char *method, cJSON **answer,
                         const char *path_format, ...)
{
    struct bytes path = {0};
    va_list arguments;
    va_start(arguments, path_format);
    bytes_vprintf(&path, path_format, arguments);
    va_end(arguments);
    enum outcome outcome = session_call(session, &(struct call){method, must_text(&path)}, answer);
    bytes_free(&path);
    return outcome;
}
