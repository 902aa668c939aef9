/* Hands finished layers to itttrace.on_layer. Until the probe asks, this costs one test at the end of a task. */
#pragma once

#include "thread.h"

struct watched {
    uint32_t batch, label;
    uint64_t start, length; /* ticks in the collector, nanoseconds once taken */
};

extern bool watching;

void watch_task(struct thread *thread, const struct open_task *task, uint64_t length);
void watch_forget(void);

/* The interface of itttrace/probe/watch.py. */
EXPORT void itttrace_watch(void);
EXPORT size_t itttrace_take(struct watched *tasks, size_t room);
EXPORT const char *itttrace_label(uint32_t id, uint32_t *outer, uint32_t *tid, uint64_t *created_ns);
