#include "ingest/json.h"

#include <string.h>

#include "codecs/json_list.h"
#include "ingest/lookalike.h"

#define SPACES " \t\r\n"

/* A table may start with a bracket too, as in "[id],[name]". */
bool json_is_upload(const char *head, size_t length)
{
    (void)length;
    const char *bracket = head + strspn(head, SPACES);
    if (*bracket != '[')
        return false;
    const char *first = bracket + 1 + strspn(bracket + 1, SPACES);
    if (strchr("0123456789-\"'[]{", *first))
        return true;
    const char *close = strchr(first, ']');
    return !close || close[1] != ',';
}

bool json_read_upload(struct import *import)
{
    const struct import_options *options = &import->options;
    if (!import_make_columns(import, 1))
        return false;
    if (json_list_read_spool(&import->text, options->has_dtype ? &options->dtype : NULL,
                             options->dates, import->request->folder, import->ingested->columns,
                             import->error))
        return lookalike_check(import, NULL, NULL);
    if (import->error->code == ERROR_INVALID_JSON && !options->format)
        return error_wrap(import->error, "taken for JSON (if it is a table, add ?format=csv)");
    return false;
}
