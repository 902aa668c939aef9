#include "file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGE_BLOCK (256u << 10)

unsigned gate;
bool os_use_tsc;
os_mutex file_lock = OS_MUTEX_INITIALIZER;
uint64_t origin_tick, origin_ns;

static char *folder;
static struct os_file event_file;
static uint64_t file_size, size_limit, window_start_ns, window_end_ns;
static struct process_record *process;
static struct usage_record *usage;

static uint64_t setting(const char *name, uint64_t otherwise)
{
    char *text = os_variable(name);
    uint64_t value = text && *text ? strtoull(text, NULL, 10) : otherwise;
    free(text);
    return value;
}

static void choose_clock(void)
{
    char *asked = os_variable("ITTTRACE_CLOCK");
    os_use_tsc = os_trusts_tsc() && !(asked && !strcmp(asked, "monotonic"));
    free(asked);
}

/* The tightest of a few tries, as an interrupt between the reads would skew every time in the file. */
void read_clocks(uint64_t *tick, uint64_t *ns)
{
    *tick = *ns = os_now_ns();
    uint64_t tightest = UINT64_MAX;
    for (int attempt = 0; os_use_tsc && attempt < 4; attempt++) {
        uint64_t before = os_ticks(), now = os_now_ns(), spread = os_ticks() - before;
        if (spread < tightest) {
            tightest = spread;
            *tick = before + spread / 2;
            *ns = now;
        }
    }
}

bool file_configure(void)
{
    folder = os_variable("ITTTRACE_EVENTS");
    if (!folder)
        return false;
    size_limit = setting("ITTTRACE_MAX_BYTES", UINT64_MAX);
    window_start_ns = setting("ITTTRACE_START_NS", 0);
    window_end_ns = setting("ITTTRACE_END_NS", UINT64_MAX);
    choose_clock();
    read_clocks(&origin_tick, &origin_ns);
    struct os_file shared;
    if (os_open(&shared, folder, "usage", false))
        return false;
    int error = os_map(&shared, 0, sizeof *usage, (void **)&usage);
    os_close(&shared);
    return !error;
}

void file_forget(void)
{
    if (process)
        os_unmap((struct block_header *)process - 1, os_page_size());
    process = NULL;
    file_size = 0;
    os_close(&event_file);
}

bool file_in_window(void)
{
    if (!window_start_ns && window_end_ns == UINT64_MAX)
        return true;
    uint64_t now = os_now_ns();
    return now >= window_start_ns && now < window_end_ns;
}

static int append(enum stream stream, size_t size, struct block_header **header)
{
    int error = FAILURE_SIZE_LIMIT;
    if (ADD(usage->bytes, size) <= size_limit)
        error = os_map(&event_file, file_size, size, (void **)header);
    if (error)
        return error;
    **header = (struct block_header){.size = (uint32_t)size, .stream = stream, .tid = os_thread_id()};
    PUBLISH((*header)->magic, BLOCK_MAGIC);
    file_size += size;
    return 0;
}

/* One pid can need several files: exec starts the collector afresh, and a system reuses its ids. */
static int create(void)
{
    int error = FAILURE_EXISTS;
    for (unsigned image = 0; error == FAILURE_EXISTS; image++) {
        char name[32];
        snprintf(name, sizeof name, "%u-%u.itt", (unsigned)os_process_id(), image);
        error = os_open(&event_file, folder, name, true);
    }
    return error;
}

static int start(void)
{
    struct block_header *header;
    int error = create();
    if (error || (error = append(STREAM_PROCESS, os_page_size(), &header))) {
        ADD(usage->refused, 1);
        return error;
    }
    struct process_record *record = (struct process_record *)(header + 1);
    record->origin_tick = origin_tick;
    record->origin_ns = origin_ns;
    os_describe_process(record);
    PUBLISH(record->pid, os_process_id());
    PUBLISH(process, record);
    return 0;
}

/* Blocks grow with their stream, so that a thousand idle threads cost little, and at most a quarter lies unused.
 * Making pages ready is most of what a task costs beyond the clock, and five times cheaper by the aligned huge page. */
static size_t block_size(size_t earlier, size_t need)
{
    size_t size = os_page_size(), to_boundary = OS_HUGE_PAGE - file_size % OS_HUGE_PAGE;
    while (size < need || (size < LARGE_BLOCK && 6 * size <= earlier))
        size *= 2;
    return earlier >= 3 * OS_HUGE_PAGE && to_boundary >= need ? to_boundary : size;
}

bool file_claim(struct block *block, enum stream stream, size_t need)
{
    if (PEEK(gate) & GATE_STOPPED)
        return false;
    size_t earlier = block->earlier + block->size, size = block_size(earlier, sizeof(struct block_header) + need);
    struct block_header *header;
    int error = process ? 0 : start();
    if (error || (error = append(stream, size, &header))) {
        SET_BITS(gate, GATE_STOPPED);
        if (process) {
            process->failure = (uint64_t)error;
            PUBLISH(process->stop_ns, os_now_ns());
        }
        return false;
    }
    *block = (struct block){(char *)(header + 1), (char *)header + size, header, size, earlier};
    return true;
}

void file_release(struct block *block)
{
    if (block->header)
        os_unmap(block->header, block->size);
    *block = (struct block){0};
}

void file_tally(enum tally tally)
{
    struct process_record *record = ACQUIRE(process);
    if (record) {
        uint64_t *tallies[] = {&record->lost, &record->unmatched, &record->foreign};
        ADD(*tallies[tally], 1);
    }
}
