/*
 * Turns an uploaded file into columns. Runs on the upload's own thread, and may block.
 *
 * ingest.c holds the table of readers (reader.h), one row for each format. It checks the options
 * (options.c), inflates a compressed body, and shows its first bytes (source.c) to each
 * reader of a binary format. What none of them knows is refused by name (foreign.c), or else is
 * text. Text is spooled and made UTF-8 (text.c), and shown to the readers of text.
 *
 * The readers are binary.c, npz.c, json.c, jsonl.c, arrow/ and csv/. Each is handed the import
 * (import.h), through which it makes its columns, reports its guesses and warns, as of texts that
 * look alike (lookalike.c). Those of tables share names.c. Memory does not grow with the file,
 * except for the distinct values of text columns.
 */
#pragma once

#include "base/bytes.h"
#include "codecs/compression.h"
#include "column/column.h"

/* One of the URL's query arguments, such as dtype=int32. */
struct ingest_option {
    const char *name;
    const char *value;
};

struct ingest_request {
    struct stream *body;
    bool (*is_abandoned)(struct stream *body); /* by its sender; for any thread. May be NULL */
    const struct compression *coding;          /* its Content-Encoding, or NULL */
    const struct ingest_option *options;       /* an unknown one is refused */
    size_t option_count;
    bool form_encoded;  /* sent as `curl -d` sends, which strips line ends */
    uint64_t max_bytes; /* on the size after inflating */
    struct column_folder *folder;

    /* A few new rows show less than a whole file would. */
    bool is_append;
    const struct bytes *code_columns; /* names, each with its NUL, that hold hex so far; or NULL */
};

struct ingested {
    bool is_table;
    size_t count;
    struct column *columns; /* as column_writer_finish leaves them */
    char **names;           /* a table's are distinct; an array's may be NULL */
    struct bytes report;    /* members for the description, "format":"npy","warnings":[] */
};

/* On failure nothing is left to free or remove. */
bool ingest_read(const struct ingest_request *request, struct ingested *ingested,
                 struct error *error);
/* Frees the memory. The files stay. */
void ingest_free(struct ingested *ingested);
