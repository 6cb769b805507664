// Memory from the pools, who may reach it, locked host memory, and sharing between processes.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "hsa/pages.h"

using namespace sim;

namespace {

struct Allocation {
  std::optional<Charge> charge;      // none for another process's memory
  std::unique_ptr<SharedFile> file;  // once it has been shared
};

// Another process opens the file through /proc. The inode tells when the number has been reused.
struct IpcHandle {
  i32 process, descriptor;
  u64 inode, size;
  u32 device, flags;
};
static_assert(sizeof(IpcHandle) == sizeof(hsa_amd_ipc_memory_t));

std::unordered_map<u64, Allocation> allocations;

// The region of the allocation that holds this address.
Region &regionAround(const void *pointer) {
  Region *region = runtime().memory.find(u64(pointer));
  require(region && region->kind <= Region::Pinned && allocations.contains(region->base));
  return *region;
}

void release(void *pointer, bool own) {
  const Region region = regionAround(pointer);
  require(region.base == u64(pointer) && allocations[region.base].charge.has_value() == own);
  runtime().memory.remove(region.base);
  unmapPages(region.base, region.size);
  allocations.erase(region.base);
}

// Few allocations are ever shared, so one moves into a file only then.
const SharedFile &share(const Region &region) {
  std::unique_ptr<SharedFile> &file = allocations[region.base].file;
  if (file) return *file;
  auto made = SharedFile::create(roundUp(region.size, PAGE));
  for (u64 done = 0; done < made->size;) {
    const i64 count = pwrite(made->descriptor, (u8 *)region.base + done, made->size - done, done);
    require(count > 0, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    done += count;
  }
  made->mapAt(region.base, made->size);
  return *(file = std::move(made));
}

hsa_amd_pointer_type_t typeOf(const Region &region) {
  if (region.kind == Region::Registered) return HSA_EXT_POINTER_TYPE_LOCKED;
  if (region.kind == Region::Managed) return HSA_EXT_POINTER_TYPE_UNKNOWN;
  if (region.kind == Region::Mapped) return POINTER_TYPE_VMEM;
  const auto found = allocations.find(region.base);
  return found != allocations.end() && !found->second.charge ? HSA_EXT_POINTER_TYPE_IPC
                                                             : HSA_EXT_POINTER_TYPE_HSA;
}

}  // namespace

// A GPU's memory starts as junk. The host's comes zeroed from the kernel, as it does in ROCr.
hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t handle, size_t size, uint32_t,
                                          void **pointer) {
  return api([&] {
    const Pool &pool = poolOf(handle);
    const Agent &agent = *pool.agent;
    require(pointer && size);
    u8 *start = (Charge(pool, size), mapPages(size));
    allocations[u64(start)].charge.emplace(pool, size);
    if (agent.target) Random(setting("PTXC_SIM_SEED", 0) ^ size << 20).fill(start, size);
    runtime().memory.add({u64(start), size, agent.target ? Region::Device : Region::Pinned,
                          agent.device, agent.bit(), agent.bit(), pool.flags});
    *pointer = start;
  });
}

hsa_status_t hsa_amd_memory_pool_free(void *pointer) {
  return api([&] {
    if (pointer) release(pointer, true);
  });
}

// Access adds up here. ROCr's does too for all but the largest allocations, which HIP grants anew.
// It takes a mapping of virtual memory too, which is what HIP 7's pools are made of.
hsa_status_t hsa_amd_agents_allow_access(uint32_t count, const hsa_agent_t *agents,
                                         const uint32_t *, const void *pointer) {
  return api([&] {
    Region *region = runtime().memory.find(u64(pointer));
    require(count && region);
    const u64 devices = devicesAmong(agents, count);
    if (region->kind <= Region::Pinned || region->kind == Region::Mapped)
      region->readers |= devices, region->writers |= devices;
  });
}

hsa_status_t hsa_amd_memory_lock_to_pool(void *pointer, size_t size, hsa_agent_t *agents, int count,
                                         hsa_amd_memory_pool_t handle, uint32_t, void **onDevice) {
  return api([&] {
    const Pool &pool = poolOf(handle);
    require(!pool.agent->target, HSA_STATUS_ERROR_INVALID_MEMORY_POOL);
    require(pointer && size && onDevice && count >= 0);
    require(isMapped(u64(pointer), size), HSA_STATUS_ERROR);
    u64 devices = count ? devicesAmong(agents, count) : EVERY_DEVICE;
    // HIP locks a range once for each GPU, and each keeps its access.
    for (Region &loan : runtime().memory.loans)
      if (loan.kind == Region::Registered && loan.base - u64(pointer) < size)
        devices = loan.writers = loan.readers |= devices;
    runtime().memory.loans.push_back(
        {u64(pointer), size, Region::Registered, 0, devices, devices, pool.flags});
    *onDevice = pointer;
  });
}

// Of several locks that start here, the smallest goes: another's owner may still need the rest.
hsa_status_t hsa_amd_memory_unlock(void *pointer) {
  return api([&] {
    std::vector<Region> &loans = runtime().memory.loans;
    auto chosen = loans.end();
    for (auto loan = loans.begin(); loan != loans.end(); ++loan)
      if (loan->kind == Region::Registered && loan->base == u64(pointer) &&
          (chosen == loans.end() || loan->size < chosen->size))
        chosen = loan;
    if (chosen != loans.end()) loans.erase(chosen);
  });
}

