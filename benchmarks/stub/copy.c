/* A library with a static runtime. Without the stub it makes no call, so NVIDIA's costs nothing. */
#include <stdlib.h>

int cudaPeekAtLastError(void);

int first_call(void) { return getenv("LD_AUDIT") ? cudaPeekAtLastError() : 0; }
