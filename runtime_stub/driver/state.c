/* What all of the driver's files read. driver.h describes each. */
#include "driver/driver.h"

struct device *cards, **devices;
int card_count, device_count, hip_version;
_Atomic CUresult unavailable = CUDA_ERROR_NOT_INITIALIZED, stopped_by;
pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
__thread CUcontext current;
