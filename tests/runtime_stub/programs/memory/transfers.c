// Batches of copies, the oldest copies of arrays, and what arrays and textures say of themselves.
// build: -lcudart
#include "family.h"

static unsigned char counting[256];

static char *zeros(void) {
    void *memory;
    OK(cudaMalloc(&memory, 256));
    OK(cudaMemset(memory, 0, 256));
    OK(cudaDeviceSynchronize());
    return memory;
}

static cudaArray_t new_array(int bits, size_t width, size_t height, size_t depth) {
    cudaArray_t array;
    struct cudaChannelFormatDesc channels = {bits, 0, 0, 0, cudaChannelFormatKindUnsigned};
    OK(cudaMalloc3DArray(&array, &channels, (struct cudaExtent){width, height, depth}, 0));
    return array;
}

static void batches(void) {
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    char *memory = zeros(), *pinned;
    OK(cudaMallocHost((void **)&pinned, 8));
    memset(pinned, 9, 8);
    void *to[] = {memory, memory + 4, memory + 8};
    const void *from[] = {counting + 1, counting + 20, pinned};
    size_t sizes[] = {2, 3, 4}, empty[] = {2, 0, 4}, starts[] = {0, 2}, late[] = {1, 2},
           same[] = {0, 0}, past[] = {0, 3};
    struct cudaMemcpyAttributes how[] = {{cudaMemcpySrcAccessOrderStream},
                                         {cudaMemcpySrcAccessOrderDuringApiCall}},
                                unset = {0}, flagged = {cudaMemcpySrcAccessOrderAny, .flags = 64};
    SHOW(cudaMemcpyBatchAsync(to, from, sizes, 3, how, starts, 2, stream));
    memset(pinned, 1, 8);
    OK(cudaStreamSynchronize(stream));
    show_bytes("batch", memory, 13);
    SHOW(cudaMemcpyBatchAsync(to, from, sizes, 3, how, starts, 2, 0));
    SHOW(cudaMemcpyBatchAsync(to, from, sizes, 3, how, starts, 2, cudaStreamPerThread));
    SHOW(cudaMemcpyBatchAsync(to, from, sizes, 0, how, starts, 1, stream));
    SHOW(cudaMemcpyBatchAsync(to, from, empty, 3, how, starts, 2, stream));
    SHOW(cudaMemcpyBatchAsync(to, from, sizes, 3, how, late, 2, stream));
    SHOW(cudaMemcpyBatchAsync(to, from, sizes, 3, how, same, 2, stream));
    SHOW(cudaMemcpyBatchAsync(to, from, sizes, 3, how, past, 2, stream));
    SHOW(cudaMemcpyBatchAsync(to, from, sizes, 3, how, starts, 0, stream));
    SHOW(cudaMemcpyBatchAsync(to, from, sizes, 3, &unset, starts, 1, stream));
    SHOW(cudaMemcpyBatchAsync(to, from, sizes, 3, &flagged, starts, 1, stream));
    SHOW(cudaMemcpyBatchAsync(NULL, from, sizes, 3, how, starts, 1, stream));
    to[1] = NULL;
    SHOW(cudaMemcpyBatchAsync(to, from, sizes, 3, how, starts, 1, stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    SHOW(cudaMemcpyBatchAsync(to, from + 2, sizes, 1, how, starts, 1, stream));
    SHOW(cudaStreamEndCapture(stream, &graph));
}

static void boxes(void) {
    cudaStream_t stream = new_stream();
    cudaArray_t array = new_array(16, 4, 3, 2), narrow = new_array(8, 4, 3, 2);
    char *memory = zeros(), *other = zeros();
    struct cudaMemcpy3DOperand source = {cudaMemcpyOperandTypePointer, .op.ptr = {counting, 8, 4}},
                               packed = {cudaMemcpyOperandTypePointer, .op.ptr = {memory}},
                               inside = {cudaMemcpyOperandTypeArray,
                                         .op.array = {array, {1, 1, 0}}};
    struct cudaMemcpy3DBatchOp copies[] =
        {{source, inside, {2, 2, 2}, cudaMemcpySrcAccessOrderAny},
         {source, packed, {3, 2, 2}, cudaMemcpySrcAccessOrderStream}},
                               wrong;
    SHOW(cudaMemcpy3DBatchAsync(2, copies, 0, stream));
    OK(cudaStreamSynchronize(stream));
    show_bytes("packed", memory, 13);
    packed.op.ptr.ptr = other;
    copies[0].src = inside, copies[0].dst = packed;
    SHOW(cudaMemcpy3DBatchAsync(1, copies, 0, stream));
    OK(cudaStreamSynchronize(stream));
    show_bytes("through an array", other, 17);
    SHOW(cudaMemcpy3DBatchAsync(1, copies, 1, stream));
    SHOW(cudaMemcpy3DBatchAsync(1, copies, 0, 0));
    SHOW(cudaMemcpy3DBatchAsync(0, copies, 0, stream));
#define WRONG(change) \
    SHOW((wrong = copies[0], wrong.change, cudaMemcpy3DBatchAsync(1, &wrong, 0, stream)))
    WRONG(extent.height = 0);
    WRONG(extent.width = 4);
    WRONG(dst.op.ptr.rowLength = 1);
    WRONG(dst.op.ptr.layerHeight = 1);
    WRONG(dst.type = 0);
    WRONG(srcAccessOrder = 0);
    inside.op.array.array = narrow;
    WRONG(dst = inside);

    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    CUDA_MEMCPY3D_PEER peer = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                               .srcDevice = (CUdeviceptr)memory,
                               .srcContext = context,
                               .srcPitch = 3,
                               .srcHeight = 2,
                               .srcXInBytes = 1,
                               .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                               .dstDevice = (CUdeviceptr)other,
                               .dstContext = context,
                               .dstPitch = 2,
                               .dstHeight = 2,
                               .WidthInBytes = 2,
                               .Height = 2,
                               .Depth = 2};
    SHOW(cuMemcpy3DPeer(&peer));
    peer.dstZ = 2, peer.srcXInBytes = 0;
    SHOW(cuMemcpy3DPeerAsync(&peer, stream));
    OK(cudaStreamSynchronize(stream));
    show_bytes("peers", other, 16);
    peer.srcPitch = 1;
    SHOW(cuMemcpy3DPeer(&peer));
}

static void runs(void) {
    cudaStream_t stream = new_stream();
    cudaArray_t first = new_array(8, 8, 4, 0), second = new_array(8, 4, 8, 0);
    CUarray line = (CUarray)new_array(8, 32, 0, 0), other = (CUarray)new_array(8, 32, 0, 0);
    unsigned char back[32] = {0};
    SHOW(cudaMemcpyToArrayAsync(first, 0, 0, counting, 32, cudaMemcpyHostToDevice, stream));
    SHOW(cudaMemcpyToArrayAsync(second, 0, 0, back, 32, cudaMemcpyHostToDevice, stream));
    SHOW(cudaMemcpyToArrayAsync(first, 0, 1, counting, 32, cudaMemcpyHostToDevice, stream));
    OK(cudaStreamSynchronize(stream));
    SHOW(cudaMemcpyArrayToArray(second, 1, 1, first, 6, 1, 7, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpyArrayToArray(second, 1, 7, first, 6, 1, 7, cudaMemcpyDeviceToDevice));
    OK(cudaDeviceSynchronize());
    SHOW(cudaMemcpyFromArrayAsync(back, second, 3, 0, 11, cudaMemcpyDeviceToHost, stream));
    OK(cudaStreamSynchronize(stream));
    show_bytes("across rows", back, 11);
    SHOW(cuMemcpyHtoAAsync(line, 0, counting, 32, stream));
    SHOW(cuMemcpyHtoAAsync(line, 1, counting, 32, stream));
    SHOW(cuMemcpyHtoAAsync(NULL, 0, counting, 32, stream));
    OK(cudaStreamSynchronize(stream));
    SHOW(cuMemcpyAtoA(other, 4, line, 20, 8));
    SHOW(cuMemcpyAtoA(other, 4, line, 30, 8));
    OK(cudaDeviceSynchronize());
    SHOW(cuMemcpyAtoHAsync(back, other, 5, 4, stream));
    OK(cudaStreamSynchronize(stream));
    show_bytes("between lines", back, 4);
}

static void views(void) {
    cudaArray_t array = new_array(8, 8, 4, 0);
    struct cudaResourceDesc resource = {cudaResourceTypeArray, .res.array = {array}};
    struct cudaTextureDesc sampling = {0};
    struct cudaResourceViewDesc view = {cudaResViewFormatUnsignedChar1, 8, 4}, found = {0};
    struct cudaChannelFormatDesc channels = {32, 32, 0, 0, cudaChannelFormatKindFloat};
    cudaTextureObject_t texture;
    size_t width;
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, NULL));
    SHOW(cudaGetTextureObjectResourceViewDesc(&found, texture));
    printf("format %d, %zu by %zu by %zu\n", found.format, found.width, found.height, found.depth);
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, &view));
    SHOW(cudaGetTextureObjectResourceViewDesc(&found, texture));
    printf("format %d, %zu by %zu by %zu\n", found.format, found.width, found.height, found.depth);
    ANSWER(cudaDeviceGetTexture1DLinearMaxWidth(&width, &channels, 0), width >= 1 << 27);
    SHOW(cudaDeviceGetTexture1DLinearMaxWidth(&width, &channels, 99));
    SHOW(cuDeviceGetTexture1DLinearMaxWidth(&width, CU_AD_FORMAT_FLOAT, 5, 0));
    SHOW(cuDeviceGetTexture1DLinearMaxWidth(NULL, CU_AD_FORMAT_FLOAT, 1, 0));
}

int main(int argc, char **argv) {
    for (int i = 0; i < 256; i++) counting[i] = i;
    RUN(batches, boxes, runs, views);
}
