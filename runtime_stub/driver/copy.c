/* Copies and fills. Addresses are unified, so HIP works out each copy's direction. */
#include "driver/driver.h"

CUstream *ptxc_implied_stream(void) {
    static __thread CUstream stream;
    return &stream;
}

/* HIP's waiting copies fail, and spoil the capture, while any stream of any thread is capturing. */
CUresult cuMemcpy(void *to, void *from, size_t size) {
    TRY(in_context());
    if (!size) return CUDA_SUCCESS;
    CUstream stream = *ptxc_implied_stream();
    return cuMemcpyAsync(to, from, size, stream) ?: cuStreamSynchronize(stream);
}

CUresult cuMemcpyAsync(void *to, void *from, size_t size, CUstream stream) {
    TRY(started());
    if (!size) return CUDA_SUCCESS;
    if (is_capturing(stream)) return capture_span(to, from, size, stream);
    TRY(check_stream(stream = hip_stream(stream)));
    USING(stream);
    return driver_error(hipMemcpyAsync(to, from, size, hipMemcpyDefault, stream));
}

CUresult cuMemcpyPeerAsync(void *to, CUcontext receiver, void *from, CUcontext sender, size_t size,
                           CUstream stream) {
    if (!receiver || !sender) return CUDA_ERROR_INVALID_CONTEXT;
    if (is_capturing(stream)) return cuMemcpyAsync(to, from, size, stream);
    return CALL_HIP(started, hipMemcpyPeerAsync(to, receiver->device->card, from,
                                                sender->device->card, size, hip_stream(stream)));
}

/* This copy comes after all earlier work of both devices, and before all later work. */
CUresult cuMemcpyPeer(void *to, CUcontext receiver, void *from, CUcontext sender, size_t size) {
    TRY(cuCtxSynchronize_v2(sender));
    TRY(cuCtxSynchronize_v2(receiver));
    TRY(cuMemcpyPeerAsync(to, receiver, from, sender, size, NULL));
    return cuStreamSynchronize(NULL);
}

/* One end of a CUDA_MEMCPY3D, whose two halves have the same layout. */
struct place {
    size_t x, y, z;
    int type;
    const void *host, *device;
    CUarray array;
    size_t pitch, height;
};

#define PLACE(copy, end)                                                                         \
    (struct place) {                                                                             \
        copy->end##XInBytes, copy->end##Y, copy->end##Z, copy->end##MemoryType, copy->end##Host, \
            copy->end##Device, copy->end##Array, copy->end##Pitch, copy->end##Height             \
    }

static bool fits(size_t start, size_t length, size_t limit) {
    return start <= limit && length <= limit - start;
}

static CUresult find_end(struct end *end, struct place place, const CUDA_MEMCPY3D *copy) {
    const void *base = place.type == CU_MEMORYTYPE_HOST ? place.host : place.device;
    if (place.type < CU_MEMORYTYPE_HOST || place.type > CU_MEMORYTYPE_UNIFIED)
        return CUDA_ERROR_INVALID_VALUE;
    if (place.type == CU_MEMORYTYPE_ARRAY) {
        CUarray array = place.array;
        if (!array) return CUDA_ERROR_INVALID_HANDLE;
        base = array->data;
        place.pitch = array->row_pitch;
        place.height = array->slice_pitch / array->row_pitch;
        if (!fits(place.x, copy->WidthInBytes, place.pitch) ||
            !fits(place.y, copy->Height, place.height) ||
            !fits(place.z, copy->Depth, array->shape.Depth ? array->shape.Depth : 1))
            return CUDA_ERROR_INVALID_VALUE;
    }
    if (!place.pitch && !place.y && copy->Height == 1) place.pitch = copy->WidthInBytes;
    if (!base || place.pitch < copy->WidthInBytes ||
        (copy->Depth > 1 && place.height < copy->Height))
        return CUDA_ERROR_INVALID_VALUE;
    end->row_pitch = place.pitch;
    end->slice_pitch = place.pitch * place.height;
    end->at = (CUdeviceptr)base + place.z * end->slice_pitch + place.y * place.pitch + place.x;
    return CUDA_SUCCESS;
}

CUresult find_ends(struct end *to, struct end *from, const CUDA_MEMCPY3D *copy) {
    TRY(find_end(to, PLACE(copy, dst), copy));
    return find_end(from, PLACE(copy, src), copy);
}

/* Without a stream, waits for the copy. */
static CUresult copy_box(const CUDA_MEMCPY3D *copy, const CUstream *stream) {
    TRY(stream ? started() : in_context());
    if (!copy) return CUDA_ERROR_INVALID_VALUE;
    size_t width = copy->WidthInBytes, height = copy->Height;
    if (!width || !height || !copy->Depth) return CUDA_SUCCESS;
    struct end to, from;
    TRY(find_ends(&to, &from, copy));
    CUstream queue = stream ? hip_stream(*stream) : *ptxc_implied_stream();
    if (is_capturing(queue)) return capture_copy(copy, queue);
    TRY(check_stream(queue));
    USING(queue);
    for (size_t z = 0; z < copy->Depth; z++, to.at += to.slice_pitch, from.at += from.slice_pitch)
        TRY(driver_error(hipMemcpy2DAsync(to.at, to.row_pitch, from.at, from.row_pitch, width,
                                          height, hipMemcpyDefault, queue)));
    return stream ? CUDA_SUCCESS : cuStreamSynchronize(queue);
}

