#pragma once

/* The descriptors that a worker inherits, and the argument that makes the binary one. */
enum {
    WORKER_SOCKET_FD = 3,
    WORKER_FOLDER_FD = 4
};
#define WORKER_COMMAND "device-worker"

/* Serves one device until its socket closes. Returns the exit status. */
int worker_main(void);
