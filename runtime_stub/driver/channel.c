/* Giving a device its channel, and kernels its address. */
#include "driver/channel.h"

#include <string.h>

#include "driver/module.h"

enum { LEAST_RECORDS = 1 << 16, MOST_RECORDS = 1 << 26 };

static int open_channel(struct channel *channel) {
    const struct device *device = current->device;
    size_t records = device->has_hostcalls ? 0 : LEAST_RECORDS;
    /* A record holds half as many bytes as it takes. */
    while (records && records < MOST_RECORDS &&
           records * sizeof(uint64_t) < device->limits[CU_LIMIT_PRINTF_FIFO_SIZE])
        records *= 2;
    size_t size = sizeof(struct pinned) + records * sizeof(struct record);
    TRY(allocate_pinned((void **)&channel->pinned, size));
    int error = records ? allocate_aside(&channel->given.counter, 4, 4) : 0;
    if (error) return hipHostFree(channel->pinned), error;
    channel->given.pinned = channel->pinned;
    channel->given.mask = records - 1;
    if (records) has_output = true;
    return 0;
}

CUresult connect_channel(struct bytes places) {
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&opening);
    struct channel *channel = current->device->channel;
    int error = 0;
    if (!channel) {
        channel = calloc(1, sizeof *channel);
        error = channel ? open_channel(channel) : CUDA_ERROR_OUT_OF_MEMORY;
        if (error) free(channel);
        else current->device->channel = channel;
    }
    pthread_mutex_unlock(&opening);
    const size_t size = sizeof channel->given;
    for (size_t at = 0; !error && at + size <= places.size; at += size)
        memcpy(places.data + at, &channel->given, size);
    return driver_error(error);
}

void close_channel(void) {
    struct channel *channel = detach_channel();
    if (!channel) return;
    hipFree(channel->given.counter);
    hipHostFree(channel->pinned);
    free(channel);
}
