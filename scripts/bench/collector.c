/* collector THREADS BLOCKS PAIRS: prints, for each block on each thread, the nanoseconds of two
 * bare clock reads and of a begin/end pair. The two are timed in turn, so that they see the same
 * machine. */
#include <ittnotify.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static __itt_domain *domain;
static __itt_string_handle *name;
static pthread_barrier_t together;
static long blocks, pairs;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

#ifdef __x86_64__
#define read_clock __builtin_ia32_rdtsc
#else
#define read_clock now_ns
#endif

static void *measure(void *unused)
{
    for (long block = 0; block < blocks; block++) {
        pthread_barrier_wait(&together);
        double start = now_ns();
        for (long i = 0; i < pairs; i++) {
            volatile unsigned long long first = read_clock();
            volatile unsigned long long second = read_clock();
            (void)first;
            (void)second;
        }
        double floor = now_ns() - start;
        pthread_barrier_wait(&together);
        start = now_ns();
        for (long i = 0; i < pairs; i++) {
            __itt_task_begin(domain, __itt_null, __itt_null, name);
            __itt_task_end(domain);
        }
        printf("block %f %f\n", floor / pairs, (now_ns() - start) / pairs);
    }
    return unused;
}

int main(int count, char **words)
{
    pthread_t threads[64];
    if (count != 4)
        return 2;
    int thread_count = atoi(words[1]);
    blocks = atol(words[2]);
    pairs = atol(words[3]);
    domain = __itt_domain_create("bench");
    name = __itt_string_handle_create("pair");
    __itt_task_begin(domain, __itt_null, __itt_null, name); /* loads the collector */
    __itt_task_end(domain);
    pthread_barrier_init(&together, NULL, thread_count);
    for (int i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, measure, NULL);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
