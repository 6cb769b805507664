// HIP's calls about devices: properties, limits and peers.
#include "hip/runtime.h"

using namespace sim;

namespace {

constexpr int HIP_6_3_3 = 60342134;

hipDeviceProp_t propertiesOf(int index) {
  const Target &target = *deviceAt(index).target;
  hipDeviceProp_t p{};
  snprintf(p.name, sizeof p.name, "Simulated AMD %s", target.name);
  snprintf(p.gcnArchName, sizeof p.gcnArchName, "%s%s", target.name,
           target.isCdna() ? ":sramecc+:xnack-" : "");
  memcpy(p.uuid.bytes, "ptxc simulator ", 15);
  p.uuid.bytes[15] = '0' + index;
  p.major = target.generation;
  p.minor = target.name[strlen(target.name) - 2] - '0';
  p.totalGlobalMem = DEVICE_BYTES;
  p.totalConstMem = p.memPitch = INT32_MAX;
  p.sharedMemPerBlock = p.sharedMemPerBlockOptin = target.ldsBytes;
  p.sharedMemPerMultiprocessor = p.maxSharedMemoryPerMultiProcessor = target.ldsBytes;
  p.regsPerBlock = p.regsPerMultiprocessor = 65536;
  p.warpSize = target.waveSize();
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = p.maxThreadsDim[2] = 1024;
  p.maxGridSize[0] = INT32_MAX;
  p.maxGridSize[1] = p.maxGridSize[2] = 65536;
  p.multiProcessorCount = COMPUTE_UNITS;
  p.maxThreadsPerMultiProcessor = THREADS_PER_UNIT;
  p.maxBlocksPerMultiProcessor = THREADS_PER_UNIT / p.maxThreadsPerBlock;
  p.clockRate = p.clockInstructionRate = p.memoryClockRate = 1000000;
  p.memoryBusWidth = 256;
  p.l2CacheSize = 4 << 20;
  p.textureAlignment = p.texturePitchAlignment = p.surfaceAlignment = 256;
  p.pciBusID = 1 + index;
  p.ECCEnabled = target.isCdna();
  p.canMapHostMemory = p.unifiedAddressing = p.managedMemory = p.concurrentManagedAccess = 1;
  p.hostRegisterSupported = p.canUseHostPointerForRegisteredMem = p.hostNativeAtomicSupported = 1;
  p.cooperativeLaunch = p.memoryPoolsSupported = p.streamPrioritiesSupported = 1;
  p.concurrentKernels = p.deviceOverlap = p.asyncEngineCount = p.globalL1CacheSupported =
      p.localL1CacheSupported = 1;
  return p;
}

int attributeOf(hipDeviceAttribute_t attribute, int index) {
  const hipDeviceProp_t p = propertiesOf(index);
#define IS(name, value) \
  case hipDeviceAttribute##name: return value
  switch (attribute) {
    IS(MaxThreadsPerBlock, p.maxThreadsPerBlock);
    IS(MaxBlockDimX, p.maxThreadsDim[0]);
    IS(MaxBlockDimY, p.maxThreadsDim[1]);
    IS(MaxBlockDimZ, p.maxThreadsDim[2]);
    IS(MaxGridDimX, p.maxGridSize[0]);
    IS(MaxGridDimY, p.maxGridSize[1]);
    IS(MaxGridDimZ, p.maxGridSize[2]);
    IS(MaxSharedMemoryPerBlock, p.sharedMemPerBlock);
    IS(SharedMemPerBlockOptin, p.sharedMemPerBlockOptin);
    IS(MaxSharedMemoryPerMultiprocessor, p.maxSharedMemoryPerMultiProcessor);
    IS(TotalConstantMemory, p.totalConstMem);
    IS(WarpSize, p.warpSize);
    IS(MaxRegistersPerBlock, p.regsPerBlock);
    IS(MaxRegistersPerMultiprocessor, p.regsPerMultiprocessor);
    IS(ClockRate, p.clockRate);
    IS(WallClockRate, 100000);
    IS(MemoryClockRate, p.memoryClockRate);
    IS(MemoryBusWidth, p.memoryBusWidth);
    IS(MultiprocessorCount, p.multiProcessorCount);
    IS(MaxThreadsPerMultiProcessor, p.maxThreadsPerMultiProcessor);
    IS(L2CacheSize, p.l2CacheSize);
    IS(ComputeCapabilityMajor, p.major);
    IS(ComputeCapabilityMinor, p.minor);
    IS(ComputeMode, p.computeMode);
    IS(PciBusId, p.pciBusID);
    IS(PciDeviceId, p.pciDeviceID);
    IS(Integrated, p.integrated);
    IS(ConcurrentKernels, p.concurrentKernels);
    IS(CanMapHostMemory, p.canMapHostMemory);
    IS(UnifiedAddressing, p.unifiedAddressing);
    IS(ManagedMemory, p.managedMemory);
    IS(ConcurrentManagedAccess, p.concurrentManagedAccess);
    IS(PageableMemoryAccess, p.pageableMemoryAccess);
    IS(HostNativeAtomicSupported, p.hostNativeAtomicSupported);
    IS(CooperativeLaunch, p.cooperativeLaunch);
    IS(MemoryPoolsSupported, p.memoryPoolsSupported);
    IS(VirtualMemoryManagementSupported, 1);
    default: throw hipErrorInvalidValue;
  }
#undef IS
}

}  // namespace

