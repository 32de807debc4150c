#include "ingest/upload.h"

bool table_read(struct upload *upload, const struct spool *text)
{
    (void)text;
    return error_set(upload->error, ERROR_UNSUPPORTED_FORMAT,
                     "delimited text is not read yet; send .npy or a JSON list");
}
