/*
 * The HTTP front. Nothing outside this folder sees libmicrohttpd.
 *
 * server.c runs the event loop on listener.c's socket. It finds a request's row in routes.c, asks
 * access.c and headers.c whether it may pass, and calls its handler: handlers.h lists those by
 * file. A handler reads its arguments through request.c and its body through body.c or, if it is
 * large, upload.c. It answers once, through reply.c or, if the answer can be long, stream.c and
 * framing.c. A GET's preconditions are judged with its reply, and a change's in its transaction.
 */
#pragma once

#include "queue/queue.h"

struct http_options {
    const char *listen;                          /* HOST:PORT */
    const char *token_file, *tls_cert, *tls_key; /* paths, or NULL */
    uint64_t max_body, max_upload, max_uploads, max_downloads, max_connections;
    uint64_t max_text; /* 0 for half of the machine's memory */
    double idle_timeout_s;
};

struct http;

/* Reads the files and takes the port, so that a mistake shows before the queue starts. */
struct http *http_open(const struct http_options *options, struct error *error);
bool http_serve(struct http *http, struct queue *queue, struct error *error);
/* As in "http://127.0.0.1:8470". */
const char *http_url(const struct http *http);

/*
 * Answers those who wait, and stops serving. False if some request would not finish; then the
 * queue is still in use, and the process should just exit.
 */
bool http_stop(struct http *http);
void http_free(struct http *http);
