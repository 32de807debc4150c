/*
 * Brings the source into the import's text, as UTF-8. The encoding can be told only from all of
 * it, but a long text whose head is UTF-8 is read as it arrives, on the bet that the rest is too.
 * If the bet is lost, or the reader fails before it is won, the reader starts over on the whole.
 */
#pragma once

#include "ingest/import.h"

typedef bool text_reader(struct import *import, const struct import_reader *reader,
                         const char *encoding);

/* Calls `read`, perhaps twice. To succeed on a partial text, that must call text_complete. */
bool text_read(struct import *import, const struct import_reader *reader, text_reader *read);

/*
 * Copies bytes of the text, waiting for those that have not arrived; `got` is fewer only at its
 * end. Those of a partial text may be anything, until encoding_is_sound has seen them.
 */
bool text_fetch(struct import *import, uint64_t offset, size_t length, char *destination,
                size_t *got);
/* Waits for all of the text. Its first bytes, up to the offset `sound`, need no check. */
bool text_complete(struct import *import, uint64_t sound);
/* Fails if a reader that has got so far may have taken the end of a partial text for the file's. */
bool text_check_reach(const struct import *import, uint64_t offset);
