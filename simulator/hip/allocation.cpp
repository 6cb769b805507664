// HIP's calls that allocate, register, free and describe memory.
#include <deque>

#include "hip/runtime.h"

using namespace sim;

namespace {

u64 freeBytes(int device) {
  u64 used = 0;
  for (const auto &[base, region] : runtime().memory.all())
    if (region.device == device && (region.kind == Region::Device || region.kind == Region::Mapped))
      used += region.size;
  return DEVICE_BYTES - std::min(used, DEVICE_BYTES);
}

void allocate(void **pointer, size_t size, Region::Kind kind, int device, unsigned flags = 0) {
  require(pointer);
  *pointer = nullptr;
  if (!size) return;
  require(size <= (kind == Region::Device ? freeBytes(device) : DEVICE_BYTES), hipErrorOutOfMemory);
  Memory &memory = runtime().memory;
  require(*pointer = memory.allocate(size, kind, device, alignmentFor(size)), hipErrorOutOfMemory);
  memory.find(u64(*pointer))->flags = flags;
}

const Region &regionOf(const void *pointer, hipError_t otherwise = hipErrorInvalidValue) {
  const Region *region = runtime().memory.find(u64(pointer));
  require(region, otherwise);
  return *region;
}

bool isHost(const Region &region) {
  return region.kind == Region::Pinned || region.kind == Region::Registered;
}

// As in ROCm, any address in an allocation frees it.
void release(void *pointer) {
  if (!pointer) return;
  const Region &region = regionOf(pointer);
  require(region.kind <= Region::Managed && region.kind != Region::Registered);
  runtime().memory.release(region.base);
}

// A pool keeps nothing back, so what it has reserved is what is in use.
struct Pool {
  int device = -1;  // -1 once it is destroyed
  u64 threshold = 0, peak = 0;
  hipMemPool_t chosen = nullptr;  // in a device's default pool: what the device uses instead
};

// A region's flags hold its pool's index, plus one, from this bit up.
constexpr unsigned POOL_SHIFT = 12;

// Each device's default pool comes first. A handle is an index plus one.
std::deque<Pool> &pools() {
  static auto *all = new std::deque<Pool>;
  while (all->size() < runtime().devices.size()) all->push_back({int(all->size())});
  return *all;
}

Pool &poolOf(hipMemPool_t pool) {
  const u64 index = u64(pool) - 1;
  return require(index < pools().size() && pools()[index].device >= 0), pools()[index];
}

hipMemPool_t defaultPool(int device) { return deviceAt(device), hipMemPool_t(u64(device) + 1); }

hipMemPool_t currentPool(int device) {
  const hipMemPool_t chosen = poolOf(defaultPool(device)).chosen;
  return chosen && pools()[u64(chosen) - 1].device >= 0 ? chosen : defaultPool(device);
}

u64 pooledBytes(hipMemPool_t pool) {
  u64 used = 0;
  for (const auto &[base, region] : runtime().memory.all())
    if (region.kind == Region::Device && region.flags >> POOL_SHIFT == u64(pool))
      used += region.size;
  return used;
}

// A graph's allocation is made when it is captured and stays for all its launches.
void allocateFrom(hipMemPool_t pool, void **pointer, size_t size, hipStream_t stream) {
  allocate(pointer, size, Region::Device, poolOf(pool).device, unsigned(u64(pool)) << POOL_SHIFT);
  poolOf(pool).peak = std::max(poolOf(pool).peak, pooledBytes(pool));
  submit(stream, {hipGraphNodeTypeMemAlloc});
}

void requireRange(const void *pointer, size_t size) {
  require(size && regionOf(pointer).holds(u64(pointer), size));
}

}  // namespace

hipError_t hipMalloc(void **pointer, size_t size) {
  return api([&] { allocate(pointer, size, Region::Device, currentDevice); });
}

hipError_t hipMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
  return api([&] {
    require(pitch && !((width | height) >> 31));
    allocate(pointer, (*pitch = roundUp(width, 256)) * height, Region::Device, currentDevice);
  });
}

hipError_t hipHostMalloc(void **pointer, size_t size, unsigned flags) {
  return api([&] { allocate(pointer, size, Region::Pinned, currentDevice, flags); });
}

hipError_t hipMallocManaged(void **pointer, size_t size, unsigned flags) {
  return api([&] {
    require(size && (flags == hipMemAttachGlobal || flags == hipMemAttachHost));
    allocate(pointer, size, Region::Managed, currentDevice, flags);
  });
}

hipError_t hipFree(void *pointer) {
  return api([&] { release(pointer); });
}
hipError_t hipHostFree(void *pointer) {
  return api(
      [&] { require(!pointer || regionOf(pointer).kind == Region::Pinned), release(pointer); });
}

hipError_t hipMallocAsync(void **pointer, size_t size, hipStream_t stream) {
  return api([&] { allocateFrom(currentPool(streamOf(stream).device), pointer, size, stream); });
}

hipError_t hipMallocFromPoolAsync(void **pointer, size_t size, hipMemPool_t pool,
                                  hipStream_t stream) {
  return api([&] { allocateFrom(pool, pointer, size, stream); });
}

hipError_t hipFreeAsync(void *pointer, hipStream_t stream) {
  return api([&] {
    if (streamOf(stream).capture) regionOf(pointer), submit(stream, {hipGraphNodeTypeMemFree});
    else release(pointer);
  });
}

hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t *pool, int device) {
  return query(pool, [&] { return defaultPool(device); });
}

hipError_t hipDeviceGetMemPool(hipMemPool_t *pool, int device) {
  return query(pool, [&] { return currentPool(device); });
}

hipError_t hipDeviceSetMemPool(int device, hipMemPool_t pool) {
  return api([&] {
    require(poolOf(pool).device == device, hipErrorInvalidDevice);
    poolOf(defaultPool(device)).chosen = pool;
  });
}

hipError_t hipMemPoolCreate(hipMemPool_t *pool, const hipMemPoolProps *kind) {
  return query(pool, [&] {
    require(kind && kind->allocType == hipMemAllocationTypePinned &&
            kind->location.type == hipMemLocationTypeDevice);
    deviceAt(kind->location.id), pools().push_back({kind->location.id});
    return hipMemPool_t(pools().size());
  });
}

hipError_t hipMemPoolDestroy(hipMemPool_t pool) {
  return api([&] { require(pool != defaultPool(poolOf(pool).device)), poolOf(pool).device = -1; });
}

hipError_t hipMemPoolTrimTo(hipMemPool_t pool, size_t) {
  return api([&] { poolOf(pool); });
}

hipError_t hipMemPoolGetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void *value) {
  return api([&] {
    Pool &found = poolOf(pool);
    require(value);
    switch (attribute) {
      case hipMemPoolAttrReleaseThreshold: return store(value, found.threshold);
      case hipMemPoolAttrReservedMemCurrent:
      case hipMemPoolAttrUsedMemCurrent: return store(value, pooledBytes(pool));
      case hipMemPoolAttrReservedMemHigh:
      case hipMemPoolAttrUsedMemHigh: return store(value, found.peak);
      default: return store<int>(value, 1);  // memory is always reused at once
    }
  });
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void *value) {
  return api([&] {
    Pool &found = poolOf(pool);
    require(value && attribute != hipMemPoolAttrReservedMemCurrent &&
            attribute != hipMemPoolAttrUsedMemCurrent);
    if (attribute == hipMemPoolAttrReleaseThreshold) found.threshold = load<u64>(value);
    if (attribute > hipMemPoolAttrReleaseThreshold)
      require(!load<u64>(value)), found.peak = pooledBytes(pool);
  });
}

hipError_t hipHostRegister(void *pointer, size_t size, unsigned flags) {
  return api([&] {
    require(pointer && size);
    // As in ROCm, it is no error if it is registered already.
    runtime().memory.add(
        {u64(pointer), size, Region::Registered, currentDevice, EVERY_DEVICE, EVERY_DEVICE, flags});
  });
}

hipError_t hipHostUnregister(void *pointer) {
  return api([&] {
    const Region &region = regionOf(pointer, hipErrorHostMemoryNotRegistered);
    require(region.kind == Region::Registered && region.base == u64(pointer),
            hipErrorHostMemoryNotRegistered);
    runtime().memory.remove(region.base);
  });
}

hipError_t hipHostGetDevicePointer(void **onDevice, void *pointer, unsigned flags) {
  return query(onDevice,
               [&] { return require(!flags && regionOf(pointer).isFineGrained()), pointer; });
}

hipError_t hipHostGetFlags(unsigned *flags, void *pointer) {
  return query(flags, [&] { return require(isHost(regionOf(pointer))), regionOf(pointer).flags; });
}

hipError_t hipMemGetInfo(size_t *available, size_t *total) {
  return api([&] {
    if (available) *available = freeBytes(currentDevice);
    if (total) *total = DEVICE_BYTES;
  });
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *base, size_t *size, hipDeviceptr_t pointer) {
  return api([&] {
    const Region &region = regionOf(pointer, hipErrorNotFound);
    if (base) *base = reinterpret_cast<void *>(region.base);
    if (size) *size = region.size;
  });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *pointer) {
  return query(attributes, [&]() -> hipPointerAttribute_t {
    const Region *region = runtime().memory.find(u64(pointer));
    if (!region) return {hipMemoryTypeUnregistered, hipInvalidDeviceId, nullptr, nullptr, 0, 0};
    const bool managed = region->kind == Region::Managed;
    void *address = const_cast<void *>(pointer);
    return {managed           ? hipMemoryTypeManaged
            : isHost(*region) ? hipMemoryTypeHost
                              : hipMemoryTypeDevice,
            region->device,
            address,
            region->isFineGrained() ? address : nullptr,
            managed,
            region->kind == Region::Device ? 0 : region->flags};
  });
}

// All memory is the host's, so these three have nothing to move.
hipError_t hipMemPrefetchAsync(const void *pointer, size_t size, int device, hipStream_t stream) {
  return api([&] {
    requireRange(pointer, size), streamOf(stream), deviceAt(device == hipCpuDeviceId ? 0 : device);
  });
}
hipError_t hipMemAdvise(const void *pointer, size_t size, hipMemoryAdvise, int) {
  return api([&] { requireRange(pointer, size); });
}
hipError_t hipStreamAttachMemAsync(hipStream_t stream, void *pointer, size_t, unsigned) {
  return api([&] { streamOf(stream), require(regionOf(pointer).kind == Region::Managed); });
}
