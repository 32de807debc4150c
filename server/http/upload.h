/* Carries a request's body from the HTTP thread to a thread that reads it as a stream. */
#pragma once

#include "codecs/stream.h"
#include "http/http.h"
#include "ingest/ingest.h"

struct request;
struct http_upload;

struct uploads {
    pthread_mutex_t lock;
    struct http_upload *all;
    uint64_t weight; /* of them all, against --max-uploads */
};

bool upload_check_size(const struct http_options *options, uint64_t bytes, struct error *error);

/* For the HTTP thread. upload_begin starts the route's handler. */
bool upload_begin(struct request *request, struct error *error);
/* Takes all of the data and sets `size` to 0, or none and suspends the connection. */
void upload_feed(struct http_upload *upload, const char *data, size_t *size);
/* The body has ended. True if the reply is ready; else the connection is suspended until it is. */
bool upload_finish(struct http_upload *upload);
/* The connection is done with the request, which is freed once the handler is too. */
void upload_disconnect(struct http_upload *upload);

/*
 * For the handler. The connection may vanish at any time, so it must not ask for headers or
 * arguments: this has them, with the body.
 */
const struct ingest_request *upload_content(const struct http_upload *upload);
/* Marks it as an append. The names must last until it has been ingested. */
void upload_expect(struct http_upload *upload, const struct bytes *code_columns);
/* As ingest_read on that. A table that proves wide may be refused for lack of room. */
bool upload_ingest(struct http_upload *upload, struct ingested *ingested, struct error *error);
/* Its Idempotency-Key, or NULL. */
const char *upload_key(const struct http_upload *upload);
void upload_note_reply(struct http_upload *upload);

/* Fails the uploads that are still reading, and closes their connections. */
void uploads_interrupt(struct uploads *uploads);
