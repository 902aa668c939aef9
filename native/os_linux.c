#define _GNU_SOURCE
#include "os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14; older kernels refuse it, and fault page by page */
#endif

#define SPARE_BYTES (64u << 20)

static void restore_errno(int *saved) { errno = *saved; }
#define KEEP_ERRNO __attribute__((cleanup(restore_errno))) int saved_errno = errno

bool os_use_tsc;

static void read_line(const char *path, char *line, size_t capacity)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, line, capacity - 1);
    line[length > 0 ? length : 0] = '\0';
    line[strcspn(line, "\n")] = '\0';
    if (file >= 0)
        close(file);
}

/* The kernel keeps the time-stamp counter as its own clock only while it finds it steady and equal on all cores. */
void os_choose_clock(void)
{
    KEEP_ERRNO;
    char source[32];
    const char *asked = getenv("ITTTRACE_CLOCK");
    read_line("/sys/devices/system/clocksource/clocksource0/current_clocksource", source, sizeof source);
    os_use_tsc = !strcmp(source, "tsc") && !(asked && !strcmp(asked, "monotonic"));
}

uint64_t os_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint32_t os_thread_id(void) { return (uint32_t)syscall(SYS_gettid); }

size_t os_page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

void os_describe_process(struct process_record *process)
{
    KEEP_ERRNO;
    process->pid = (uint32_t)getpid();
    process->parent = (uint32_t)getppid();
    read_line("/proc/self/comm", process->name, sizeof process->name);
}

/* One pid can need several files, because exec starts the collector afresh. */
int os_create_event_file(const char *folder, char *path, size_t capacity)
{
    KEEP_ERRNO;
    for (unsigned image = 0;; image++) {
        if ((size_t)snprintf(path, capacity, "%s/%d-%u.itt", folder, getpid(), image) >= capacity)
            return ENAMETOOLONG;
        int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file >= 0) {
            close(file);
            return 0;
        }
        if (errno != EEXIST)
            return errno;
    }
}

/* A store to a page that the disk has no room for is a SIGBUS, and growth past RLIMIT_FSIZE a SIGXFSZ. */
static int reserve(int file, uint64_t offset, size_t size)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && offset + size > limit.rlim_cur)
        return EFBIG;
    struct statvfs disk;
    if (!fstatvfs(file, &disk) && disk.f_blocks) { /* leave the program room for its own files */
        uint64_t spare = disk.f_blocks * disk.f_frsize / 16;
        if (disk.f_bavail * disk.f_frsize < size + (spare < SPARE_BYTES ? spare : SPARE_BYTES))
            return ENOSPC;
    }
    int error;
    do
        error = posix_fallocate(file, (off_t)offset, (off_t)size);
    while (error == EINTR);
    return error == EDQUOT ? ENOSPC : error;
}

int os_map(const char *path, uint64_t offset, size_t size, void **memory)
{
    KEEP_ERRNO;
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
        return errno;
    int error = reserve(file, offset, size);
    if (!error) {
        void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
        if (mapped == MAP_FAILED)
            error = errno;
        else
            *memory = mapped;
    }
    close(file);
    return error;
}

void os_prefault(void *memory, size_t size)
{
    KEEP_ERRNO;
    if (size == OS_HUGE_PAGE)
        madvise(memory, size, MADV_HUGEPAGE);
    madvise(memory, size, MADV_POPULATE_WRITE);
}

void os_evict(void *memory, size_t size)
{
    KEEP_ERRNO;
    madvise(memory, size, MADV_DONTNEED);
}

void os_unmap(void *memory, size_t size) { munmap(memory, size); }
