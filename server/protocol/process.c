#include "protocol/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "device/hardware.h"

#define LEFT_OUT "--device leaves it out"

/*
 * Runs between fork and exec, so it makes only system calls. SIGINT and SIGTERM stay blocked, as
 * the daemon left them: when the whole process group is signalled, the daemon decides.
 */
static _Noreturn void become_worker(pid_t parent, int socket, int folder_fd, int witness)
{
    static char *const arguments[] = {"clerkd", WORKER_COMMAND, NULL};
    socket = fcntl(socket, F_DUPFD_CLOEXEC, WORKER_WITNESS_FD + 1);
    folder_fd = fcntl(folder_fd, F_DUPFD_CLOEXEC, WORKER_WITNESS_FD + 1);
    witness = fcntl(witness, F_DUPFD_CLOEXEC, WORKER_WITNESS_FD + 1);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(127);
    if (dup2(socket, WORKER_SOCKET_FD) < 0 || dup2(folder_fd, WORKER_FOLDER_FD) < 0 ||
        dup2(witness, WORKER_WITNESS_FD) < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        _exit(127);
    execv("/proc/self/exe", arguments);
    _exit(127);
}

static bool fork_worker(struct process *process, int folder_fd)
{
    int sockets[2];
    process->witness = memfd_create("witness", MFD_CLOEXEC);
    if (process->witness < 0 || ftruncate(process->witness, sizeof(uint64_t)) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    pid_t parent = getpid();
    process->socket = sockets[0];
    process->pid = fork();
    if (process->pid == 0)
        become_worker(parent, sockets[1], folder_fd, process->witness);
    close(sockets[1]);
    return process->pid > 0;
}

static void close_descriptors(struct process *process)
{
    if (process->socket >= 0)
        close(process->socket);
    if (process->witness >= 0)
        close(process->witness);
    *process = NO_PROCESS;
}

bool process_start(struct process *process, const struct device_options *setup, int folder_fd,
                   double patience_s, struct error *error)
{
    *process = NO_PROCESS;
    if (!fork_worker(process, folder_fd)) {
        error_fill(error, ERROR_UNAVAILABLE, "", "cannot start a worker: %s", strerror(errno));
        close_descriptors(process);
        return false;
    }
    struct timeval patience = {.tv_sec = (time_t)patience_s + 1};
    struct message message = {.type = MESSAGE_SETUP, .setup = *setup};
    message.setup.build_patience_s = (uint32_t)MIN(patience.tv_sec, INT_MAX);
    if (setsockopt(process->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0)
        error_fill(error, ERROR_UNAVAILABLE, "", "cannot set a timeout: %s", strerror(errno));
    else if (message_send(process->socket, &message, error))
        return true;
    process_stop(process, NULL, 0);
    return false;
}

/* Waits for the DEVICES message that answers the SETUP. */
static bool await_devices(const struct process *process, struct message *devices,
                          struct error *error)
{
    if (!message_receive(process->socket, devices, error))
        return error_wrap(error, "the OpenCL driver crashed or hung while starting");
    if (devices->type == MESSAGE_DEVICES)
        return true;
    error_fill(error, ERROR_UNAVAILABLE, "", "%s",
               devices->type == MESSAGE_REFUSAL ? devices->refusal : "a worker spoke out of turn");
    message_free(devices);
    return false;
}

bool process_await_device(const struct process *process, const struct device_info *expected,
                          struct error *error)
{
    struct message devices;
    if (!await_devices(process, &devices, error))
        return false;
    bool same =
        devices.devices.count == 1 && strcmp(devices.devices.infos->name, expected->name) == 0;
    message_free(&devices);
    return same ||
           error_set(error, ERROR_UNAVAILABLE, "the list of devices has changed; restart clerkd");
}

uint64_t process_stop(struct process *process, char *how, size_t capacity)
{
    int status = 0;
    uint64_t at_work = 0;
    kill(process->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0));
    if (pread(process->witness, &at_work, sizeof at_work, 0) != sizeof at_work)
        at_work = 0;
    close_descriptors(process);
    if (!WIFSIGNALED(status))
        snprintf(how, capacity, "the worker exited with status %d", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGALRM)
        snprintf(how, capacity, "the worker hung in the compiler");
    else
        snprintf(how, capacity, "the worker ended on signal %d", WTERMSIG(status));
    return at_work;
}

static bool is_chosen(const struct device_roster *all, size_t index, const char *spec)
{
    if (strcmp(spec, "auto") != 0)
        return device_matches(&all->infos[index], spec);
    for (size_t i = 0; i < all->count; i++) {
        if (all->infos[i].is_gpu)
            return all->infos[index].is_gpu;
    }
    return true;
}

static bool check_spec(const struct device_roster *all, const char *spec, struct error *error)
{
    struct bytes names = {0};
    bool matched = false;
    for (size_t i = 0; i < all->count; i++) {
        matched |= is_chosen(all, i, spec);
        bytes_printf(&names, "%s%s (%s)", i ? ", " : "", all->infos[i].name,
                     device_type_name(&all->infos[i]));
    }
    if (!matched)
        error_fill(error, ERROR_UNAVAILABLE, "", "--device %s matches none of: %s", spec,
                   names.data ? names.data : "");
    bytes_free(&names);
    return matched;
}

static bool choose(const struct device_roster *all, const char *const *specs, size_t spec_count,
                   struct device_choice *choice, struct error *error)
{
    for (uint32_t i = 0; i < all->unused_count; i++)
        unused_note(&choice->unused, all->unused[i].name, "%s", all->unused[i].reason);
    if (all->count == 0)
        return error_set(error, ERROR_UNAVAILABLE,
                         "no OpenCL device found; install your GPU's OpenCL driver (on Debian, "
                         "nvidia-opencl-icd), or pocl-opencl-icd to compute on the CPU");
    for (size_t s = 0; s < spec_count; s++) {
        if (!check_spec(all, specs[s], error))
            return false;
    }
    for (uint32_t i = 0; i < MIN(all->count, DEVICE_MAX_COUNT); i++) {
        size_t s = 0;
        while (s < spec_count && !is_chosen(all, i, specs[s]))
            s++;
        if (s < spec_count) {
            choice->indices[choice->count] = i;
            choice->infos[choice->count++] = all->infos[i];
        } else if (all->infos[i].is_gpu) {
            unused_note(&choice->unused, all->infos[i].name, LEFT_OUT);
        }
    }
    return true;
}

static bool list_and_choose(const struct device_options *options, const char *const *specs,
                            size_t spec_count, struct device_choice *choice, struct error *error)
{
    enum {
        PATIENCE_S = 120
    };
    struct device_options setup = *options;
    struct process process;
    struct message message;
    setup.index = SETUP_LIST_DEVICES;
    if (!process_start(&process, &setup, STDERR_FILENO, PATIENCE_S, error)) /* it needs no folder */
        return false;
    bool listed = await_devices(&process, &message, error);
    process_stop(&process, NULL, 0);
    if (!listed)
        return false;
    bool ok = choose(&message.devices, specs, spec_count, choice, error);
    message_free(&message);
    return ok;
}

bool process_choose_devices(const struct device_options *options, const char *const *specs,
                            size_t spec_count, struct device_choice *choice, struct error *error)
{
    struct unused_devices *unused = &choice->unused;
    bool ok = true;
    choice->count = unused->count = 0;
    if (spec_count == 1 && strcmp(specs[0], "none") == 0)
        hardware_note_all(LEFT_OUT, unused);
    else
        ok = list_and_choose(options, specs, spec_count, choice, error);
    for (uint32_t i = 0; i < unused->count; i++)
        log_warning("not using %s: %s", unused->devices[i].name, unused->devices[i].reason);
    return ok;
}
