/* The driver's side of the table of calls. */
#include "driver/driver.h"

#define HIP(...)
#define SHARED(...)
#define SHARED_STREAM(driver, runtime, ...) PER_THREAD(driver, __VA_ARGS__)
#define FORWARD(needs, driver, runtime, function, ...)                \
    CUresult driver(PARAMETERS(__VA_ARGS__)) {                        \
        return CALL_HIP(needs, function(HIP_ARGUMENTS(__VA_ARGS__))); \
    }
#define FORWARD_STREAM(needs, driver, runtime, function, ...) \
    FORWARD(needs, driver, runtime, function, __VA_ARGS__)    \
    PER_THREAD(driver, __VA_ARGS__)
#include "common/calls.def"

ALIAS(cuEventDestroy, cuEventDestroy_v2);
