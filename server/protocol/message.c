#include "protocol/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void wire_setup(struct wire *wire, struct device_options *setup)
{
    wire_field(wire, setup->index);
    wire_field(wire, setup->memory_cap);
    wire_bool(wire, &setup->force_gpu_shape);
    wire_field(wire, setup->build_patience_s);
    wire_string(wire, &setup->cache_path);
    wire_field(wire, setup->cached_programs);
    wire_bool(wire, &setup->prebuilds);
}

void wire_device_info(struct wire *wire, struct device_info *info)
{
    wire_chars(wire, info->name, sizeof info->name);
    wire_chars(wire, info->driver, sizeof info->driver);
    wire_bool(wire, &info->is_gpu);
    wire_field(wire, info->memory);
    wire_field(wire, info->usable_memory);
    wire_field(wire, info->units);
}

static void wire_devices(struct wire *wire, struct device_roster *roster)
{
    roster->infos = wire_list(wire, roster->infos, &roster->count, sizeof *roster->infos);
    for (uint32_t i = 0; i < roster->count; i++)
        wire_device_info(wire, &roster->infos[i]);
    roster->unused = wire_list(wire, roster->unused, &roster->unused_count, sizeof *roster->unused);
    for (uint32_t i = 0; i < roster->unused_count; i++) {
        wire_chars(wire, roster->unused[i].name, sizeof roster->unused[i].name);
        wire_chars(wire, roster->unused[i].reason, sizeof roster->unused[i].reason);
    }
}

static void wire_column_info(struct wire *wire, struct column_info *info)
{
    info->dtype = wire_choice(wire, info->dtype, DTYPE_COUNT);
    wire_field(wire, info->rows);
    wire_field(wire, info->width);
    wire_bool(wire, &info->sorted);
    wire_field(wire, info->missing);
    wire_field(wire, info->min);
    wire_field(wire, info->max);
    wire_field(wire, info->words);
    wire_field(wire, info->word_bytes);
    wire_field(wire, info->spelling);
    wire_bool(wire, &info->keeps_blanks);
    info->time_digits = 3 * wire_choice(wire, info->time_digits / 3, 4);
    wire_chars(wire, info->time_zone, sizeof info->time_zone);
    wire_field(wire, info->file);
    wire_field(wire, info->checksum);
    wire_field(wire, info->series);
}

static void wire_columns(struct wire *wire, struct named_column **columns, uint32_t *count)
{
    *columns = wire_list(wire, *columns, count, sizeof **columns);
    for (uint32_t i = 0; i < *count; i++) {
        wire_string(wire, &(*columns)[i].name);
        wire_column_info(wire, &(*columns)[i].info);
        wire_span(wire, &(*columns)[i].image);
    }
}

static void wire_task(struct wire *wire, struct task *task)
{
    wire_field(wire, task->id);
    wire_field(wire, task->part);
    wire_field(wire, task->parts);
    wire_field(wire, task->terms.priority);
    wire_bool(wire, &task->terms.is_short);
    wire_bool(wire, &task->terms.is_batch);
    wire_bool(wire, &task->terms.begins_alone);
    wire_bool(wire, &task->terms.keeps_device);
    task->jobs = wire_list(wire, task->jobs, &task->job_count, sizeof *task->jobs);
    for (uint32_t i = 0; i < task->job_count; i++) {
        struct task_job *job = &task->jobs[i];
        wire_field(wire, job->id);
        wire_span(wire, &job->request);
        wire_columns(wire, &job->inputs, &job->input_count);
    }
}

static void wire_outcome(struct wire *wire, struct outcome *outcome)
{
    outcome->code = wire_choice(wire, outcome->code, ERROR_CODE_COUNT);
    wire_bool(wire, &outcome->is_deferred);
    wire_span(wire, &outcome->json);
    wire_string(wire, &outcome->algorithm);
    wire_field(wire, outcome->batch_size);
    wire_field(wire, outcome->input_rows);
    wire_field(wire, outcome->size);
    wire_string(wire, &outcome->steps);
    wire_field(wire, outcome->timings);
    wire_field(wire, outcome->runs);
    wire_field(wire, outcome->run_min);
    wire_field(wire, outcome->run_max);
    wire_columns(wire, &outcome->outputs, &outcome->output_count);
}

