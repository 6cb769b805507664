/* Messages to the person who runs the program. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/libcuda.h"
#include "common/map.h"
#include "driver/driver.h"
#include "store/sha256.h"

static bool is_new(const char *message) {
    static struct map said;
    struct digest digest = sha256(message, strlen(message));
    void *key;
    memcpy(&key, digest.bytes, sizeof key);
    pthread_mutex_lock(&registry_lock);
    bool fresh = !map_get(&said, key);
    if (fresh) map_set(&said, key, &said);
    pthread_mutex_unlock(&registry_lock);
    return fresh;
}

void ptxc_say(const char *format, ...) {
    char *message;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length < 0) return;
    while (length && message[length - 1] == '\n') message[--length] = 0;
    log_message(message);
    /* One write, past stdio, which the program may have closed or may be using in another thread.
     */
    struct iovec parts[] = {{"ptxc: ", 6}, {message, (size_t)length}, {"\n", 1}};
    if (is_new(message))
        while (writev(STDERR_FILENO, parts, LENGTH(parts)) < 0 && errno == EINTR) continue;
    free(message);
}

CUresult ptxc_unsupported(const char *what) {
    ptxc_say("%s is not supported", what);
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult ptxc_refuse(const char *name, const char *reason) {
    ptxc_say("%s is not supported: %s", name, reason);
    return CUDA_ERROR_NOT_SUPPORTED;
}
