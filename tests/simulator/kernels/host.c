// Runs a kernel of two pointers on the host: block after block, with a thread for each work-item.
#include <pthread.h>

#include "kernel.h"

_Thread_local u32 THREAD;
u32 BLOCK, BLOCK_SIZE;

static pthread_barrier_t meeting;
static void (*function)(void *, void *);
static void *arguments[2];

void barrier(void) { pthread_barrier_wait(&meeting); }

static void *run_item(void *index) {
  THREAD = (u64)index;
  function(arguments[0], arguments[1]);
  return 0;
}

void run_grid(void (*kernel)(void *, void *), u32 blocks, u32 size, void *first, void *second) {
  pthread_t threads[size];
  function = kernel, arguments[0] = first, arguments[1] = second, BLOCK_SIZE = size;
  pthread_barrier_init(&meeting, 0, size);
  for (BLOCK = 0; BLOCK < blocks; BLOCK++) {
    for (u64 i = 0; i < size; i++) pthread_create(&threads[i], 0, run_item, (void *)i);
    for (u64 i = 0; i < size; i++) pthread_join(threads[i], 0);
  }
  pthread_barrier_destroy(&meeting);
}
