/* What kernels tell the stub through pinned memory (docs/formats.md, ptxc/emit/channel.py): that an
 * assertion failed, and, where HIP has no hostcalls, what they print. */
#include <string.h>

#include "driver/module.h"

enum { BEGIN, WORD, END, KIND_BITS = 2, TICKETS = 1 << 30 };
enum { LEAST_RECORDS = 1 << 16, MOST_RECORDS = 1 << 26 };

struct record {
    uint64_t word;
    uint32_t message;       /* the ticket of its first record */
    _Atomic uint32_t stamp; /* its own ticket plus 1, and its kind */
};

struct pinned {
    _Atomic uint32_t asserted, wanted_heap;
    uint64_t unused;
    struct record ring[];
};

/* A message whose end has not come yet. */
struct message {
    struct message *next;
    uint32_t ticket;
    bool to_stderr;
    size_t count, room;
    uint64_t *words;
};

enum { BUCKETS = 4096 };

struct channel {
    struct pinned *pinned;
    struct {
        struct pinned *pinned;
        CUdeviceptr counter; /* of tickets; NULL where hostcalls print */
        uint64_t mask;
    } given;
    uint32_t next; /* ticket to read */
    struct message *open[BUCKETS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
atomic_bool has_output;

static int open_channel(struct channel *channel) {
    const struct device *device = current->device;
    size_t records = device->has_hostcalls ? 0 : LEAST_RECORDS;
    /* A record holds half as many bytes as it takes. */
    while (records && records < MOST_RECORDS &&
           records * sizeof(uint64_t) < device->limits[CU_LIMIT_PRINTF_FIFO_SIZE])
        records *= 2;
    size_t size = sizeof(struct pinned) + records * sizeof(struct record);
    int mode = hipStreamCaptureModeRelaxed;
    TRY(hip.hipThreadExchangeStreamCaptureMode(&mode));
    int error = hip.hipHostMalloc((void **)&channel->pinned, size, CU_MEMHOSTALLOC_DEVICEMAP);
    if (!error && records && (error = allocate_aside(&channel->given.counter, 4, 4)))
        hip.hipHostFree(channel->pinned);
    hip.hipThreadExchangeStreamCaptureMode(&mode);
    if (error) return error;
    channel->given.pinned = memset(channel->pinned, 0, size);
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

static void drop(struct message **place) {
    struct message *message = *place;
    *place = message->next;
    free(message->words);
    free(message);
}

static void drop_all(struct channel *channel) {
    for (size_t i = 0; i < BUCKETS; i++)
        while (channel->open[i]) drop(&channel->open[i]);
}

static bool add_word(struct message *message, uint64_t word) {
    if (message->count == message->room) {
        message->room = 2 * message->room + 16;
        uint64_t *grown = realloc(message->words, message->room * sizeof word);
        if (!grown) return false;
        message->words = grown;
    }
    message->words[message->count++] = word;
    return true;
}

static void take(struct channel *channel, int kind, uint32_t ticket, uint64_t word) {
    struct message **place = &channel->open[ticket % BUCKETS];
    while (*place && (*place)->ticket != ticket) place = &(*place)->next;
    if (kind == BEGIN && !*place && (*place = malloc(sizeof **place))) {
        **place = (struct message){.ticket = ticket, .to_stderr = word};
    } else if (*place && kind == END) {
        print_message((*place)->to_stderr ? stderr : stdout, (*place)->words, (*place)->count);
        drop(place);
    } else if (*place && !add_word(*place, word)) {
        drop(place);
    }
}

/* After a fault, some tickets belong to waves that will never write their records. */
static void read_ring(struct channel *channel, bool faulted) {
    const uint32_t mask = (uint32_t)channel->given.mask;
    bool lost = false, took = false;
    for (uint32_t gap = 0; gap <= mask;) {
        struct record *record = &channel->pinned->ring[(channel->next + gap) & mask];
        uint32_t stamp = record->stamp;
        uint32_t ahead = ((stamp >> KIND_BITS) - 1 - channel->next - gap) % TICKETS;
        if (!stamp || ahead >= TICKETS / 2) {
            if (!faulted) break;
            gap++;
        } else if (ahead) { /* overwritten, as CUDA's oldest output is */
            if (!lost || took) drop_all(channel);
            lost = true, took = false;
            channel->next += gap + ahead - mask, gap = 0;
        } else {
            take(channel, stamp % (1 << KIND_BITS), record->message, record->word);
            channel->next += gap + 1, gap = 0, took = true;
        }
    }
    if (took) fflush(stdout);
    if (lost)
        ptxc_say("kernels printed more than the buffer holds, and the oldest output is lost\n"
                 "  help: raise cudaLimitPrintfFifoSize, or synchronize more often");
    if (channel->pinned->wanted_heap && atomic_exchange(&channel->pinned->wanted_heap, 0))
        ptxc_say("a kernel's malloc gave the null pointer: ROCm's heap needs PCIe atomics, which "
                 "this machine lacks\n  help: put the card in a slot that the CPU serves directly, "
                 "or enable them in the virtual machine");
}

void print_output(bool faulted) {
    pthread_mutex_lock(&lock);
    for (int i = 0; i < card_count; i++) {
        struct channel *channel = cards[i].channel;
        if (channel && channel->given.counter) read_ring(channel, faulted);
    }
    pthread_mutex_unlock(&lock);
}

bool has_asserted(void) {
    bool found = false;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < card_count; i++)
        found |= cards[i].channel && cards[i].channel->pinned->asserted;
    pthread_mutex_unlock(&lock);
    return found;
}

void close_channel(void) {
    pthread_mutex_lock(&lock);
    struct channel *channel = atomic_exchange(&current->device->channel, NULL);
    pthread_mutex_unlock(&lock);
    if (!channel) return;
    drop_all(channel);
    hip.hipFree(channel->given.counter);
    hip.hipHostFree(channel->pinned);
    free(channel);
}
