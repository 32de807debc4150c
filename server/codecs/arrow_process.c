#include "codecs/arrow_process.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/version.h"
#include "codecs/arrow_wire.h"

static atomic_uint running;

static bool find_program(char path[PATH_MAX], const char *format, struct error *error)
{
    /* From the daemon's own folder: as it is built, and as it is installed. */
    static const char *const places[] = {"arrow", "../lib/clerkd"};
    char self[PATH_MAX] = "";
    char *name = readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;
    for (size_t i = 0; name && i < COUNT_OF(places); i++) {
        int length =
            snprintf(path, PATH_MAX, "%.*s/%s/clerkd-arrow", (int)(name - self), self, places[i]);
        if (length < PATH_MAX && access(path, X_OK) == 0)
            return true;
    }
    return error_set(error, ERROR_UNSUPPORTED_FORMAT,
                     "%s needs the program clerkd-arrow, which this server lacks; run make, and "
                     "make install, where pip can fetch pyarrow, or else use CSV",
                     format);
}

bool arrow_process_check(const char *format, struct error *error)
{
    char path[PATH_MAX];
    return find_program(path, format, error);
}

unsigned arrow_process_count(void)
{
    return running;
}

/* Returns 0 or an errno. Unlike fork, posix_spawn costs the same however large the daemon is. */
static int spawn(pid_t *pid, char *path, const char *format, int socket, int file)
{
    char *arguments[] = {path, CLERKD_VERSION, file < 0 ? "write" : "read", (char *)format, NULL};
    /* Arrow's own allocator reserves far more than it uses, which would defeat the limit. */
    char *environment[] = {"ARROW_DEFAULT_MEMORY_POOL=system", NULL};
    posix_spawn_file_actions_t actions;
    int fault = posix_spawn_file_actions_init(&actions);
    if (fault)
        return fault;
    fault = posix_spawn_file_actions_adddup2(&actions, socket, ARROW_SOCKET_FD);
    if (!fault && file >= 0)
        fault = posix_spawn_file_actions_adddup2(&actions, file, ARROW_FILE_FD);
    if (!fault)
        fault = posix_spawn(pid, path, &actions, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    return fault;
}

static int set_up_sockets(const int sockets[2])
{
    struct timeval patience = {.tv_sec = ARROW_RECEIVE_S};
    int room = 2 * MIB; /* the system may grant less */
    if (setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(sockets[1], SOL_SOCKET, SO_SNDBUF, &room, sizeof room) != 0)
        return errno;
    return 0;
}

bool arrow_process_start(struct arrow_process *process, const char *format, int file,
                         struct error *error)
{
    char path[PATH_MAX];
    int sockets[2];
    if (!find_program(path, format, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot make a socket: %s", strerror(errno));
    pid_t pid = 0;
    int fault = set_up_sockets(sockets);
    if (!fault)
        fault = spawn(&pid, path, format, sockets[1], file);
    close(sockets[1]);
    if (fault) {
        close(sockets[0]);
        return error_set(error, ERROR_UNAVAILABLE, "cannot start clerkd-arrow: %s",
                         strerror(fault));
    }
    *process = (struct arrow_process){.pid = pid, .socket = sockets[0]};
    running++;
    return true;
}

int arrow_process_stop(struct arrow_process *process)
{
    int status = 0;
    if (!process->pid)
        return status;
    kill(process->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0));
    close(process->socket);
    *process = (struct arrow_process){0};
    running--;
    return status;
}
