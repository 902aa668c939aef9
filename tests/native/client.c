/* A real ITT client: `client SCENARIO [ARGUMENT]`. As a shared library, it starts at `plugin`. */
#include <errno.h>
#include <ittnotify.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef _WIN32
#include <windows.h>
#define EXPORT __declspec(dllexport)
#define dlopen(path, flags) LoadLibraryA(path)
#define dlsym GetProcAddress
#define dlclose FreeLibrary
#define die() TerminateProcess(GetCurrentProcess(), 9)
#define system_error() GetLastError()
#define set_system_error SetLastError
#else
#include <dlfcn.h>
#include <sys/wait.h>
#define EXPORT
#define die() raise(SIGKILL)
#define system_error() errno
#define set_system_error(number) (errno = number)
#endif

static __itt_domain *domain;

static __itt_string_handle *string(const char *text) { return __itt_string_handle_create(text); }

static void begin(const char *name)
{
    __itt_task_begin(domain, __itt_null, __itt_null, string(name));
}

static void task(const char *name)
{
    begin(name);
    __itt_task_end(domain);
}

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Its handles are made before the first event loads the collector. */
static void everything(void)
{
    __itt_string_handle *early = string("early");
    __itt_counter typed = __itt_counter_create_typed("load", "client", __itt_metadata_double);
    __itt_id id = __itt_id_make(domain, 1);
    __itt_region_begin(domain, id, __itt_null, string("region"));
    __itt_task_begin(domain, __itt_null, __itt_null, early);
    unsigned long long large = 18446744073709551615u;
    short pair[] = {-3, 4};
    __itt_metadata_add(domain, __itt_null, string("large"), __itt_metadata_u64, 1, &large);
    __itt_metadata_add(domain, __itt_null, string("pair"), __itt_metadata_s16, 2, pair);
    const char *note = "more than sixteen bytes of text";
    __itt_metadata_str_add(domain, __itt_null, string("note"), note, 0);
    __itt_formatted_metadata_add(domain, string("%d of %s"), 3, "four");
    __itt_marker(domain, __itt_null, string("marker"), __itt_scope_task);
    __itt_task_end(domain);
    __itt_region_end(domain, id);
    double load = 0.25;
    __itt_counter_set_value(typed, &load);
    __itt_counter_inc_delta_v3(domain, string("items"), 5);
    __itt_counter_dec_v3(domain, string("items"));
    __itt_timestamp submitted = __itt_get_timestamp();
    usleep(10000);
    __itt_frame_submit_v3(domain, NULL, submitted, __itt_timestamp_none);
    __itt_event event = __itt_event_create("event and more", 5);
    __itt_event_start(event);
    __itt_event_start(event);
    __itt_event_end(event);
    __itt_event_end(event);
    __itt_task_begin_ex(domain, NULL, 1, __itt_null, __itt_null, early);
    __itt_task_end_ex(domain, NULL, 2);
}

/* Prints the monotonic clock on both sides of a task's begin, and of its end. */
static void timed(long microseconds)
{
    task("loads the collector");
    long long before_begin = now_ns();
    begin("timed");
    long long after_begin = now_ns();
    usleep(microseconds);
    long long before_end = now_ns();
    __itt_task_end(domain);
    long long after_end = now_ns();
    printf("%lld %lld %lld %lld\n", before_begin, after_begin, before_end, after_end);
    fflush(stdout);
    _exit(0);
}

static void careless(void)
{
    __itt_domain *other = __itt_domain_create("other");
    begin("outer");
    __itt_task_end(other);
    __itt_task_begin(domain, __itt_null, __itt_null, NULL);
    __itt_task_end(domain);
    task("caf\xe9");
    __itt_task_begin(other, __itt_null, __itt_null, string("interleaved"));
    __itt_task_end(domain);
    __itt_task_end(other);
    __itt_task_end(domain);
    __itt_thread_set_name(NULL);
    __itt_region_end(domain, __itt_null);
#ifndef _WIN32
    for (int file = 3; file < 1024; file++)
        close(file);
#endif
    begin("long loop");
    for (int i = 0; i < 100000; i++)
        task("after closing");
    __itt_task_end(domain);
}

static void unbalanced(long depth)
{
    for (long i = 0; i < depth; i++)
        begin("deep");
    for (long i = 0; i < depth; i++)
        __itt_task_end(domain);
}

