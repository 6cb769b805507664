// The runtime API: every kind of memory, copies and fills.
#include "check.h"

__managed__ int total = 5;
__global__ void twice(int *values) { values[threadIdx.x] *= 2; }
__global__ void add_up(const int *values) { atomicAdd(&total, values[threadIdx.x]); }

static void describe(const char *label, const void *address) {
    cudaPointerAttributes found;
    int error = cudaPointerGetAttributes(&found, address);
    printf("%s: error %d, type %d, device %d, host pointer %d, device pointer %d\n", label, error,
           found.type, found.device, found.hostPointer == address, found.devicePointer != nullptr);
}

static void kinds() {
    int plain[4] = {1, 2, 3, 4}, *device = on_device(4, plain), *pinned, *managed, *mapped, *pooled;
    OK(cudaHostAlloc(&pinned, sizeof plain, cudaHostAllocMapped));
    OK(cudaMallocManaged(&managed, sizeof plain));
    describe("plain", plain), describe("device", device + 1), describe("pinned", pinned),
        describe("managed", managed);
    OK(cudaMemcpy(pinned, device, sizeof plain, cudaMemcpyDefault));
    OK(cudaHostGetDevicePointer(&mapped, pinned, 0));
    twice<<<1, 4>>>(mapped);
    OK(cudaMemcpyAsync(managed, mapped, sizeof plain, cudaMemcpyDefault));
    cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
    OK(cudaMemAdvise(managed, sizeof plain, cudaMemAdviseSetPreferredLocation, gpu));
    OK(cudaMemPrefetchAsync(managed, sizeof plain, gpu, 0));
    twice<<<1, 4>>>(managed);
    OK(cudaDeviceSynchronize());
    print("pinned", pinned, 4), print("managed", managed, 4);

    SHOW(total);
    total += 100;
    add_up<<<1, 4>>>(managed);
    OK(cudaDeviceSynchronize());
    SHOW(total);
    SHOW((cudaMemcpyFromSymbol(plain, total, sizeof(int)), plain[0]));

    int *own = (int *)aligned_alloc(4096, 4096);
    own[0] = 21;
    OK(cudaHostRegister(own, 4096, cudaHostRegisterMapped));
    SHOW(cudaHostRegister(own, 4096, 0));
    OK(cudaHostGetDevicePointer(&mapped, own, 0));
    twice<<<1, 1>>>(mapped);
    fetch("registered", mapped, 1);
    OK(cudaHostUnregister(own));
    SHOW(cudaHostUnregister(own));
    free(own);

    OK(cudaMallocAsync(&pooled, 8, nullptr));
    OK(cudaMemsetAsync(pooled, 1, 8));
    fetch("pooled", (char *)pooled, 8);
    OK(cudaFreeAsync(pooled, nullptr));

    size_t available, all;
    OK(cudaMemGetInfo(&available, &all));
    SHOW(available > 0 && available <= all);
    SHOW(cudaMalloc(&pooled, 2 * all));
    SHOW(cudaMalloc(&pooled, 0)), SHOW(pooled == nullptr);
    SHOW(cudaMalloc((void **)nullptr, 4));
    SHOW(cudaMemcpy(device, plain, 4, (cudaMemcpyKind)9));
    SHOW(cudaMemcpy(nullptr, plain, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(nullptr, 0, 4));
    SHOW(cudaFree(nullptr)), SHOW(cudaFree(plain)), SHOW(cudaFreeHost(nullptr));
    OK(cudaFree(device));
    SHOW(cudaFree(device));
    OK(cudaFree(managed));
    OK(cudaFreeHost(pinned));
}

static void boxes() {
    char numbers[24], back[24] = {}, *rows;
    size_t pitch;
    for (int i = 0; i < 24; i++) numbers[i] = i;
    OK(cudaMallocPitch(&rows, &pitch, 6, 4));
    OK(cudaMemcpy2D(rows, pitch, numbers, 6, 6, 4, cudaMemcpyHostToDevice));
    OK(cudaMemset2D(rows + pitch + 1, pitch, 99, 2, 2));
    OK(cudaMemcpy2DAsync(back, 6, rows, pitch, 5, 4, cudaMemcpyDeviceToHost));
    OK(cudaDeviceSynchronize());
    print("rectangle", back, 24);
    SHOW(cudaMemcpy2D(back, 4, rows, pitch, 5, 4, cudaMemcpyDeviceToHost));

    cudaPitchedPtr box;
    OK(cudaMalloc3D(&box, make_cudaExtent(4, 3, 2)));
    OK(cudaMemset3D(box, 77, make_cudaExtent(4, 3, 2)));
    cudaMemcpy3DParms in = {};
    in.srcPtr = make_cudaPitchedPtr(numbers, 4, 4, 3), in.srcPos = make_cudaPos(1, 1, 0);
    in.dstPtr = box, in.dstPos = make_cudaPos(2, 0, 0);
    in.extent = make_cudaExtent(2, 2, 2), in.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&in));
    char *packed = on_device<char>(24);
    cudaMemcpy3DPeerParms out = {};
    out.srcPtr = box, out.dstPtr = make_cudaPitchedPtr(packed, 4, 4, 3),
    out.extent = make_cudaExtent(4, 3, 2);
    OK(cudaMemcpy3DPeerAsync(&out));
    OK(cudaMemcpyPeer(packed, 0, packed + 22, 0, 2));
    fetch("box", packed, 24);
}

int main() {
    kinds();
    boxes();
}
