/* Answers that are jobs' records. However many or long, they are sent in pieces. */
#pragma once

#include "http/request.h"
#include "store/records.h"

/* Jobs with consecutive ids. */
struct record_range {
    int64_t first;
    size_t count;
    bool is_list;
    unsigned status, unfinished_status; /* the second if any job has yet to end */
};

/* Those that exist; not found if none does. `location` may be NULL. */
void reply_record_range(struct request *request, const struct record_range *range,
                        const char *location);
void reply_record_page(struct request *request, const struct record_filter *filter);