static void names(long count)
{
    char name[32];
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "name %ld", i);
        task(name);
    }
}

static void *worker(void *counter)
{
    __itt_thread_set_name("worker");
    for (int i = 0; i < 100; i++) {
        __itt_id id = __itt_id_make(&id, i);
        __itt_task_begin_overlapped(domain, id, __itt_null, string("round"));
        begin("batch");
        names(50);
        __itt_task_end(domain);
        __itt_counter_inc((__itt_counter)counter);
        __itt_task_end_overlapped(domain, id);
    }
    return NULL;
}

static void fork_children(void)
{
#ifndef _WIN32
    for (int i = 0; i < 10; i++) {
        begin("forking");
        if (!fork()) {
            task("child");
            __itt_task_end(domain);
            _exit(0);
        }
        __itt_task_end(domain);
        wait(NULL);
    }
#endif
}

static void threads(long count, void (*meanwhile)(void))
{
    pthread_t ids[64];
    task("start");
    __itt_counter counter = __itt_counter_create("rounds", "client");
    for (long i = 0; i < count; i++)
        pthread_create(&ids[i], NULL, worker, counter);
    if (meanwhile)
        meanwhile();
    for (long i = 0; i < count; i++)
        pthread_join(ids[i], NULL);
}

static void pauses(void)
{
    task("before");
    __itt_pause_scoped(__itt_collection_scope_offload);
    task("offload paused");
    __itt_pause_scoped(__itt_collection_scope_host);
    task("host paused");
    __itt_resume_scoped(__itt_collection_scope_offload);
    task("offload resumed");
    __itt_resume_scoped(__itt_collection_scope_all);
    task("all resumed");
    __itt_detach();
    task("detached");
    __itt_resume();
    __itt_resume_scoped(__itt_collection_scope_all);
    task("resumed after detaching");
}

static void *service(void *counter)
{
    begin("until ignored");
    __itt_thread_ignore();
    task("ignored");
    __itt_marker(domain, __itt_null, string("ignored"), __itt_scope_task);
    __itt_region_begin(domain, __itt_null, __itt_null, string("ignored"));
    __itt_event_start(__itt_event_create("ignored", 7));
    __itt_metadata_str_add(domain, __itt_null, string("ignored"), "text", 0);
    __itt_task_end(domain);
    __itt_counter_inc((__itt_counter)counter);
    __itt_frame_begin_v3(domain, NULL);
    __itt_frame_end_v3(domain, NULL);
    return NULL;
}

static void ignoring(void)
{
    pthread_t id;
    task("before");
    pthread_create(&id, NULL, service, __itt_counter_create("served", "client"));
    pthread_join(id, NULL);
    task("after");
}

/* Three frames, each around one task. */
static void frames(void)
{
    __itt_id first = __itt_id_make(domain, 1), second = __itt_id_make(domain, 2);
    __itt_frame_begin_v3(domain, &first);
    task("begun twice");
    __itt_frame_begin_v3(domain, &first);
    __itt_frame_end_v3(domain, &first);
    task("between");
    __itt_frame_end_v3(domain, &first);

    __itt_frame_begin_v3(domain, NULL);
    task("begun twice without an id");
    __itt_frame_begin_v3(domain, NULL);
    __itt_frame_end_v3(domain, NULL);

    __itt_frame_begin_v3(domain, &second);
    task("ended as the current one");
    __itt_frame_end_v3(domain, NULL);
    task("afterwards");
}

/* Enough tasks for the largest blocks, inside one that never ends. */
static void killed(void)
{
    begin("open");
    for (int i = 0; i < 1000000; i++)
        task("done");
    die();
}

/* New names and new blocks take system calls, some of which fail. */
static int changes_errors(void)
{
    task("loads the collector");
    errno = EDOM;
    set_system_error(EDOM);
    begin("kept open");
    names(50000);
    __itt_task_end(domain);
    return system_error() != EDOM || errno != EDOM;
}

