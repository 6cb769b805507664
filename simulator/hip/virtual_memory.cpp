// HIP's virtual memory: reserved addresses, and physical memory that may be mapped more than once.
#include <sys/mman.h>
#include <unistd.h>

#include "hip/runtime.h"

using namespace sim;

namespace {

constexpr u64 GRANULE = 4096;
constexpr int UNBACKED = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

struct Physical {
  ~Physical() { close(file); }
  int file, device;
  u64 size;
};

struct State {
  Handles<Physical, hipMemGenericAllocationHandle_t, hipErrorInvalidValue> physical;
  std::map<u64, u64> reserved;  // sizes by address
};

State &state() {
  static State &instance = *new State;
  return instance;
}

// The mappings that fill this range exactly.
std::vector<Region *> mappingsIn(void *pointer, size_t size) {
  std::vector<Region *> found;
  require(size);
  for (u64 at = u64(pointer), end = at + size; at != end; at += found.back()->size) {
    Region *region = found.emplace_back(runtime().memory.find(at));
    require(region && region->kind == Region::Mapped && region->base == at &&
            region->size <= end - at);
  }
  return found;
}

}  // namespace

hipError_t hipMemGetAllocationGranularity(size_t *size, const hipMemAllocationProp *properties,
                                          hipMemAllocationGranularity_flags) {
  return query(size, [&] { return require(properties), GRANULE; });
}

hipError_t hipMemAddressReserve(void **pointer, size_t size, size_t alignment, void *,
                                unsigned long long flags) {
  return query(pointer, [&] {
    require(size && size % GRANULE == 0 && !flags && !(alignment & (alignment - 1)));
    alignment = std::max<u64>(alignment, 2 << 20);
    u8 *start = static_cast<u8 *>(mmap(nullptr, size + alignment, PROT_NONE, UNBACKED, -1, 0));
    require(start != MAP_FAILED, hipErrorOutOfMemory);
    u8 *aligned = reinterpret_cast<u8 *>(roundUp(u64(start), alignment));
    if (aligned != start) munmap(start, aligned - start);
    munmap(aligned + size, start + alignment - aligned);
    state().reserved[u64(aligned)] = size;
    return aligned;
  });
}

hipError_t hipMemAddressFree(void *pointer, size_t size) {
  return api([&] {
    const auto found = state().reserved.find(u64(pointer));
    require(found != state().reserved.end() && found->second == size);
    const auto mapped = runtime().memory.all().lower_bound(u64(pointer));
    require(mapped == runtime().memory.all().end() || mapped->first >= u64(pointer) + size);
    munmap(pointer, size);
    state().reserved.erase(found);
  });
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t *handle, size_t size,
                        const hipMemAllocationProp *properties, unsigned long long flags) {
  return query(handle, [&] {
    require(size && size % GRANULE == 0 && !flags && properties &&
            properties->type == hipMemAllocationTypePinned &&
            properties->location.type == hipMemLocationTypeDevice);
    deviceAt(properties->location.id);
    require(size <= DEVICE_BYTES, hipErrorOutOfMemory);
    const std::shared_ptr<Physical> made(
        new Physical{memfd_create("simulated GPU", MFD_CLOEXEC), properties->location.id, size});
    require(made->file >= 0 && ftruncate(made->file, size) == 0, hipErrorOutOfMemory);
    void *bytes = mmap(nullptr, size, PROT_WRITE, MAP_SHARED, made->file, 0);
    require(bytes != MAP_FAILED, hipErrorOutOfMemory);
    Random(setting("PTXC_SIM_SEED", 0)).fill(bytes, size);
    munmap(bytes, size);
    return state().physical.add(made);
  });
}

hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle) {
  return api([&] { state().physical.remove(handle); });
}

hipError_t hipMemMap(void *pointer, size_t size, size_t offset,
                     hipMemGenericAllocationHandle_t handle, unsigned long long flags) {
  return api([&] {
    const Physical &physical = state().physical[handle];
    const u64 address = u64(pointer);
    auto after = state().reserved.upper_bound(address);
    require(after != state().reserved.begin() && size && size <= physical.size && !offset &&
            !flags && (address | size) % GRANULE == 0);
    --after;
    require(address + size <= after->first + after->second);
    require(runtime().memory.add({address, size, Region::Mapped, physical.device, 0, 0}));
    if (mmap(pointer, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, physical.file, 0) ==
        MAP_FAILED)
      runtime().memory.remove(address), throw hipErrorOutOfMemory;
  });
}

hipError_t hipMemUnmap(void *pointer, size_t size) {
  return api([&] {
    for (const Region *region : mappingsIn(pointer, size)) runtime().memory.remove(region->base);
    mmap(pointer, size, PROT_NONE, UNBACKED | MAP_FIXED, -1, 0);
  });
}

// Access is not kept apart by device: the last description holds for all of them.
hipError_t hipMemSetAccess(void *pointer, size_t size, const hipMemAccessDesc *descriptions,
                           size_t count) {
  return api([&] {
    require(descriptions && count);
    for (size_t i = 0; i < count; i++) deviceAt(descriptions[i].location.id);
    const hipMemAccessFlags flags = descriptions[count - 1].flags;
    for (Region *region : mappingsIn(pointer, size))
      region->readers = flags != hipMemAccessFlagsProtNone ? EVERY_DEVICE : 0,
      region->writers = flags == hipMemAccessFlagsProtReadWrite ? EVERY_DEVICE : 0;
  });
}
