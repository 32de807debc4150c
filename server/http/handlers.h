/* The handlers that routes.c names, by the file that holds them. */
#pragma once

#include "http/request.h"

void http_submit_jobs(struct request *request);
void http_get_job(struct request *request);
void http_list_jobs(struct request *request);
void http_cancel_job(struct request *request);
void http_delete_job(struct request *request);

void http_store_array(struct request *request);
void http_append_to_array(struct request *request);
void http_get_array(struct request *request);
void http_list_arrays(struct request *request);
void http_delete_array(struct request *request);

void http_download_array(struct request *request);

void http_attach_array(struct request *request);
void http_get_attachment(struct request *request);

void http_get_health(struct request *request);
void http_list_devices(struct request *request);
void http_pause_queue(struct request *request);
void http_resume_queue(struct request *request);

void http_list_kinds(struct request *request);

void http_get_stats(struct request *request);
void http_list_timings(struct request *request);

void http_get_history(struct request *request);
void http_get_disk(struct request *request);

void http_get_metrics(struct request *request);

void http_stream_events(struct request *request);

void http_get_openapi(struct request *request);

void http_get_dashboard(struct request *request);

/* For workers on other machines: no part of the API, so not in /openapi.json. */
extern const struct route cluster_routes[];
