/*
 * Programs are built on a thread of their own, one at a time, while the device goes on with the
 * tasks that have theirs. It builds only what some task is waiting for, so a cancel drops a build
 * that has not begun.
 */
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "device/program.h"

enum {
    BUILDS_PER_TRIM = 16
};

/* It lives on the stack of the task that waits. */
struct build_request {
    struct build_request *next; /* the most urgent comes first */
    struct turn *turn;
    const struct bytes *head;
    struct program *program; /* with one user more */
    struct error error;
};

/* Answers everyone who waits for this text. */
static void answer(struct device *device, const struct bytes *head, const struct error *error)
{
    for (struct build_request **link = &device->compiler.requests, *each; (each = *link);) {
        if (!program_heads_match(each->head, head)) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        each->program = program_use(device, head);
        each->error = *error;
        turn_recall(each->turn);
    }
}

static void build_unlocked(struct device *device, const struct bytes *head, uint64_t task_id,
                           struct error *error)
{
    struct compiler *compiler = &device->compiler;
    pthread_mutex_unlock(&compiler->lock);
    turns_note_build(&device->turns, task_id);
    alarm(device->options
              ->build_patience_s); /* other tasks' reports would hide a hang from the supervisor */
    program_drop_excess(device);
    disk_cache_restore(device);
    struct program *program = program_build(device, head, error);
    alarm(0);
    if (compiler->builds++ % BUILDS_PER_TRIM == 0)
        cache_trim(device->options->cache_path, device->options->cached_programs);
    turns_note_build(&device->turns, 0);
    pthread_mutex_lock(&compiler->lock);
    if (program)
        program_add(device, program);
}

static void serve_first_request(struct device *device)
{
    struct build_request *first = device->compiler.requests;
    struct bytes head = {0};
    struct error error = {0};
    bytes_append(&head, first->head->data, first->head->length);
    if (!bytes_check(&head, &error)) {
        device->compiler.requests = first->next;
        first->error = error;
        turn_recall(first->turn);
        return;
    }
    if (!program_find(device, &head))
        build_unlocked(device, &head, first->turn->task_id, &error);
    answer(device, &head, &error);
    bytes_free(&head);
}

static _Noreturn void *compile_for_ever(void *argument)
{
    struct device *device = argument;
    pthread_mutex_lock(&device->compiler.lock);
    for (;;) {
        while (!device->compiler.requests)
            pthread_cond_wait(&device->compiler.asked, &device->compiler.lock);
        serve_first_request(device);
    }
}

bool compiler_start(struct device *device, struct error *error)
{
    pthread_t thread;
    return thread_start(&thread, "compiler", compile_for_ever, device, error);
}

static void file_request(struct compiler *compiler, struct build_request *request)
{
    struct build_request **link = &compiler->requests;
    pthread_mutex_lock(&compiler->lock);
    while (*link && turn_is_ahead((*link)->turn, request->turn))
        link = &(*link)->next;
    request->next = *link;
    *link = request;
    pthread_cond_signal(&compiler->asked);
    pthread_mutex_unlock(&compiler->lock);
}

/* One that has been answered is gone already. */
static void withdraw_request(struct compiler *compiler, const struct build_request *request)
{
    struct build_request **link = &compiler->requests;
    pthread_mutex_lock(&compiler->lock);
    while (*link && *link != request)
        link = &(*link)->next;
    if (*link)
        *link = request->next;
    pthread_mutex_unlock(&compiler->lock);
}

static struct program *await_build(struct run *run, const struct bytes *head)
{
    struct build_request request = {.turn = run->turn, .head = head};
    run_step_aside(run, WAIT_COMPILER);
    double started = clock_ms();
    file_request(&run->device->compiler, &request);
    turn_await_recall(run->turn);
    withdraw_request(&run->device->compiler, &request);
    run->timings.build += clock_ms() - started;
    turn_step_back(run->turn);
    if (run_heed_stop(run) && !request.program)
        run->error = request.error;
    return request.program;
}

static struct program *obtain(struct run *run, const struct bytes *head)
{
    pthread_mutex_lock(&run->device->compiler.lock);
    struct program *program = program_use(run->device, head);
    pthread_mutex_unlock(&run->device->compiler.lock);
    if (program || !run_heed_stop(run))
        return program;
    if (!run->skips_builds)
        return await_build(run, head);
    run->lacks_program = true;
    error_fill(&run->error, ERROR_UNAVAILABLE, "", "a program has yet to be built");
    return NULL;
}

struct program *run_program(struct run *run, const char *file, const char *format, ...)
{
    if (!run_ok(run))
        return NULL;
    struct bytes head = {0};
    bytes_puts(&head, "#include \"lib/cpu.cl\"\n");
    va_list arguments;
    va_start(arguments, format);
    bytes_vprintf(&head, format, arguments);
    va_end(arguments);
    bytes_printf(&head, "\n#include \"%s\"\n", file);

    struct program *program = bytes_check(&head, &run->error) ? obtain(run, &head) : NULL;
    bytes_free(&head);
    if (program)
        program_hold(run, program);
    return run_ok(run) ? program : NULL;
}
