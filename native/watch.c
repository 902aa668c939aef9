#include "watch.h"

#include <stdlib.h>
#include <string.h>

#define MOST_WAITING (1u << 20) /* nobody takes the layers of a program that bypasses the Python API */

bool watching;

static struct watched *queue; /* guarded by file_lock */
static uint32_t queued, queue_capacity;

static bool make_room(struct watched **tasks, uint32_t *capacity, uint32_t need)
{
    if (need <= *capacity)
        return true;
    struct watched *grown = need <= MOST_WAITING ? realloc(*tasks, 2 * need * sizeof *grown) : NULL;
    if (grown) {
        *tasks = grown;
        *capacity = 2 * need;
    }
    return grown != NULL;
}

void watch_task(struct thread *thread, const struct open_task *task, uint64_t length)
{
    uint32_t label = task->record->label, count = thread->watched_count;
    enum role role = (uint32_t)task->domain;
    if (role == ROLE_INNER && make_room(&thread->watched, &thread->watched_capacity, count + 1)) {
        thread->watched[thread->watched_count++] = (struct watched){0, label, task->start, length};
    } else if (role == ROLE_BATCH) {
        os_lock(&file_lock);
        if (!make_room(&queue, &queue_capacity, queued + count))
            count = queued = 0;
        for (uint32_t i = 0; i < count; i++)
            if (thread->watched[i].start >= task->start) { /* earlier ones ran during a compilation */
                queue[queued] = thread->watched[i];
                queue[queued++].batch = label;
            }
        os_unlock(&file_lock);
        thread->watched_count = 0;
    }
}

void watch_forget(void) { queued = 0; }

void itttrace_watch(void) { PUBLISH(watching, true); }

size_t itttrace_take(struct watched *tasks, size_t room)
{
    os_lock(&file_lock);
    size_t taken = queued < room ? queued : room;
    if (taken) {
        memcpy(tasks, queue, taken * sizeof *tasks);
        memmove(queue, queue + taken, (queued -= (uint32_t)taken) * sizeof *queue);
    }
    os_unlock(&file_lock);
    uint64_t tick, ns;
    read_clocks(&tick, &ns);
    double scale = (double)(ns - origin_ns) / (double)(tick - origin_tick);
    for (size_t i = 0; i < taken; i++) {
        tasks[i].start = ns - (uint64_t)((double)(tick - tasks[i].start) * scale);
        tasks[i].length = (uint64_t)((double)tasks[i].length * scale);
    }
    return taken;
}

const char *itttrace_label(uint32_t id, uint32_t *outer, uint32_t *tid, uint64_t *created_ns)
{
    const struct label *label = label_by_id(id);
    if (!label->record.id)
        return "";
    const struct label *name = intern(KIND_TEXT, 0, 0, label->text, SIZE_MAX);
    *outer = label->record.outer;
    *tid = name->record.tid;
    *created_ns = name->record.created_ns;
    return label->text;
}
