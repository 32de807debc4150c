#include "cluster/tickets.h"

#include <inttypes.h>
#include <nats/nats.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

enum {
    MAX_SERVERS = 16,
    MAX_REPLICAS = 3,
    PULL_MS = 1000,
    PATIENCE_MS = 2000,
    RECONNECT_MS = 250,
    TICKET_LIFE_S = 60,    /* of one that nobody pulls */
    CONSUMER_LIFE_S = 600, /* after its worker has gone */
    MOST_STREAM_BYTES = 8 << 20,
    LEAST_STREAM_BYTES = 8 << 10,
};

#define SECOND_NS INT64_C(1000000000)

struct tickets {
    natsConnection *connection;
    jsCtx *jetstream;
    void (*changed)(void *context);
    void *context;
};

struct nats_names {
    char stream[32], consumer[24], subject[48], subjects[32];
};

static struct nats_names name_queue(struct ticket_queue queue)
{
    struct nats_names names;
    snprintf(names.stream, sizeof names.stream, "clerkd-%016" PRIx64, queue.front);
    snprintf(names.consumer, sizeof names.consumer, "%016" PRIx64, queue.device);
    snprintf(names.subjects, sizeof names.subjects, "clerkd.%016" PRIx64 ".*", queue.front);
    snprintf(names.subject, sizeof names.subject, "clerkd.%016" PRIx64 ".%s", queue.front,
             names.consumer);
    return names;
}

/* Gives only the status, because the library's fuller messages quote the URL. */
static bool check(natsStatus status, const char *what, struct error *error)
{
    return status == NATS_OK ||
           error_set(error, ERROR_UNAVAILABLE, "%s: %s", what, natsStatus_GetText(status));
}

static void on_change(natsConnection *connection, void *context)
{
    struct tickets *tickets = context;
    natsConnStatus status = natsConnection_Status(connection);
    if (status == NATS_CONN_STATUS_CONNECTED)
        log_info("connected to NATS again");
    else if (status != NATS_CONN_STATUS_CLOSED)
        log_warning("lost the connection to NATS");
    if (tickets->changed)
        tickets->changed(tickets->context);
}

static void on_error(natsConnection *connection, natsSubscription *subscription, natsStatus status,
                     void *context)
{
    (void)connection, (void)subscription, (void)context;
    log_warning("NATS: %s", natsStatus_GetText(status));
}

static natsStatus set_servers(natsOptions *settings, const char *urls)
{
    const char *servers[MAX_SERVERS];
    char *copy = strdup(urls), *rest = copy;
    int count = 0;
    if (!copy)
        return NATS_NO_MEMORY;
    while (rest && count < MAX_SERVERS)
        servers[count++] = strsep(&rest, ",");
    natsStatus status = rest ? NATS_INVALID_ARG : natsOptions_SetServers(settings, servers, count);
    free(copy);
    return status;
}

static natsStatus set_security(natsOptions *settings, const struct ticket_options *options)
{
    natsStatus status = NATS_OK;
    if (strstr(options->urls, "tls://"))
        status = natsOptions_SetSecure(settings, true);
    if (!status && options->ca_path)
        status = natsOptions_LoadCATrustedCertificates(settings, options->ca_path);
    if (!status && options->creds_path)
        status = natsOptions_SetUserCredentialsFromFiles(settings, options->creds_path, NULL);
    return status;
}

