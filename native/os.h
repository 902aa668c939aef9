/* What the collector needs of the operating system. None of these changes errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format.h"

#define OS_HUGE_PAGE (2u << 20)

extern bool os_use_tsc;

void os_choose_clock(void);
uint64_t os_now_ns(void);

static inline uint64_t os_ticks(void)
{
#ifdef __x86_64__
    if (__builtin_expect(os_use_tsc, 1))
        return __builtin_ia32_rdtsc();
#endif
    return os_now_ns();
}

uint32_t os_thread_id(void);
void os_describe_process(struct process_record *process);
size_t os_page_size(void);

/* These two return 0 or an errno. A file is opened for each call: programs close descriptors that they do not know. */
int os_create_event_file(const char *folder, char *path, size_t capacity);
int os_map(const char *path, uint64_t offset, size_t size, void **memory);

void os_prefault(void *memory, size_t size);
void os_evict(void *memory, size_t size); /* stays mapped, but leaves the process's resident memory */
void os_unmap(void *memory, size_t size);