#define SAME_END(flat, end)                                                 \
    .end##XInBytes = flat->end##XInBytes, .end##Y = flat->end##Y,           \
    .end##MemoryType = flat->end##MemoryType, .end##Host = flat->end##Host, \
    .end##Device = flat->end##Device, .end##Array = flat->end##Array,       \
    .end##Pitch = flat->end##Pitch

static CUresult copy_rectangle(const CUDA_MEMCPY2D *flat, const CUstream *stream) {
    if (!flat) return CUDA_ERROR_INVALID_VALUE;
    CUDA_MEMCPY3D copy = {SAME_END(flat, src), SAME_END(flat, dst),
                          .WidthInBytes = flat->WidthInBytes, .Height = flat->Height, .Depth = 1};
    return copy_box(&copy, stream);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy) { return copy_rectangle(copy, NULL); }
CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy) { return copy_box(copy, NULL); }

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream) {
    return copy_rectangle(copy, &stream);
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream) {
    return copy_box(copy, &stream);
}

/* The two structures differ only in that this one has contexts in two reserved fields. */
static CUresult copy_between(const CUDA_MEMCPY3D_PEER *given, const CUstream *stream) {
    union {
        CUDA_MEMCPY3D_PEER peer;
        CUDA_MEMCPY3D plain;
    } copy;
    if (!given) return CUDA_ERROR_INVALID_VALUE;
    copy.peer = *given;
    if (!stream)
        TRY(cuCtxSynchronize_v2(given->srcContext) ?: cuCtxSynchronize_v2(given->dstContext));
    return copy_box(&copy.plain, stream);
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *copy) { return copy_between(copy, NULL); }

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *copy, CUstream stream) {
    return copy_between(copy, &stream);
}

static CUresult check_span(CUarray array, size_t offset, size_t size) {
    if (!array) return CUDA_ERROR_INVALID_VALUE;
    return fits(offset, size, array->slice_pitch) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemcpyHtoAAsync_v2(CUarray to, size_t offset, const void *from, size_t size,
                              CUstream stream) {
    TRY(check_span(to, offset, size));
    return cuMemcpyAsync(to->data + offset, (void *)from, size, stream);
}

CUresult cuMemcpyAtoHAsync_v2(void *to, CUarray from, size_t offset, size_t size, CUstream stream) {
    TRY(check_span(from, offset, size));
    return cuMemcpyAsync(to, from->data + offset, size, stream);
}

CUresult cuMemcpyHtoA_v2(CUarray to, size_t offset, const void *from, size_t size) {
    TRY(check_span(to, offset, size));
    return cuMemcpy(to->data + offset, (void *)from, size);
}

CUresult cuMemcpyAtoH_v2(void *to, CUarray from, size_t offset, size_t size) {
    TRY(check_span(from, offset, size));
    return cuMemcpy(to, from->data + offset, size);
}

CUresult cuMemcpyAtoA_v2(CUarray to, size_t to_offset, CUarray from, size_t offset, size_t size) {
    TRY(check_span(from, offset, size));
    return cuMemcpyHtoA_v2(to, to_offset, from->data + offset, size);
}

static int fill_run(CUdeviceptr to, unsigned value, size_t element, size_t count, CUstream stream) {
    if (element == 1) return hipMemsetD8Async(to, (unsigned char)value, count, stream);
    if (element == 2) return hipMemsetD16Async(to, (unsigned short)value, count, stream);
    return hipMemsetD32Async(to, (int)value, count, stream);
}

/* HIP 6 fills nothing that runs on from one mapping of virtual memory into the next. */
static CUresult fill(CUdeviceptr to, size_t pitch, unsigned value, size_t element, size_t width,
                     size_t height, CUstream stream) {
    TRY(started());
    if (!width || !height) return CUDA_SUCCESS;
    if ((uintptr_t)to % element || width > SIZE_MAX / element ||
        (height > 1 && pitch / element < width))
        return CUDA_ERROR_INVALID_VALUE;
    if (is_capturing(stream))
        return CAPTURE(stream, CU_GRAPH_NODE_TYPE_MEMSET,
                       .memset = {to, pitch, value, (unsigned)element, width, height, NULL});
    TRY(check_stream(stream = hip_stream(stream)));
    USING(stream);
    size_t row = width * element, span = (height - 1) * pitch + row;
    if (element == 1 && height > 1 && within_mapping(to, span) == span)
        return driver_error(hipMemset2DAsync(to, pitch, (int)value, width, height, stream));
    for (size_t y = 0; y < height; y++, to += pitch)
        for (size_t done = 0, run; done < row; done += run) {
            run = within_mapping(to + done, row - done);
            if (run % element) return CUDA_ERROR_INVALID_VALUE;
            TRY(driver_error(fill_run(to + done, value, element, run / element, stream)));
        }
    return CUDA_SUCCESS;
}

/* The two fills of one element size: in a stream, or waited for. */
#define FILLS(bits)                                                                       \
    CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, uint##bits##_t value, \
                                      size_t width, size_t height, CUstream stream) {     \
        return fill(to, pitch, value, sizeof value, width, height, stream);               \
    }                                                                                     \
    CUresult cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, uint##bits##_t value,   \
                                    size_t width, size_t height) {                        \
        TRY(in_context());                                                                \
        CUstream stream = *ptxc_implied_stream();                                         \
        TRY(fill(to, pitch, value, sizeof value, width, height, stream));                 \
        return cuStreamSynchronize(stream);                                               \
    }
FILLS(8)
FILLS(16)
FILLS(32)