static natsStatus connect_to(struct tickets *tickets, const struct ticket_options *options)
{
    natsOptions *settings = NULL;
    natsStatus status = natsOptions_Create(&settings);
    status = status ?: set_servers(settings, options->urls);
    status = status ?: set_security(settings, options);
    status = status ?: natsOptions_SetName(settings, "clerkd");
    status = status ?: natsOptions_SetSendAsap(settings, true);
    status = status ?: natsOptions_SetTimeout(settings, PATIENCE_MS);
    status = status ?: natsOptions_SetWriteDeadline(settings, PATIENCE_MS);
    status = status ?: natsOptions_SetPingInterval(settings, PATIENCE_MS);
    status = status ?: natsOptions_SetMaxReconnect(settings, -1);
    status = status ?: natsOptions_SetReconnectWait(settings, RECONNECT_MS);
    status = status ?: natsOptions_SetDisconnectedCB(settings, on_change, tickets);
    status = status ?: natsOptions_SetReconnectedCB(settings, on_change, tickets);
    status = status ?: natsOptions_SetErrorHandler(settings, on_error, NULL);
    status = status ?: natsConnection_Connect(&tickets->connection, settings);
    natsOptions_Destroy(settings);
    jsOptions patience = {.Wait = PATIENCE_MS};
    return status ?: natsConnection_JetStream(&tickets->jetstream, tickets->connection, &patience);
}

struct tickets *tickets_open(const struct ticket_options *options, void (*changed)(void *context),
                             void *context, struct error *error)
{
    struct tickets *tickets = malloc(sizeof *tickets);
    if (!tickets) {
        error_memory(error);
        return NULL;
    }
    *tickets = (struct tickets){.changed = changed, .context = context};
    if (check(connect_to(tickets, options),
              "cannot connect to NATS; check the address and credentials in --nats", error))
        return tickets;
    tickets_close(tickets);
    return NULL;
}

void tickets_close(struct tickets *tickets)
{
    if (!tickets)
        return;
    jsCtx_Destroy(tickets->jetstream);
    natsConnection_Destroy(tickets->connection);
    nats_CloseAndWait(2 * PATIENCE_MS); /* for the callbacks */
    free(tickets);
}

bool tickets_check(struct tickets *tickets, struct error *error)
{
    natsConnStatus status = natsConnection_Status(tickets->connection);
    if (status == NATS_CONN_STATUS_CLOSED)
        return error_set(error, ERROR_UNAUTHORIZED,
                         "NATS has turned clerkd away; check the credentials, and restart it");
    return status == NATS_CONN_STATUS_CONNECTED ||
           error_set(error, ERROR_UNAVAILABLE, "NATS is out of reach");
}

/* Asks for less, after a refusal. False if there is nothing left to give up. */
static bool scale_down(jsStreamConfig *stream, jsErrCode refusal)
{
    bool is_bounded = stream->MaxBytes > 0;
    if (refusal == JSStreamMaxBytesRequiredErr && !is_bounded) {
        stream->MaxBytes = MOST_STREAM_BYTES;
        return true;
    }
    bool too_large =
        refusal == JSStreamMaxStreamBytesExceededErr || refusal == JSStorageResourcesExceededErr;
    if (too_large && stream->MaxBytes > LEAST_STREAM_BYTES) {
        stream->MaxBytes /= 2;
        return true;
    }
    return refusal != JSClusterNotAvailErr && --stream->Replicas > 0;
}

/* With as many replicas as NATS can place, and a bound if the account must have one. */
static natsStatus add_stream(struct tickets *tickets, const struct nats_names *names,
                             jsErrCode *refusal)
{
    jsStreamConfig stream;
    natsStatus status;
    jsStreamConfig_Init(&stream);
    stream.Name = names->stream;
    stream.Subjects = (const char *[]){names->subjects};
    stream.SubjectsLen = 1;
    stream.Retention = js_WorkQueuePolicy;
    stream.Replicas = MAX_REPLICAS;
    stream.MaxAge = TICKET_LIFE_S * SECOND_NS;
    do {
        *refusal = 0;
        status = js_AddStream(NULL, tickets->jetstream, &stream, NULL, refusal);
        if (*refusal == JSStreamNameExistErr)
            return NATS_OK;
    } while (*refusal && scale_down(&stream, *refusal));
    return status;
}