static void wire_report(struct wire *wire, struct report *report)
{
    wire_field(wire, report->task_id);
    wire_field(wire, report->progress);
    report->waiting_for = wire_choice(wire, report->waiting_for, WAIT_COUNT);
    wire_bool(wire, &report->had_elders);
    wire_field(wire, report->memory_used);
    report->outcomes =
        wire_list(wire, report->outcomes, &report->outcome_count, sizeof *report->outcomes);
    for (uint32_t i = 0; i < report->outcome_count; i++)
        wire_outcome(wire, &report->outcomes[i]);
}

static void wire_message(struct wire *wire, struct message *message)
{
    message->type = wire_choice(wire, message->type, MESSAGE_TYPE_COUNT);
    switch (message->type) {
    case MESSAGE_SETUP:
        wire_setup(wire, &message->setup);
        break;
    case MESSAGE_DEVICES:
        wire_devices(wire, &message->devices);
        break;
    case MESSAGE_REFUSAL:
        wire_string(wire, &message->refusal);
        break;
    case MESSAGE_TASK:
        wire_task(wire, &message->task);
        break;
    case MESSAGE_ABANDON:
        wire_field(wire, message->abandoned_task);
        break;
    default:
        wire_report(wire, &message->report);
    }
}

bool message_encode(const struct message *message, struct bytes *out, struct error *error)
{
    uint32_t version = PROTOCOL_VERSION;
    struct wire wire = {.out = out};
    struct message copy = *message;
    wire_field(&wire, version);
    wire_message(&wire, &copy);
    return bytes_check(out, error) &&
           (!wire.failed || error_set(error, ERROR_TOO_LARGE, "a message is too large to send"));
}

bool message_decode(struct message *message, struct error *error)
{
    uint32_t version = PROTOCOL_VERSION;
    struct wire *wire = &message->wire;
    wire->at = message->received.data ? message->received.data : "";
    wire->end = wire->at + message->received.length;
    wire_field(wire, version);
    if (version != PROTOCOL_VERSION)
        return error_set(error, ERROR_CONFLICT,
                         "the other side speaks protocol version %u and this one %d; run the same "
                         "release of clerkd on both",
                         version, PROTOCOL_VERSION);
    wire_message(wire, message);
    return (!wire->failed && wire->at == wire->end) ||
           error_set(error, ERROR_INTERNAL, "a message is malformed");
}

void message_free(struct message *message)
{
    wire_free(&message->wire);
    bytes_free(&message->received);
}

static bool hung_up(struct error *error, ssize_t outcome)
{
    return error_set(error, ERROR_UNAVAILABLE, "%s",
                     outcome < 0 ? strerror(errno) : "the other side hung up");
}

bool message_send_encoded(int fd, const struct bytes *encoded, struct error *error)
{
    uint64_t length = encoded->length;
    struct iovec parts[] = {{&length, sizeof length}, {encoded->data, encoded->length}};
    while (parts[1].iov_len > 0) {
        struct msghdr header = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
        ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(fd, &header, MSG_NOSIGNAL));
        if (sent <= 0)
            return hung_up(error, sent);
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            size_t step = MIN((size_t)sent, parts[i].iov_len);
            parts[i] = (struct iovec){(char *)parts[i].iov_base + step, parts[i].iov_len - step};
            sent -= (ssize_t)step;
        }
    }
    return true;
}

bool message_send(int fd, const struct message *message, struct error *error)
{
    struct bytes encoded = {0};
    bool ok = message_encode(message, &encoded, error) && message_send_encoded(fd, &encoded, error);
    bytes_free(&encoded);
    return ok;
}

static bool receive_exactly(int fd, void *data, size_t length, struct error *error)
{
    for (size_t done = 0; done < length;) {
        ssize_t step = TEMP_FAILURE_RETRY(recv(fd, (char *)data + done, length - done, 0));
        if (step <= 0)
            return hung_up(error, step);
        done += (size_t)step;
    }
    return true;
}

bool message_receive(int fd, struct message *message, struct error *error)
{
    uint64_t length = 0;
    memset(message, 0, sizeof *message);
    if (!receive_exactly(fd, &length, sizeof length, error))
        return false;
    char *data = bytes_reserve(&message->received, length);
    if (data ? receive_exactly(fd, data, length, error) : error_memory(error)) {
        bytes_resize(&message->received, length);
        if (message_decode(message, error))
            return true;
    }
    message_free(message);
    return false;
}
