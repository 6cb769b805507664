/* Work in the legacy stream waits for the last command of each blocking stream. HIP reads such a
 * command's stream as it queues the work, even if another thread has destroyed that meanwhile. So a
 * blocking stream is kept until the calls that may have seen it busy have returned. */
#include "common/list.h"
#include "driver/driver.h"

atomic_bool has_blocking_streams;
static pthread_mutex_t legacy_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned legacy_calls;
typedef LIST(CUstream) Streams;
static Streams lingering;

bool begin_legacy_call(void) {
    pthread_mutex_lock(&legacy_lock);
    legacy_calls++;
    pthread_mutex_unlock(&legacy_lock);
    return true;
}

void end_legacy_call(void) {
    Streams unseen = {0};
    pthread_mutex_lock(&legacy_lock);
    if (!--legacy_calls) unseen = lingering, lingering = (Streams){0};
    pthread_mutex_unlock(&legacy_lock);
    EACH (each, unseen) hipStreamDestroy(*each);
    free(unseen.at);
}

/* HIP's own destruction waits for the stream too. */
int retire_stream(CUstream stream) {
    unsigned flags;
    if (hipStreamGetFlags(stream, &flags) || flags & CU_STREAM_NON_BLOCKING || is_capturing(stream))
        return hipStreamDestroy(stream);
    BESIDE_CAPTURES;
    hipStreamSynchronize(stream);
    pthread_mutex_lock(&legacy_lock);
    bool lingers = legacy_calls && APPEND(lingering, stream);
    pthread_mutex_unlock(&legacy_lock);
    return lingers ? 0 : hipStreamDestroy(stream);
}
