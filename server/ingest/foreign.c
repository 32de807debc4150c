#include "ingest/foreign.h"

#include <ctype.h>
#include <string.h>

#define AS_CSV "save it as CSV"
#define UNPACK "unpack it, and send the file inside, plain or in gzip or zstd"
#define JSON_SPACES " \t\r\n"
#define ZIP "PK\3\4"

static const struct file_signature {
    const char *magic;
    bool is_word;      /* text could start so too, so the head must hold a control code as well */
    const char *later; /* somewhere in the head too, if not NULL */
    const char *name, *remedy;
} signatures[] = {
    {.magic = ZIP,
     .later = "xl/",
     .name = "an Excel workbook (xlsx, a zip archive)",
     .remedy = AS_CSV},
    {.magic = ZIP,
     .later = "[Content_Types].xml",
     .name = "an Office file (xlsx or the like, a zip archive)",
     .remedy = AS_CSV},
    {.magic = ZIP,
     .later = "opendocument",
     .name = "an OpenDocument file (ods, a zip archive)",
     .remedy = AS_CSV},
    {.magic = ZIP, .name = "a zip archive (or xlsx)", .remedy = UNPACK},
    {.magic = "PK\5\6", .name = "an empty zip archive", .remedy = "send the file itself"},
    {.magic = "\xD0\xCF\x11\xE0", .name = "an old Excel workbook (xls)", .remedy = AS_CSV},
    {.magic = "PARE",
     .is_word = true,
     .name = "an encrypted Parquet file",
     .remedy = "save it without encryption"},
    {.magic = "FEA1",
     .is_word = true,
     .name = "a Feather file of version 1",
     .remedy = "save it as version 2, or as Parquet"},
    {.magic = "\x89HDF", .name = "an HDF5 file", .remedy = "save each array with numpy.save"},
    {.magic = "MATLAB 5.0", .is_word = true, .name = "a MATLAB file", .remedy = AS_CSV},
    {.magic = "SQLite format 3",
     .is_word = true,
     .name = "an SQLite database",
     .remedy = "export the table as CSV"},
    {.magic = "\x80\x04\x95",
     .name = "a Python pickle",
     .remedy = "save the array with numpy.save"},
    {.magic = "\x80\x05\x95",
     .name = "a Python pickle",
     .remedy = "save the array with numpy.save"},
    {.magic = "BZh", .later = "1AY&SY", .name = "a bzip2 file", .remedy = UNPACK},
    {.magic = "\3757zXZ", .name = "an xz file", .remedy = UNPACK},
    {.magic = "\x28\xB5\x2F\xFD",
     .name = "still compressed by zstd",
     .remedy = "compress it only once"},
    {.magic = "7z\xBC\xAF", .name = "a 7z archive", .remedy = UNPACK},
    {.magic = "Rar!\x1A", .name = "a RAR archive", .remedy = UNPACK},
    {.magic = "\x1F\x8B",
     .name = "still gzipped",
     .remedy = "compress it only once, and leave ?gzip= out"},
    {.magic = "%PDF-", .name = "a PDF document", .remedy = "send the table as CSV"},
    {.magic = "\x89PNG", .name = "a PNG image", .remedy = "send a list of image hashes instead"},
    {.magic = "\xFF\xD8\xFF",
     .name = "a JPEG image",
     .remedy = "send a list of image hashes instead"},
    {.magic = "{\\rtf", .name = "an RTF document", .remedy = "save it as plain text"},
    {.magic = "<?xml", .name = "an XML document", .remedy = AS_CSV},
    {.magic = "<!DOCTYPE", .name = "an HTML page", .remedy = "send the data file itself"},
    {.magic = "<!doctype", .name = "an HTML page", .remedy = "send the data file itself"},
    {.magic = "<html", .name = "an HTML page", .remedy = "send the data file itself"},
    {.magic = "--",
     .later = "\r\nContent-Disposition: form-data",
     .name = "a multipart form, as curl -F sends",
     .remedy = "send the file alone, with curl -T FILE"},
};

bool foreign_has_control_code(const char *head, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)head[i];
        if (byte < ' ' && !isspace(byte))
            return true;
    }
    return false;
}

static bool matches(const struct import_source *source, const struct file_signature *signature)
{
    if (!source_starts_with(source, signature->magic))
        return false;
    if (signature->is_word)
        return foreign_has_control_code(source->head, source->head_length);
    return !signature->later ||
           memmem(source->head, source->head_length, signature->later, strlen(signature->later));
}

static bool refuse(const char *name, const char *remedy, struct error *error)
{
    return error_set(error, ERROR_UNSUPPORTED_FORMAT, "the upload is %s, which is not read; %s",
                     name, remedy);
}

bool foreign_check(const struct import_source *source, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        if (matches(source, &signatures[i]))
            return refuse(signatures[i].name, signatures[i].remedy, error);
    }
    if (strlen(source->head) < 257 && strncmp(source->head + 257, "ustar", 5) == 0)
        return refuse("a tar archive", UNPACK, error);
    return true;
}

/* JSON below comments or a Markdown fence would otherwise be split at its commas. */
static bool is_wrapped_json(const char *head)
{
    bool is_code =
        strncmp(head, "//", 2) == 0 || strncmp(head, "/*", 2) == 0 || strncmp(head, "```", 3) == 0;
    if (!is_code && head[0] != '#')
        return false;
    const char *next = head;
    do {
        next += strcspn(next, "\r\n");
        next += strspn(next, JSON_SPACES);
    } while (*next == head[0]);
    if (next[0] == '{')
        return next[1 + strspn(next + 1, JSON_SPACES)] == '"';
    return is_code && next[0] == '[' && strchr("0123456789-\"[]" JSON_SPACES, next[1]);
}

bool foreign_check_text(const char *head, struct error *error)
{
    head += strspn(head, JSON_SPACES);
    if (is_wrapped_json(head))
        return refuse("JSON below a comment or a Markdown fence",
                      "send the JSON alone, or add ?format=csv if it is a table", error);
    return true;
}