#ifdef _WIN32
static void wide(const wchar_t *when)
{
    __itt_domain *own = __itt_domain_createW(L"域");
    __itt_string_handle *name = __itt_string_handle_createW(when);
    __itt_counter plain = __itt_counter_createW(when, L"域");
    __itt_counter typed = __itt_counter_create_typedW(L"负载", L"域", __itt_metadata_double);
    __itt_counter third = __itt_counter_createW_v3(own, L"队列", __itt_metadata_u32);
    __itt_task_begin(own, __itt_null, __itt_null, name);
    __itt_thread_set_nameW(L"线程");
    __itt_metadata_str_addW(own, __itt_null, name, L"значение and more", 8);
    __itt_metadata_str_add_with_scopeW(own, __itt_scope_task, name, L"🙂", 0);
    __itt_task_end(own);
    __itt_counter_inc(plain);
    __itt_counter_set_value(typed, &(double){0.5});
    __itt_counter_set_value(third, &(unsigned){7});
    __itt_event event = __itt_event_createW(L"事件 and more", 2);
    __itt_event_start(event);
    __itt_event_end(event);
}

static void wide_and_narrow(void)
{
    wide(L"早"); /* before the collector is loaded */
    wide(L"晚");
    domain = __itt_domain_createA("域");
    task("晚");
}

static int mapped_views(void)
{
    int count = 0;
    MEMORY_BASIC_INFORMATION region;
    for (char *at = NULL; VirtualQuery(at, &region, sizeof region); at += region.RegionSize)
        count += region.Type == MEM_MAPPED && region.BaseAddress == region.AllocationBase;
    return count;
}

static void *brief(void *unused)
{
    task("brief");
    return unused;
}

static int views_left_by_threads(void)
{
    brief(NULL);
    int before = mapped_views();
    for (int i = 0; i < 100; i++) {
        pthread_t id;
        pthread_create(&id, NULL, brief, NULL);
        pthread_join(id, NULL);
    }
    return mapped_views() - before;
}

static void *naming(void *unused)
{
    char name[32];
    for (long i = 0;; i++) {
        snprintf(name, sizeof name, "%lu %ld", GetCurrentThreadId(), i);
        __itt_string_handle_create(name);
    }
    return unused;
}

static void last_words(void) { task("at exit"); }

/* Windows kills the threads, one of them with the collector's lock, and then runs a library's exit handlers. */
EXPORT void leave_threads_running(void)
{
    pthread_t id;
    domain = __itt_domain_create("plugin");
    task("started");
    atexit(last_words);
    for (int i = 0; i < 4; i++)
        pthread_create(&id, NULL, naming, NULL);
    names(2000);
}
#endif

EXPORT void plugin(void)
{
    domain = __itt_domain_create("plugin");
    task("plugged");
    __itt_release_resources();
}

static void unloading(const char *path)
{
    for (int i = 0; i < 20; i++) {
        void *library = dlopen(path, RTLD_NOW);
        ((void (*)(void))dlsym(library, "plugin"))();
        dlclose(library);
    }
    task("afterwards");
}

int main(int count, char **words)
{
    const char *scenario = words[1];
    const char *argument = count > 2 ? words[2] : "0";
    domain = __itt_domain_create("client");
    if (!strcmp(scenario, "everything"))
        everything();
    else if (!strcmp(scenario, "timed"))
        timed(atol(argument));
    else if (!strcmp(scenario, "careless"))
        careless();
    else if (!strcmp(scenario, "deep"))
        unbalanced(atol(argument));
    else if (!strcmp(scenario, "names"))
        names(atol(argument));
    else if (!strcmp(scenario, "threads"))
        threads(atol(argument), NULL);
    else if (!strcmp(scenario, "forks"))
        threads(atol(argument), fork_children);
    else if (!strcmp(scenario, "pauses"))
        pauses();
    else if (!strcmp(scenario, "ignoring"))
        ignoring();
    else if (!strcmp(scenario, "frames"))
        frames();
    else if (!strcmp(scenario, "unloading"))
        unloading(argument);
    else if (!strcmp(scenario, "killed"))
        killed();
    else if (!strcmp(scenario, "errors"))
        return changes_errors();
#ifdef _WIN32
    else if (!strcmp(scenario, "wide"))
        wide_and_narrow();
    else if (!strcmp(scenario, "brief"))
        return views_left_by_threads();
    else if (!strcmp(scenario, "exiting"))
        ((void (*)(void))dlsym(dlopen(argument, 0), "leave_threads_running"))();
#endif
    else
        return 2;
    return 0;
}