// Hints, of which ROCr makes nothing either.
hsa_status_t hsa_memory_register(void *, size_t) { return HSA_STATUS_SUCCESS; }
hsa_status_t hsa_memory_deregister(void *, size_t) { return HSA_STATUS_SUCCESS; }

hsa_status_t hsa_amd_pointer_info(const void *pointer, hsa_amd_pointer_info_t *result,
                                  void *(*allocate)(size_t), uint32_t *count,
                                  hsa_agent_t **accessible) {
  return api([&] {
    require(pointer && result && result->size);
    Runtime &r = runtime();
    const Region *region = r.memory.find(u64(pointer));
    hsa_amd_pointer_info_t info = {};
    info.size = std::min<u32>(result->size, sizeof info);
    if (region && (info.type = typeOf(*region)) != HSA_EXT_POINTER_TYPE_UNKNOWN) {
      info.agentBaseAddress = info.hostBaseAddress = (void *)region->base;
      info.sizeInBytes = region->size;
      info.agentOwner = (region->isFineGrained() ? r.cpu() : r.gpu(region->device)).handle();
      info.global_flags =
          region->flags ? region->flags : u32(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
    }
    memcpy(result, &info, info.size);
    if (!info.type || !allocate || !count || !accessible) return;
    *accessible = static_cast<hsa_agent_t *>(allocate(r.agents.size() * sizeof(hsa_agent_t)));
    require(*accessible, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    *count = 0;
    for (const Agent &agent : r.agents)
      if (region->readers & agent.bit()) (*accessible)[(*count)++] = agent.handle();
  });
}

hsa_status_t hsa_amd_ipc_memory_create(void *pointer, size_t size, hsa_amd_ipc_memory_t *handle) {
  return api([&] {
    const Region &region = regionAround(pointer);
    require(handle && region.kind == Region::Device && region.base == u64(pointer) &&
            (size == region.size || size == roundUp(region.size, PAGE)));
    const SharedFile &file = share(region);
    store(handle, IpcHandle{getpid(), file.descriptor, file.inode, region.size, u32(region.device),
                            region.flags});
  });
}

hsa_status_t hsa_amd_ipc_memory_attach(const hsa_amd_ipc_memory_t *given, size_t size,
                                       uint32_t count, const hsa_agent_t *agents, void **pointer) {
  return api([&] {
    require(given && pointer);
    const auto handle = load<IpcHandle>(given);
    const u64 devices = count ? devicesAmong(agents, count) : EVERY_DEVICE;
    const std::string path =
        "/proc/" + std::to_string(handle.process) + "/fd/" + std::to_string(handle.descriptor);
    char name[32] = {};
    require(readlink(path.c_str(), name, sizeof name - 1) > 0 &&
            std::string_view(name).starts_with("/memfd:simulated GPU"));
    auto file = std::make_unique<SharedFile>(open(path.c_str(), O_RDWR | O_CLOEXEC));
    require(file->inode == handle.inode && file->size == roundUp(handle.size, PAGE) &&
            size <= file->size && handle.device < runtime().agents.size() - 1);
    const u64 start = u64(mapPages(handle.size));
    file->mapAt(start, file->size);
    allocations[start].file = std::move(file);
    runtime().memory.add(
        {start, handle.size, Region::Device, int(handle.device), devices, devices, handle.flags});
    *pointer = (void *)start;
  });
}

hsa_status_t hsa_amd_ipc_memory_detach(void *pointer) {
  return api([&] { release(pointer, false); });
}

hsa_status_t hsa_amd_portable_export_dmabuf(const void *pointer, size_t size, int *descriptor,
                                            uint64_t *offset) {
  return api([&] {
    const Region &region = regionAround(pointer);
    require(descriptor && offset && region.holds(u64(pointer), size));
    *descriptor = share(region).duplicate(), *offset = u64(pointer) - region.base;
  });
}

// Maps a dma-buf that another API exported. The descriptor stays the caller's.
hsa_status_t hsa_amd_interop_map_buffer(uint32_t count, hsa_agent_t *agents, int descriptor,
                                        uint32_t, size_t *size, void **pointer,
                                        size_t *metadataSize, const void **metadata) {
  return api([&] {
    require(count && agents && size && pointer);
    require(fcntl(descriptor, F_GET_SEALS) >= 0, HSA_STATUS_ERROR);
    auto file = std::make_unique<SharedFile>(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    const u64 devices = devicesAmong(agents, count), start = u64(mapPages(*size = file->size));
    file->mapAt(start, *size);
    allocations[start].file = std::move(file);
    runtime().memory.add({start, *size, Region::Device, gpuOf(*agents).device, devices, devices});
    *pointer = (void *)start;
    if (metadataSize) *metadataSize = 0;
    if (metadata) *metadata = nullptr;
  });
}

hsa_status_t hsa_amd_interop_unmap_buffer(void *pointer) {
  return api([&] { release(pointer, false); });
}
