/* Messages to and from `ptxc trace`. Each exchange has its own connection, so that threads and
 * forked processes share nothing. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "trace/trace.h"

static struct settings given;

static void read_settings(void) {
    const char *folder = getenv("PTXC_TRACE_FOLDER"), *socket = getenv("PTXC_TRACE_SOCKET");
    const char *captures = getenv("PTXC_TRACE_CAPTURES");
    if (folder && socket) given = (struct settings){strdup(folder), strdup(socket), captures && *captures};
}

const struct settings *settings(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &given;
}

/* The program may clear its environment before its first call. */
__attribute__((constructor)) static void read_settings_early(void) { settings(); }

int channel_open(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", settings()->socket ?: "");
    socklen_t length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1));
    int channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), error;
    if (channel < 0) return -1;
    while ((error = connect(channel, (struct sockaddr *)&address, length)) && errno == EINTR) {}
    return error ? (close(channel), -1) : channel;
}

static bool transfer(int channel, char *data, size_t size, bool outwards) {
    while (size) {
        ssize_t count = outwards ? send(channel, data, size, MSG_NOSIGNAL) : recv(channel, data, size, 0);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return false;
        data += count, size -= (size_t)count;
    }
    return true;
}

bool channel_send(int channel, struct message message, const void *payload) {
    return transfer(channel, (char *)&message, sizeof message, true) &&
           transfer(channel, (char *)payload, message.size, true);
}

char *channel_receive(int channel, struct message *message) {
    if (!transfer(channel, (char *)message, sizeof *message, false)) return NULL;
    char *payload = calloc(message->size + 1, 1);
    if (payload && transfer(channel, payload, message->size, false)) return payload;
    free(payload);
    return NULL;
}

char *ask(struct message *message, const void *payload) {
    int channel = channel_open();
    if (channel < 0) return NULL;
    char *reply = channel_send(channel, *message, payload) ? channel_receive(channel, message) : NULL;
    close(channel);
    return reply;
}
