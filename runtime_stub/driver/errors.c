/* Errors' names and texts. */
#include "driver/driver.h"

/* A number that compiles only if the three APIs agree on it. */
#define AGREED(a, b, c) (a + 0 * (int)sizeof(char[a == b && a == c ? 1 : -1]))

static const struct error {
    int number;
    const char *driver, *runtime, *text;
} ERRORS[] = {
    {0, "CUDA_SUCCESS", "cudaSuccess", "no error"},
#define ERROR(driver, runtime, hip, text)                                                   \
    {AGREED(cudaError##runtime, CUDA_ERROR_##driver, hipError##hip), "CUDA_ERROR_" #driver, \
     "cudaError" #runtime, text},
#define RUNTIME_ERROR(runtime, hip, text)                                                       \
    {AGREED(cudaError##runtime, cudaError##runtime, hipError##hip), NULL, "cudaError" #runtime, \
     text},
#define CUDA_ERROR(driver, runtime, text)                                                        \
    {AGREED(cudaError##runtime, CUDA_ERROR_##driver, cudaError##runtime), "CUDA_ERROR_" #driver, \
     "cudaError" #runtime, text},
#define STUB_ERROR(runtime, text) {cudaError##runtime, NULL, "cudaError" #runtime, text},
#include "abi/errors.def"
};

static struct error find_error(int number) {
    for (size_t i = 0; i < LENGTH(ERRORS); i++)
        if (ERRORS[i].number == number) return ERRORS[i];
    return (struct error){0};
}

bool is_fault(int error) {
    return error == CUDA_ERROR_ILLEGAL_ADDRESS || error == CUDA_ERROR_LAUNCH_TIMEOUT ||
           error == CUDA_ERROR_ASSERT || error == CUDA_ERROR_LAUNCH_FAILED;
}

int keep_fault(int error) {
    if (stopped_by) error = stopped_by;
    if (!error && current) return current->fault; /* a family's, found while this call waited */
    if (!is_fault(error)) return error;
    if (has_output) print_output(true);
    /* A failed assertion ends in a trap, which is all that HIP sees of it. */
    if (error == CUDA_ERROR_LAUNCH_FAILED && has_asserted()) error = CUDA_ERROR_ASSERT;
    if (current) current->fault = error;
    return error;
}

CUresult driver_error(int number) {
    if (has_output) print_output(false);
    if (!(number = keep_fault(number))) return CUDA_SUCCESS;
    struct error error = find_error(number);
    if (error.driver) return number;
    if (error.runtime) return CUDA_ERROR_INVALID_VALUE;
    ptxc_say("HIP returned error %d, which CUDA has no name for", number);
    return CUDA_ERROR_UNKNOWN;
}

const char *ptxc_error_name(int error) { return find_error(error).runtime; }
const char *ptxc_error_text(int error) { return find_error(error).text; }

CUresult cuGetErrorName(CUresult error, const char **name) {
    return name && (*name = find_error(error).driver) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    TRY(cuGetErrorName(error, text));
    *text = ptxc_error_text(error);
    return CUDA_SUCCESS;
}
