#include "codecs/arrow_wire.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_BUFFER_BYTES (4 * ARROW_MAX_TEXT_BYTES)

bool arrow_send(int socket, const void *data, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t step = TEMP_FAILURE_RETRY(
            send(socket, (const char *)data + done, length - done, MSG_NOSIGNAL));
        if (step < 0)
            return false;
        done += (size_t)step;
    }
    return true;
}

static ssize_t receive_some(int socket, struct arrow_patience *patience, void *data, size_t length)
{
    for (unsigned timeouts = 1;; timeouts++) {
        errno = 0;
        ssize_t step = TEMP_FAILURE_RETRY(recv(socket, data, length, 0));
        if (step >= 0 || errno != EAGAIN || !patience)
            return step;
        if (!patience->lasts(patience, timeouts)) {
            errno = EAGAIN;
            return -1;
        }
    }
}

bool arrow_receive(int socket, struct arrow_patience *patience, void *data, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t step = receive_some(socket, patience, (char *)data + done, length - done);
        if (step <= 0)
            return false;
        done += (size_t)step;
    }
    return true;
}

bool arrow_send_piece(int socket, const struct arrow_piece *piece)
{
    bool ok = arrow_send(socket, piece, sizeof *piece);
    for (size_t i = 0; ok && i < ARROW_BUFFERS; i++)
        ok = arrow_send(socket, piece->buffers[i], piece->sizes[i]);
    return ok;
}

bool arrow_receive_piece(int socket, struct arrow_patience *patience, struct arrow_piece *piece,
                         struct bytes *room)
{
    if (!arrow_receive(socket, patience, piece, sizeof *piece))
        return false;
    size_t total = COPY_ALIGNMENT;
    for (size_t i = 0; i < ARROW_BUFFERS; i++) {
        if (piece->sizes[i] > MAX_BUFFER_BYTES) {
            errno = EPROTO;
            return false;
        }
        total += round_up(piece->sizes[i], COPY_ALIGNMENT);
    }
    char *at = bytes_reserve(room, total);
    if (!at) {
        errno = ENOMEM;
        return false;
    }
    at += -(uintptr_t)at % COPY_ALIGNMENT;
    for (size_t i = 0; i < ARROW_BUFFERS; i++) {
        piece->buffers[i] = at;
        if (!arrow_receive(socket, patience, at, piece->sizes[i]))
            return false;
        at += round_up(piece->sizes[i], COPY_ALIGNMENT);
    }
    return true;
}
