/* The values that a stream writes, changes and waits for. */
#include "common/kernels.h"
#include "driver/driver.h"

extern struct own_module stream_values_ptx;

typedef CUstreamBatchMemOpParams Operation;

static CUresult check_word(CUdeviceptr address, bool is_wide) {
    return address && !((uintptr_t)address % (is_wide ? 8 : 4)) ? 0 : CUDA_ERROR_INVALID_VALUE;
}

static bool is_wide(const Operation *op) {
    if (op->operation == CU_STREAM_MEM_OP_ATOMIC_REDUCTION)
        return op->atomicReduction.dataType == CU_STREAM_ATOMIC_REDUCTION_UNSIGNED_64;
    return op->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64 ||
           op->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
}

static const char *reduction_name(const Operation *op) {
    if (!is_wide(op) && op->atomicReduction.dataType != CU_STREAM_ATOMIC_REDUCTION_UNSIGNED_32)
        return NULL;
    switch (op->atomicReduction.reductionOp) {
    case CU_STREAM_ATOMIC_REDUCTION_OP_OR: return "or";
    case CU_STREAM_ATOMIC_REDUCTION_OP_AND: return "and";
    case CU_STREAM_ATOMIC_REDUCTION_OP_ADD: return "add";
    default: return NULL;
    }
}

static CUresult check_operation(const Operation *op) {
    switch (op->operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
        if (op->waitValue.flags & CU_STREAM_WAIT_VALUE_FLUSH) break;
        if (op->waitValue.flags > CU_STREAM_WAIT_VALUE_NOR) return CUDA_ERROR_INVALID_VALUE;
        return check_word(op->waitValue.address, is_wide(op));
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        if (op->writeValue.flags > CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER)
            return CUDA_ERROR_INVALID_VALUE;
        return check_word(op->writeValue.address, is_wide(op));
    case CU_STREAM_MEM_OP_ATOMIC_REDUCTION:
        if (!reduction_name(op)) return CUDA_ERROR_INVALID_VALUE;
        return check_word(op->atomicReduction.address, is_wide(op));
    case CU_STREAM_MEM_OP_BARRIER: return CUDA_SUCCESS;
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES: break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return ptxc_unsupported("flushing remote writes");
}

CUresult check_operations(unsigned count, const Operation *list, unsigned flags) {
    enum { MOST = 256 };
    if (flags || count > MOST || (count && !list)) return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++) TRY(check_operation(&list[i]));
    return CUDA_SUCCESS;
}

static CUresult launch_word_kernel(const char *name, const Operation *op, CUdeviceptr address,
                                   uint64_t value, CUstream stream) {
    const dim3 one = {1, 1, 1};
    char kernel[16];
    snprintf(kernel, sizeof kernel, "%s_%d", name, is_wide(op) ? 64 : 32);
    return ptxc_launch_own(&stream_values_ptx, kernel, one, one, stream,
                           (void *[]){&address, &value});
}

/* HIP's own wait does not let a counter go round, as CUDA's does. */
static CUresult perform(const Operation *op, CUstream stream) {
    const char *const tests[] = {[CU_STREAM_WAIT_VALUE_GEQ] = "wait_geq",
                                 [CU_STREAM_WAIT_VALUE_EQ] = "wait_eq",
                                 [CU_STREAM_WAIT_VALUE_AND] = "wait_and",
                                 [CU_STREAM_WAIT_VALUE_NOR] = "wait_nor"};
    CUdeviceptr address = op->writeValue.address;
    switch (op->operation) {
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        return driver_error(hipStreamWriteValue32(stream, address, op->writeValue.value, 0));
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        return driver_error(hipStreamWriteValue64(stream, address, op->writeValue.value64, 0));
    case CU_STREAM_MEM_OP_ATOMIC_REDUCTION:
        return launch_word_kernel(reduction_name(op), op, op->atomicReduction.address,
                                  op->atomicReduction.value, stream);
    case CU_STREAM_MEM_OP_BARRIER: return CUDA_SUCCESS; /* each of the others has its own */
    default:
        return launch_word_kernel(tests[op->waitValue.flags], op, op->waitValue.address,
                                  op->waitValue.value64, stream);
    }
}

CUresult cuStreamBatchMemOp_v2(CUstream stream, unsigned count, Operation *list, unsigned flags) {
    TRY(in_context() ?: check_operations(count, list, flags));
    if (is_capturing(stream))
        return CAPTURE(stream, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, .memOp = {NULL, count, list, 0});
    TRY(check_stream(stream = hip_stream(stream)));
    for (unsigned i = 0; i < count; i++) TRY(perform(&list[i], stream));
    return CUDA_SUCCESS;
}

/* A wait has the layout of a write. */
#define ONE_OPERATION(name, kind, Value)                                                 \
    CUresult name(CUstream stream, CUdeviceptr address, Value value, unsigned flags) {   \
        Operation op = {.writeValue = {kind, address, {.value64 = value}, flags, NULL}}; \
        return cuStreamBatchMemOp_v2(stream, 1, &op, 0);                                 \
    }
ONE_OPERATION(cuStreamWaitValue32_v2, CU_STREAM_MEM_OP_WAIT_VALUE_32, uint32_t)
ONE_OPERATION(cuStreamWaitValue64_v2, CU_STREAM_MEM_OP_WAIT_VALUE_64, uint64_t)
ONE_OPERATION(cuStreamWriteValue32_v2, CU_STREAM_MEM_OP_WRITE_VALUE_32, uint32_t)
ONE_OPERATION(cuStreamWriteValue64_v2, CU_STREAM_MEM_OP_WRITE_VALUE_64, uint64_t)
