/* One line per event on standard error. Control characters are escaped, whoever wrote them. */
#pragma once

#include "base/error.h"

/* Call before any thread starts. */
void log_use_json(bool json);
void log_line(const char *level, const char *format, ...) PRINTF_LIKE(2);

#define log_info(...) log_line("info", __VA_ARGS__)
#define log_warning(...) log_line("warning", __VA_ARGS__)
#define log_error(...) log_line("error", __VA_ARGS__)
