// HIP's calls about modules and their kernels.
#include <algorithm>

#include "hip/runtime.h"

using namespace sim;

namespace {

hipModule_t loadImage(std::span<const u8> image) {
  Runtime &r = runtime();
  return r.modules.add(
      std::make_shared<Module>(*deviceAt(currentDevice).target, r.memory, currentDevice, image));
}

}  // namespace

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  return query(module, [&] {
    return require(image), loadImage({static_cast<const u8 *>(image), 1ull << 32});
  });
}

hipError_t hipModuleLoadDataEx(hipModule_t *module, const void *image, unsigned, hipJitOption *,
                               void **) {
  return hipModuleLoadData(module, image);
}

hipError_t hipModuleLoad(hipModule_t *module, const char *path) {
  return query(module, [&] {
    require(path);
    const std::unique_ptr<FILE, decltype(&fclose)> file(fopen(path, "rbe"), fclose);
    require(file != nullptr, hipErrorFileNotFound);
    std::vector<u8> image;
    u8 block[65536];
    while (const size_t count = fread(block, 1, sizeof block, file.get()))
      image.insert(image.end(), block, block + count);
    return loadImage(image);
  });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return api([&] {
    Runtime &r = runtime();
    for (auto &[name, kernel] : r.modules[module].kernels)
      r.functions.objects.erase(reinterpret_cast<hipFunction_t>(&kernel));
    r.modules.remove(module);
  });
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  return query(function, [&] {
    require(name);
    const auto &owner = runtime().modules.share(module);
    require(owner->kernels.contains(name), hipErrorNotFound);
    return runtime().functions.add({owner, &owner->kernels.at(name)});
  });
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t *address, size_t *size, hipModule_t module,
                              const char *name) {
  return api([&] {
    require(name);
    const auto &symbols = runtime().modules[module].symbols;
    const auto found = symbols.find(name);
    require(found != symbols.end() && !found->second.isFunction, hipErrorNotFound);
    if (address) *address = reinterpret_cast<void *>(found->second.address);
    if (size) *size = found->second.size;
  });
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute,
                               hipFunction_t function) {
  return query(value, [&]() -> u32 {
    const Kernel &kernel = runtime().functions[function];
    const Descriptor &d = kernel.descriptor;
    switch (attribute) {
      case HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return kernel.maxThreads;
      case HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return d.groupSegmentSize;
      case HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return d.privateSegmentSize;
      case HIP_FUNC_ATTRIBUTE_NUM_REGS: return kernel.vgprCount;
      case HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return kernel.module->target.ldsBytes - d.groupSegmentSize;
      default: return require(attribute < HIP_FUNC_ATTRIBUTE_MAX), 0;
    }
  });
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, hipFunction_t function,
                                                              int threads, size_t lds) {
  return query(blocks, [&] {
    const Kernel &kernel = runtime().functions[function];
    require(threads > 0);
    return threads > 1024 ? 0 : occupancy(kernel, threads, lds);
  });
}

hipError_t hipModuleOccupancyMaxPotentialBlockSize(int *grid, int *block, hipFunction_t function,
                                                   size_t lds, int limit) {
  return api([&] {
    const Kernel &kernel = runtime().functions[function];
    require(grid && block && limit >= 0);
    u32 best = *grid = *block = 0;
    for (u32 threads = std::min<u32>(kernel.maxThreads, limit ? limit : 1024); threads;
         threads = (threads - 1) / kernel.lanes * kernel.lanes)
      if (const u32 groups = occupancy(kernel, threads, lds); groups * threads > best)
        best = groups * threads, *grid = groups * COMPUTE_UNITS, *block = threads;
  });
}
