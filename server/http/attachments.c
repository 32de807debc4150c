/* /arrays/ID/attachment: an upload that goes with a job. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "codecs/json.h"
#include "column/reference.h"
#include "http/handlers.h"
#include "store/attachments.h"
#include "store/inventory.h"

enum {
    LONGEST_FILE_NAME = 1000
};

struct attaching {
    struct attachment attachment;
    uint64_t free_bytes;
};

static bool parse_array_id(const struct request *request, int64_t *id, struct error *error)
{
    return reference_parse_id(request->segment, strlen(request->segment), "arr_", id) ||
           error_set(error, ERROR_NOT_FOUND,
                     "an attachment goes by its upload's id, such as arr_5");
}

static bool parse_attachment(const struct request *request, struct attachment *attachment,
                             struct error *error)
{
    uint64_t job_id = 0;
    const char *file = attachment->file = request_argument(request, "file");
    if (!parse_array_id(request, &attachment->array_id, error) ||
        !request_count(request, "job", 1, INT64_MAX, &job_id, error))
        return false;
    attachment->job_id = (int64_t)job_id;
    if (file && (strlen(file) > LONGEST_FILE_NAME || !utf8_valid(file, strlen(file))))
        return error_invalid(error, "file", "file must be up to %d bytes of UTF-8",
                             LONGEST_FILE_NAME);
    return job_id || error_invalid(error, "job", "name the job, as in ?job=17");
}

static bool attach(struct db *db, void *context, struct error *error)
{
    const struct attaching *attaching = context;
    return attachments_add(db, &attaching->attachment, attaching->free_bytes, error);
}

void http_attach_array(struct request *request)
{
    struct attaching attaching = {0};
    struct error error;
    if (parse_attachment(request, &attaching.attachment, &error) &&
        inventory_free_bytes(request->queue->store, &attaching.free_bytes, &error) &&
        writer_run(request->queue->writer, attach, &attaching, false, &error))
        reply_bytes(request, MHD_HTTP_NO_CONTENT, NULL, &(struct bytes){0});
    else
        reply_error(request, &error);
}

static bool describe(struct db *db, struct attachment *attachment, struct bytes *out,
                     struct error *error)
{
    if (!attachments_find(db, attachment))
        return error_set(error, ERROR_NOT_FOUND, "arr_%" PRId64 " is attached to no job",
                         attachment->array_id);
    bytes_printf(out, "{\"job\":%" PRId64 ",\"kept\":%s,\"file\":", attachment->job_id,
                 attachment->is_kept ? "true" : "false");
    json_put_string(out, attachment->file);
    bytes_putc(out, '}');
    free((char *)attachment->file);
    return true;
}

void http_get_attachment(struct request *request)
{
    struct store *store = request->queue->store;
    struct attachment attachment = {0};
    struct bytes body = {0};
    struct error error;
    bool valid = parse_array_id(request, &attachment.array_id, &error);
    struct db *db = valid ? store_begin_read(store, &error) : NULL;
    bool ok = db && describe(db, &attachment, &body, &error);
    reply_outcome(request, db && store_end_read(store, db, &error) && ok, &body, &error);
}