hipError_t hipInit(unsigned flags) {
  return api([&] { require(flags == 0); });
}
hipError_t hipRuntimeGetVersion(int *version) {
  return query(version, [] { return HIP_6_3_3; });
}
hipError_t hipDriverGetVersion(int *version) { return hipRuntimeGetVersion(version); }

hipError_t hipGetDeviceCount(int *count) {
  if (count) *count = 0;
  return query(count, [] { return runtime().devices.size(); });
}

hipError_t hipSetDevice(int index) {
  return api([&] { deviceAt(index), currentDevice = index; });
}
hipError_t hipGetDevice(int *index) {
  return query(index, [] { return currentDevice; });
}
hipError_t hipDeviceGet(hipDevice_t *device, int index) {
  return query(device, [&] { return deviceAt(index), index; });
}
hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_t *p, int index) {
  return query(p, [&] { return propertiesOf(index); });
}
hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int index) {
  return query(value, [&] { return attributeOf(attribute, index); });
}
hipError_t hipDeviceGetName(char *name, int size, hipDevice_t index) {
  return api(
      [&] { require(name && size > 0), snprintf(name, size, "%s", propertiesOf(index).name); });
}
hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t index) {
  return query(bytes, [&] { return propertiesOf(index).totalGlobalMem; });
}
hipError_t hipSetDeviceFlags(unsigned flags) {
  return api([&] { require(flags < 0x20), deviceAt(currentDevice).flags = flags; });
}
hipError_t hipGetDeviceFlags(unsigned *flags) {
  return query(flags, [] { return deviceAt(currentDevice).flags; });
}

hipError_t hipDeviceSynchronize() {
  return api([] {
    for (auto &[handle, stream] : runtime().streams.objects)
      if (stream->device == currentDevice) forbidCapture(*stream);
    synchronise(currentDevice);
  });
}

hipError_t hipDeviceReset() {
  return api([] {
    Runtime &r = runtime();
    Device &device = deviceAt(currentDevice);
    const Target *target = device.target;
    device = {};
    device.target = target;
    std::erase_if(r.streams.objects,
                  [](auto &entry) { return entry.second->device == currentDevice; });
    for (const auto &[base, region] : std::map(r.memory.all()))
      if (region.device == currentDevice && region.kind <= Region::Managed) r.memory.release(base);
  });
}

hipError_t hipDeviceGetLimit(size_t *value, hipLimit_t limit) {
  return query(value, [&] {
    require(limit == hipLimitStackSize || limit == hipLimitMallocHeapSize,
            hipErrorUnsupportedLimit);
    const Device &device = deviceAt(currentDevice);
    return limit == hipLimitStackSize ? device.stackBytes : device.heapBytes;
  });
}

hipError_t hipDeviceSetLimit(hipLimit_t limit, size_t value) {
  return api([&] {
    require(limit == hipLimitStackSize || limit == hipLimitMallocHeapSize,
            hipErrorUnsupportedLimit);
    require(value <= (limit == hipLimitStackSize ? MAX_SCRATCH_BYTES : DEVICE_BYTES));
    Device &device = deviceAt(currentDevice);
    if (limit == hipLimitStackSize) device.stackBytes = value;
    else device.heapBytes = value;
  });
}

hipError_t hipDeviceCanAccessPeer(int *can, int index, int peer) {
  return query(can, [&] { return &deviceAt(index) != &deviceAt(peer); });
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return api([&] {
    Device &device = deviceAt(currentDevice);
    require(flags == 0);
    require(&device != &deviceAt(peer), hipErrorInvalidDevice);
    require(!(device.peers >> peer & 1), hipErrorPeerAccessAlreadyEnabled);
    device.peers |= 1ull << peer;
  });
}

hipError_t hipDeviceDisablePeerAccess(int peer) {
  return api([&] {
    deviceAt(peer);
    require(deviceAt(currentDevice).peers >> peer & 1, hipErrorPeerAccessNotEnabled);
    deviceAt(currentDevice).peers &= ~(1ull << peer);
  });
}
