/* Reading what kernels have written to their channels. */
#include "driver/channel.h"

enum { BEGIN, WORD, END, KIND_BITS = 2, TICKETS = 1 << 30 };

static pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER;
atomic_bool has_output;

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

static void take_output(struct channel *channel, int kind, uint32_t ticket, uint64_t word) {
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
            take_output(channel, stamp % (1 << KIND_BITS), record->message, record->word);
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
    pthread_mutex_lock(&output_lock);
    for (int i = 0; i < card_count; i++) {
        struct channel *channel = cards[i].channel;
        if (channel && channel->given.counter) read_ring(channel, faulted);
    }
    pthread_mutex_unlock(&output_lock);
}

bool has_asserted(void) {
    bool found = false;
    pthread_mutex_lock(&output_lock);
    for (int i = 0; i < card_count; i++)
        found |= cards[i].channel && cards[i].channel->pinned->asserted;
    pthread_mutex_unlock(&output_lock);
    return found;
}

struct channel *detach_channel(void) {
    pthread_mutex_lock(&output_lock);
    struct channel *channel = atomic_exchange(&current->device->channel, NULL);
    pthread_mutex_unlock(&output_lock);
    if (channel) drop_all(channel);
    return channel;
}
