/* Formats that people send and that are not read, known by their first bytes. */
#include <string.h>

#include "ingest/upload.h"

#define AS_CSV "save it as CSV"
#define UNPACK "unpack it, and send the file inside, plain or gzipped"
#define ZIP "PK\3\4"

static const struct signature {
    const char *magic;
    const char *later; /* somewhere in the head too, if not NULL */
    const char *name, *remedy;
} signatures[] = {
    {ZIP, "xl/", "an Excel workbook (xlsx, a zip archive)", AS_CSV},
    {ZIP, "[Content_Types].xml", "an Office file (xlsx or the like, a zip archive)", AS_CSV},
    {ZIP, "opendocument", "an OpenDocument file (ods, a zip archive)", AS_CSV},
    {ZIP, ".npy", "a NumPy .npz file (a zip archive)", "save each array with numpy.save"},
    {ZIP, NULL, "a zip archive (or xlsx)", UNPACK},
    {"PK\5\6", NULL, "an empty zip archive", "send the file itself"},
    {"\xD0\xCF\x11\xE0", NULL, "an old Excel workbook (xls)", AS_CSV},
    {"PAR1", NULL, "a Parquet file", AS_CSV ", or each column as .npy"},
    {"ARROW1", NULL, "an Arrow or Feather file", AS_CSV ", or each column as .npy"},
    {"\x89HDF", NULL, "an HDF5 file", "save each array with numpy.save"},
    {"MATLAB 5.0", NULL, "a MATLAB file", AS_CSV},
    {"SQLite format 3", NULL, "an SQLite database", "export the table as CSV"},
    {"\x80\x04\x95", NULL, "a Python pickle", "save the array with numpy.save"},
    {"\x80\x05\x95", NULL, "a Python pickle", "save the array with numpy.save"},
    {"BZh", "1AY&SY", "a bzip2 file", UNPACK},
    {"\3757zXZ", NULL, "an xz file", UNPACK},
    {"\x28\xB5\x2F\xFD", NULL, "a Zstandard (zstd) file", UNPACK},
    {"7z\xBC\xAF", NULL, "a 7z archive", UNPACK},
    {"Rar!\x1A", NULL, "a RAR archive", UNPACK},
    {"\x1F\x8B", NULL, "still gzipped", "compress it only once, and leave ?gzip= out"},
    {"%PDF-", NULL, "a PDF document", "send the table as CSV"},
    {"\x89PNG", NULL, "a PNG image", "send a list of image hashes instead"},
    {"\xFF\xD8\xFF", NULL, "a JPEG image", "send a list of image hashes instead"},
    {"{\\rtf", NULL, "an RTF document", "save it as plain text"},
    {"<?xml", NULL, "an XML document", AS_CSV},
    {"<!DOCTYPE", NULL, "an HTML page", "send the data file itself"},
    {"<!doctype", NULL, "an HTML page", "send the data file itself"},
    {"<html", NULL, "an HTML page", "send the data file itself"},
    {"--", "\r\nContent-Disposition: form-data", "a multipart form, as curl -F sends",
     "send the file alone, with curl -T FILE"},
};

static bool matches(const struct source *source, const struct signature *signature)
{
    return source_starts_with(source, signature->magic) &&
           (!signature->later ||
            memmem(source->head, source->head_length, signature->later, strlen(signature->later)));
}

static bool refuse(const char *name, const char *remedy, struct error *error)
{
    return error_set(error, ERROR_UNSUPPORTED_FORMAT, "the upload is %s, which is not read; %s",
                     name, remedy);
}

bool foreign_check(const struct source *source, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        if (matches(source, &signatures[i]))
            return refuse(signatures[i].name, signatures[i].remedy, error);
    }
    bool is_tar = strlen(source->head) < 257 && strncmp(source->head + 257, "ustar", 5) == 0;
    return !is_tar || refuse("a tar archive", UNPACK, error);
}
