/* Batches of copies, which are made one by one. */
#include "driver/driver.h"

CUresult check_runs(const size_t *starts, size_t runs, size_t count) {
    if (!starts || !runs || starts[0] || starts[runs - 1] >= count) return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 1; i < runs; i++)
        if (starts[i] <= starts[i - 1]) return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

static CUresult check_batch(const void *list, size_t count, CUstream stream, size_t *failed) {
    int capturing;
    if (failed) *failed = SIZE_MAX;
    if (!list || !count || !hip_stream(stream)) return CUDA_ERROR_INVALID_VALUE;
    TRY(cuStreamIsCapturing(stream, &capturing));
    return capturing ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

/* `waits` is set if the source may be gone once the call returns. The flag is only a preference. */
static CUresult check_order(bool *waits, int order, unsigned flags) {
    *waits |= order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    bool is_known = order > 0 && order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY &&
                    !(flags & ~CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE);
    return is_known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult blame(size_t *failed, size_t index, CUresult error) {
    if (error && failed) *failed = index;
    return error;
}

CUresult cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                            CUmemcpyAttributes *attributes, size_t *starts, size_t runs,
                            size_t *failed, CUstream stream) {
    bool waits = false;
    TRY(check_batch(to && from && attributes ? sizes : NULL, count, stream, failed));
    TRY(check_runs(starts, runs, count));
    for (size_t i = 0; i < runs; i++)
        TRY(check_order(&waits, attributes[i].srcAccessOrder, attributes[i].flags));
    for (size_t i = 0; i < count; i++)
        if (!to[i] || !from[i] || !sizes[i]) return blame(failed, i, CUDA_ERROR_INVALID_VALUE);
    for (size_t i = 0; i < count; i++)
        TRY(blame(failed, i, cuMemcpyAsync(to[i], from[i], sizes[i], stream)));
    return waits ? cuStreamSynchronize(stream) : CUDA_SUCCESS;
}

CUresult cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                                     CUmemcpyAttributes *attributes, CUstream stream) {
    return cuMemcpyBatchAsync(&to, &from, &size, 1, attributes, &(size_t){0}, 1, NULL, stream);
}

/* Lengths count the texels of the array in a copy, and without one bytes. */
static CUresult find_unit(size_t *unit, const CUmemcpy3DOperand *end, CUextent3D extent) {
    if (end->type == CU_MEMCPY_OPERAND_TYPE_POINTER)
        return (end->op.ptr.layerHeight ?: extent.height) < extent.height ? CUDA_ERROR_INVALID_VALUE
                                                                          : 0;
    if (end->type != CU_MEMCPY_OPERAND_TYPE_ARRAY) return CUDA_ERROR_INVALID_VALUE;
    CUarray array = end->op.array.array;
    if (!array) return CUDA_ERROR_INVALID_HANDLE;
    size_t other = *unit;
    *unit = array->row_pitch / array->shape.Width;
    return other && other != *unit ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

#define SET_END(end)                                                                 \
    if (given->end.type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {                           \
        CUoffset3D at = given->end.op.array.offset;                                  \
        copy->end##MemoryType = CU_MEMORYTYPE_ARRAY;                                 \
        copy->end##Array = given->end.op.array.array;                                \
        copy->end##XInBytes = at.x * unit, copy->end##Y = at.y, copy->end##Z = at.z; \
    } else {                                                                         \
        copy->end##MemoryType = CU_MEMORYTYPE_UNIFIED;                               \
        copy->end##Device = given->end.op.ptr.ptr;                                   \
        copy->end##Pitch = (given->end.op.ptr.rowLength ?: extent.width) * unit;     \
        copy->end##Height = given->end.op.ptr.layerHeight ?: extent.height;          \
    }

static CUresult convert(CUDA_MEMCPY3D *copy, bool *waits, const CUDA_MEMCPY3D_BATCH_OP *given) {
    CUextent3D extent = given->extent;
    size_t unit = 0;
    struct end to, from;
    if (!extent.width || !extent.height || !extent.depth) return CUDA_ERROR_INVALID_VALUE;
    TRY(check_order(waits, given->srcAccessOrder, given->flags));
    TRY(find_unit(&unit, &given->src, extent) ?: find_unit(&unit, &given->dst, extent));
    unit = unit ?: 1;
    *copy = (CUDA_MEMCPY3D){.WidthInBytes = extent.width * unit, extent.height, extent.depth};
    SET_END(src)
    SET_END(dst)
    return find_ends(&to, &from, copy);
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *list, size_t *failed,
                              uint64_t flags, CUstream stream) {
    CUDA_MEMCPY3D copy;
    bool waits = false;
    TRY(check_batch(flags ? NULL : list, count, stream, failed));
    for (size_t i = 0; i < count; i++) TRY(blame(failed, i, convert(&copy, &waits, &list[i])));
    for (size_t i = 0; i < count; i++)
        TRY(blame(failed, i,
                  convert(&copy, &waits, &list[i]) ?: cuMemcpy3DAsync_v2(&copy, stream)));
    return waits ? cuStreamSynchronize(stream) : CUDA_SUCCESS;
}
