/*
 * What the daemon and clerkd-arrow (arrow/program.h) say to each other over a socket. Both are
 * built from one source and run on one machine, so structs travel as they lie in memory.
 *
 *   reading  DESCRIBE                  is answered by  DONE, an arrow_table, its arrow_fields
 *            DECODE, its arrow_choices is answered by  PIECEs of those columns, then DONE
 *            FAILED and a struct error may take the place of any PIECE or DONE.
 *   writing  an arrow_table, its arrow_fields, a PIECE of each column in turn, over and over, and
 *            then DONE. What comes back is the file; it is whole if the program exits with 0.
 */
#pragma once

#include "base/bytes.h"
#include "column/column.h"

#define ARROW_MAX_TEXT_BYTES (64 * MIB) /* of one cell */

enum {
    ARROW_SOCKET_FD = 1,
    ARROW_FILE_FD = 3,
    ARROW_EXIT_UNUSABLE = 127, /* of another version; the loader says the same of a lost library */
    ARROW_MAX_FIELDS = 1000,
    ARROW_MAX_NAME_BYTES = 1000,
    ARROW_MAX_WIDTH = 4096,
    ARROW_PIECE_ROWS = 1 << 17,
    ARROW_NOTE_SIZE = 320,
};

#define ARROW_UNKNOWN_ROWS UINT64_MAX

struct arrow_table {
    uint64_t rows;
    uint32_t fields;
    uint32_t parts;             /* stretches of rows that can be decoded apart */
    char note[ARROW_NOTE_SIZE]; /* a warning, or empty */
};

struct arrow_field {
    char name[ARROW_MAX_NAME_BYTES + 1];
    struct column_info type;
    bool is_left_out;
    bool is_decimal;
    bool is_spelled;            /* see arrow_choice */
    char note[ARROW_NOTE_SIZE]; /* a warning that goes on from the column's name, or empty */
};

struct arrow_request {
    enum {
        ARROW_DESCRIBE,
        ARROW_DECODE
    } verb;
    uint64_t max_rows;      /* of a description: more are refused before they are looked at */
    uint32_t part, choices; /* to decode */
};

struct arrow_choice {
    uint32_t field;
    uint32_t is_spelled; /* a decimal comes as text, not float64, and binary as hex, not UTF-8 */
};

enum arrow_buffer {
    ARROW_PRESENT,  /* a byte for each row, 0 if it is missing; empty if none is */
    ARROW_ELEMENTS, /* for text, uint32 indices into the words; empty if each row has its own */
    ARROW_STARTS,   /* uint64 offsets of the words, and of their end */
    ARROW_WORDS,
    ARROW_BUFFERS
};

/* Some rows of one column. Its buffers follow it, end to end. */
struct arrow_piece {
    enum {
        ARROW_PIECE,
        ARROW_DONE,
        ARROW_FAILED
    } kind;
    uint32_t choice;
    uint64_t rows;
    uint64_t rows_ahead; /* that are known to follow, so that too many are refused at once */
    uint64_t sizes[ARROW_BUFFERS];
    const void *buffers[ARROW_BUFFERS]; /* the receiver sets them anew */
};

/* Is asked, each time in a row that the socket's timeout passes, whether to wait on. */
struct arrow_patience {
    bool (*lasts)(struct arrow_patience *patience, unsigned timeouts);
};

/* These block. They fail with errno, which is 0 if the other end has closed. */
bool arrow_send(int socket, const void *data, size_t length);
/* `patience` may be NULL. */
bool arrow_receive(int socket, struct arrow_patience *patience, void *data, size_t length);
bool arrow_send_piece(int socket, const struct arrow_piece *piece);
/* The buffers lie in `room`, and last until it is used again. */
bool arrow_receive_piece(int socket, struct arrow_patience *patience, struct arrow_piece *piece,
                         struct bytes *room);
