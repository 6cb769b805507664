/* Errors' names and texts. */
#include "driver/driver.h"

static const struct error {
    int number;
    const char *driver, *runtime, *text;
} ERRORS[] = {
    {0, "CUDA_SUCCESS", "cudaSuccess", "no error"},
#define ERROR(number, driver, runtime, hip, text) \
    {number, "CUDA_ERROR_" #driver, "cudaError" #runtime, text},
#define RUNTIME_ERROR(number, runtime, hip, text) STUB_ERROR(number, runtime, text)
#define STUB_ERROR(number, runtime, text) {number, NULL, "cudaError" #runtime, text},
#include "abi/errors.def"
};

static struct error find(int number) {
    for (size_t i = 0; i < LENGTH(ERRORS); i++)
        if (ERRORS[i].number == number) return ERRORS[i];
    return (struct error){0};
}

int keep_fault(int error) {
    bool is_fault = error == CUDA_ERROR_ILLEGAL_ADDRESS || error == CUDA_ERROR_LAUNCH_TIMEOUT ||
                    error == CUDA_ERROR_ASSERT || error == CUDA_ERROR_LAUNCH_FAILED;
    if (is_fault && current) current->fault = error;
    return error;
}

CUresult driver_error(int number) {
    if (!number) return CUDA_SUCCESS;
    struct error error = find(keep_fault(number));
    if (error.driver) return number;
    if (error.runtime) return CUDA_ERROR_INVALID_VALUE;
    ptxc_say("HIP returned error %d, which CUDA has no name for", number);
    return CUDA_ERROR_UNKNOWN;
}

const char *ptxc_error_name(int error) { return find(error).runtime; }
const char *ptxc_error_text(int error) { return find(error).text; }

EXPORT CUresult cuGetErrorName(CUresult error, const char **name) {
    return name && (*name = find(error).driver) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

EXPORT CUresult cuGetErrorString(CUresult error, const char **text) {
    TRY(cuGetErrorName(error, text));
    *text = ptxc_error_text(error);
    return CUDA_SUCCESS;
}