static natsStatus add_consumer(struct tickets *tickets, const struct nats_names *names,
                               jsErrCode *refusal)
{
    jsConsumerConfig consumer;
    jsConsumerConfig_Init(&consumer);
    consumer.Durable = names->consumer;
    consumer.FilterSubject = names->subject;
    consumer.AckPolicy = js_AckExplicit;
    consumer.AckWait = SECOND_NS;
    consumer.InactiveThreshold = CONSUMER_LIFE_S * SECOND_NS;
    *refusal = 0;
    return js_AddConsumer(NULL, tickets->jetstream, names->stream, &consumer, NULL, refusal);
}

/* The server's own words, which libnats puts after the place in its source. */
static bool pass_on_refusal(jsErrCode refusal, struct error *error)
{
    const char *said = nats_GetLastError(NULL);
    const char *words = said ? strstr(said, "): ") : NULL;
    return error_set(error, ERROR_UNAVAILABLE, "JetStream refuses clerkd's queue (code %d): %s",
                     (int)refusal, words ? words + 3 : "no reason given");
}

bool tickets_prepare(struct tickets *tickets, struct ticket_queue queue, struct error *error)
{
    struct nats_names names = name_queue(queue);
    jsConsumerInfo *info = NULL;
    jsErrCode refusal = 0;
    if (!tickets_check(tickets, error))
        return false;
    natsStatus status =
        js_GetConsumerInfo(&info, tickets->jetstream, names.stream, names.consumer, NULL, NULL);
    jsConsumerInfo_Destroy(info);
    if (status != NATS_OK && status != NATS_TIMEOUT)
        status = add_stream(tickets, &names, &refusal) ?: add_consumer(tickets, &names, &refusal);
    if (status != NATS_OK && refusal && refusal != JSNotEnabledErr) /* libnats' word for silence */
        return pass_on_refusal(refusal, error);
    return check(status, "JetStream does not answer (nats-server needs --jetstream)", error);
}

void tickets_publish(struct tickets *tickets, struct ticket_queue queue, uint64_t task_id)
{
    char text[24];
    struct nats_names names = name_queue(queue);
    snprintf(text, sizeof text, "%016" PRIx64, task_id);
    natsConnection_PublishString(tickets->connection, names.subject, text);
}

struct ticket_reader *ticket_reader_open(struct tickets *tickets, struct ticket_queue queue,
                                         struct error *error)
{
    struct nats_names names = name_queue(queue);
    natsSubscription *subscription = NULL;
    jsSubOptions binding;
    natsStatus status = jsSubOptions_Init(&binding);
    binding.Stream = names.stream;
    binding.Consumer = names.consumer;
    status = status
                 ?: js_PullSubscribe(&subscription, tickets->jetstream, names.subject,
                                     names.consumer, NULL, &binding, NULL);
    check(status, "cannot find the front's stream on this NATS", error);
    return (struct ticket_reader *)subscription;
}

void ticket_reader_close(struct ticket_reader *reader)
{
    natsSubscription_Destroy((natsSubscription *)reader);
}

bool ticket_reader_next(struct ticket_reader *reader, struct ticket **ticket, struct error *error)
{
    natsMsgList list = {0};
    natsStatus status = natsSubscription_Fetch(&list, (natsSubscription *)reader, 1, PULL_MS, NULL);
    *ticket = NULL;
    if (list.Count > 0) {
        *ticket = (struct ticket *)list.Msgs[0];
        list.Msgs[0] = NULL;
    }
    natsMsgList_Destroy(&list);
    return *ticket || status == NATS_TIMEOUT || check(status, "cannot pull from JetStream", error);
}

uint64_t ticket_task(const struct ticket *ticket)
{
    return strtoull(natsMsg_GetData((const natsMsg *)ticket) ?: "", NULL, 16);
}

/* If the acknowledgement is lost, the ticket comes round again, and the front refuses it. */
void ticket_finish(struct ticket *ticket)
{
    natsMsg_Ack((natsMsg *)ticket, NULL);
    natsMsg_Destroy((natsMsg *)ticket);
}
