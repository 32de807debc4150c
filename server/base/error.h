/* A function that can fail returns false (or NULL) and fills its caller's struct error. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* The names are part of the API: add to them, never rename one. */
#define ERROR_CODES(X)                                  \
    X(ERROR_INVALID_JSON, "invalid_json")               \
    X(ERROR_INVALID_REQUEST, "invalid_request")         \
    X(ERROR_INVALID_EXPRESSION, "invalid_expression")   \
    X(ERROR_UNKNOWN_FIELD, "unknown_field")             \
    X(ERROR_UNKNOWN_KIND, "unknown_kind")               \
    X(ERROR_UNKNOWN_ARRAY, "unknown_array")             \
    X(ERROR_BAD_FILE, "bad_file")                       \
    X(ERROR_UNSUPPORTED_FORMAT, "unsupported_format")   \
    X(ERROR_UNAUTHORIZED, "unauthorized")               \
    X(ERROR_FORBIDDEN, "forbidden")                     \
    X(ERROR_NOT_FOUND, "not_found")                     \
    X(ERROR_METHOD_NOT_ALLOWED, "method_not_allowed")   \
    X(ERROR_CONFLICT, "conflict")                       \
    X(ERROR_TOO_LARGE, "too_large")                     \
    X(ERROR_OVERLOADED, "overloaded")                   \
    X(ERROR_UNAVAILABLE, "unavailable")                 \
    X(ERROR_OUT_OF_MEMORY, "out_of_memory")             \
    X(ERROR_STORAGE, "storage_error")                   \
    X(ERROR_DAMAGED_ARRAY, "damaged_array")             \
    X(ERROR_OVERFLOW, "overflow")                       \
    X(ERROR_TOO_MANY_PAIRS, "too_many_pairs")           \
    X(ERROR_UNSTABLE_RESULT, "unstable_result")         \
    X(ERROR_DEPENDENCY_FAILED, "dependency_failed")     \
    X(ERROR_WORKER_CRASHED, "worker_crashed")           \
    X(ERROR_TIMED_OUT, "timed_out")                     \
    X(ERROR_CANCELLED, "cancelled")                     \
    X(ERROR_DEVICE_MEMORY, "device_memory")             \
    X(ERROR_DEVICE, "device_error")                     \
    X(ERROR_INTERNAL, "internal_error")                 \
    X(ERROR_PRECONDITION_FAILED, "precondition_failed") \
    X(ERROR_UNSUPPORTED_ENCODING, "unsupported_encoding")

enum error_code {
    ERROR_NONE,
#define ERROR_ENUMERATOR(code, name) code,
    ERROR_CODES(ERROR_ENUMERATOR)
#undef ERROR_ENUMERATOR
    ERROR_CODE_COUNT
};

struct error {
    enum error_code code;
    uint64_t count;  /* the number at fault where programs need it, else 0 */
    char field[256]; /* empty when no one field is at fault */
    char message[768];
};

const char *error_name(enum error_code code);
void error_fill(struct error *error, enum error_code code, const char *field, const char *format,
                ...) PRINTF_LIKE(4);
void error_fill_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);
void error_prepend(struct error *error, const char *format, ...) PRINTF_LIKE(2);
void error_name_field(struct error *error, const char *field);

static inline bool error_result(void)
{
    return false;
}

/* Each of these is false, so that `return error_set(...)` reports and fails in one step. */
#define error_set(error, code, ...) (error_fill(error, code, "", __VA_ARGS__), error_result())
#define error_at(error, code, field, ...) \
    (error_fill(error, code, field, __VA_ARGS__), error_result())
#define error_invalid(error, field, ...) error_at(error, ERROR_INVALID_REQUEST, field, __VA_ARGS__)
#define error_memory(error) \
    error_set(error, ERROR_OUT_OF_MEMORY, "the server ran out of memory; try again later")
/* A failed system call on a file: the message gains errno's text. */
#define error_errno(error, ...) (error_fill_errno(error, __VA_ARGS__), error_result())
/* Adds context on the way up: puts "CONTEXT: " before the message, or names the field. */
#define error_wrap(error, ...) (error_prepend(error, __VA_ARGS__), error_result())
#define error_blame(error, field) (error_name_field(error, field), error_result())
