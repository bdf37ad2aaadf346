/* The library's own threads. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>

/* It starts with every signal blocked, so the caller's signals stay the caller's. Sets errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
