/*
 * Worker processes: this binary, executed anew, at the other end of a socket.
 *
 * This folder is all that a worker and its parent share. process.c starts and ends one, message.c
 * is what they say to each other, and wire.c lays each message out in bytes.
 */
#pragma once

#include <sys/types.h>

#include "protocol/message.h"

/* The descriptors that a worker inherits, and the argument that makes the binary one. */
enum {
    WORKER_SOCKET_FD = 3,
    WORKER_FOLDER_FD = 4,
    WORKER_WITNESS_FD = 5
};
#define WORKER_COMMAND "device-worker"

struct process {
    pid_t pid;
    int socket;
    int witness; /* a word of shared memory, which outlasts a crash; see struct turns */
};
#define NO_PROCESS ((struct process){.socket = -1, .witness = -1})

/* Starts a worker and sends its SETUP. It is killed if the calling thread ends. */
bool process_start(struct process *process, const struct device_options *setup, int folder_fd,
                   double patience_s, struct error *error);
/* Waits for the answer to the SETUP, which must name this device. */
bool process_await_device(const struct process *process, const struct device_info *expected,
                          struct error *error);
/* Kills and reaps it, and says how it ended. Returns the one task that was at work, or 0. */
uint64_t process_stop(struct process *process, char *how, size_t capacity);

struct device_choice {
    size_t count;
    uint32_t indices[DEVICE_MAX_COUNT];
    struct device_info infos[DEVICE_MAX_COUNT];
    struct unused_devices unused;
};

/* Has a worker list the devices, and picks those that the --device flags ask for. Logs why any
 * other GPU is unused. */
bool process_choose_devices(const struct device_options *options, const char *const *specs,
                            size_t spec_count, struct device_choice *choice, struct error *error);
