#pragma once

#include <pthread.h>

#include "base/error.h"

bool thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument,
                  struct error *error);
/* Waits for a signal, or until `deadline` by clock_ms, which may be INFINITY. */
void thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline);
