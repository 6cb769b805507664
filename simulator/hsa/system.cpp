// Start-up, and what the system, its agents and their pools say of themselves.
#include <unistd.h>

#include <ctime>

#include "hsa/runtime.h"

// Queues run while the process exits, so nothing here is destroyed then, LLVM's tables included.
extern "C" int __cxa_atexit(void (*)(void *), void *, void *) noexcept { return 0; }

namespace sim {
namespace {

constexpr u32 KERNARG = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT,
              FINE = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED,
              COARSE = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED,
              EXTENDED = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED;
constexpr u64 SECOND = 1'000'000'000;

std::string lastFault;

bool readFeatures(Features &features) {
  const char *given = getenv("PTXC_SIM_WITHOUT");
  const std::string names = given ? given : "";
  for (size_t start = 0; start < names.size();) {
    const std::string name = names.substr(start, names.find(',', start) - start);
    start += name.size() + 1;
    if (name == "pcie-atomics") features.pcieAtomics = false;
    else if (name == "hmm") features.hmm = false;
    else if (name == "large-bar") features.largeBar = false;
    else if (name == "peers") features.peers = false;
    else
      return report("PTXC_SIM_WITHOUT names \"" + name +
                    "\"; it takes any of: pcie-atomics hmm large-bar peers"),
             false;
  }
  return true;
}

// A name, in a field of a fixed size.
void storeText(void *to, const std::string &text, size_t size) {
  memset(to, 0, size);
  text.copy(static_cast<char *>(to), size - 1);
}

std::string isaName(const Target &target) {
  return std::string("amdgcn-amd-amdhsa--") + target.name +
         (target.isCdna() ? ":sramecc+:xnack-" : "");
}

void describeSystem(u32 attribute, void *to) {
  switch (attribute) {
    case HSA_SYSTEM_INFO_VERSION_MAJOR:
    case HSA_SYSTEM_INFO_VERSION_MINOR: return store<u16>(to, 1);
    case HSA_SYSTEM_INFO_TIMESTAMP: return store(to, now());
    case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY: return store(to, SECOND);
    case HSA_SYSTEM_INFO_SIGNAL_MAX_WAIT: return store(to, UINT64_MAX);
    case HSA_SYSTEM_INFO_ENDIANNESS: return store(to, HSA_ENDIANNESS_LITTLE);
    case HSA_SYSTEM_INFO_MACHINE_MODEL: return store(to, HSA_MACHINE_MODEL_LARGE);
    case HSA_SYSTEM_INFO_EXTENSIONS: return storeText(to, "", 128);
    case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED: return store(to, runtime().features.hmm);
    case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT:
    case HSA_AMD_SYSTEM_INFO_MWAITX_ENABLED:
    case HSA_AMD_SYSTEM_INFO_XNACK_ENABLED: return store(to, false);
    case HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED:
    case HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED: return store(to, true);
    case HSA_AMD_SYSTEM_INFO_EXT_VERSION_MAJOR:
      return store<u16>(to, HSA_AMD_INTERFACE_VERSION_MAJOR);
    case HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR:
      return store<u16>(to, HSA_AMD_INTERFACE_VERSION_MINOR);
    default: require(false);
  }
}

void describeGpu(Agent &agent, u32 attribute, void *to) {
  const Target &target = *agent.target;
  // The machine's unit is RDNA's workgroup processor, which ROCr counts as two compute units.
  const u32 halves = target.isCdna() ? 1 : 2;
  switch (attribute) {
    case HSA_AGENT_INFO_WAVEFRONT_SIZE: return store<u32>(to, target.waveSize());
    case HSA_AGENT_INFO_WORKGROUP_MAX_DIM: return store(to, std::array<u16, 3>{1024, 1024, 1024});
    case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE: return store<u32>(to, 1024);
    case HSA_AGENT_INFO_GRID_MAX_DIM: return store(to, Extent{INT32_MAX, UINT16_MAX, UINT16_MAX});
    case HSA_AGENT_INFO_GRID_MAX_SIZE: return store(to, UINT32_MAX);
    case HSA_AGENT_INFO_QUEUES_MAX: return store<u32>(to, 128);
    case HSA_AGENT_INFO_QUEUE_MIN_SIZE: return store<u32>(to, 64);
    case HSA_AGENT_INFO_QUEUE_MAX_SIZE: return store<u32>(to, 131072);
    case HSA_AGENT_INFO_QUEUE_TYPE: return store<u32>(to, HSA_QUEUE_TYPE_MULTI);
    case HSA_AGENT_INFO_CACHE_SIZE: return store(to, std::array<u32, 4>{32 << 10, 4 << 20});
    case HSA_AGENT_INFO_ISA: return store(to, &target);
    case HSA_AMD_AGENT_INFO_CHIP_ID: return store<u32>(to, target.elfMachine);
    case HSA_AMD_AGENT_INFO_CACHELINE_SIZE: return store<u32>(to, 128);
    case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
    case HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT:
      return store(to, COMPUTE_UNITS * halves);
    case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU:
      return store(to, THREADS_PER_UNIT / target.waveSize() / halves);
    case HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU: return store(to, 4 / halves);
    case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY:
    case HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY: return store<u32>(to, 1000);  // MHz
    case HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY: return store(to, SECOND / 10);
    case HSA_AMD_AGENT_INFO_MEMORY_WIDTH: return store<u32>(to, 256);
    case HSA_AMD_AGENT_INFO_BDFID: return store<u32>(to, (agent.device + 1) << 8);
    case HSA_AMD_AGENT_INFO_DRIVER_UID: return store<u32>(to, agent.device + 1);
    case HSA_AMD_AGENT_INFO_NUM_SDMA_ENG: return store<u32>(to, 2);
    case HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES:
    case HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE:
    case HSA_AMD_AGENT_INFO_NUM_XCC: return store<u32>(to, 1);
    case HSA_AMD_AGENT_INFO_DOMAIN:
    case HSA_AMD_AGENT_INFO_ASIC_REVISION:
    case HSA_AMD_AGENT_INFO_NUM_SDMA_XGMI_ENG: return store<u32>(to, 0);
    case HSA_AMD_AGENT_INFO_HDP_FLUSH:
      return store(to, hsa_amd_hdp_flush_t{agent.flushRegisters, agent.flushRegisters + 1});
    case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES: return store(to, true);
    case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS: return store(to, false);
    case HSA_AMD_AGENT_INFO_MEMORY_AVAIL: return store(to, DEVICE_BYTES - agent.usedBytes);
    case HSA_AMD_AGENT_INFO_NEAREST_CPU: return store(to, runtime().cpu().handle());
    case AGENT_INFO_SCRATCH_LIMIT_MAX: return store(to, DEVICE_BYTES);
    case AGENT_INFO_SCRATCH_LIMIT_CURRENT: return store(to, agent.scratchLimit);
    case HSA_AMD_AGENT_INFO_UUID: {
      char text[21];
      snprintf(text, sizeof text, "GPU-%014x%02x", target.elfMachine, u8(agent.device));
      return storeText(to, text, sizeof text);
    }
    default: require(false);
  }
}

void describeAgent(Agent &agent, u32 attribute, void *to) {
  const bool gpu = agent.target;
  const std::string name = gpu ? agent.target->name : "CPU";
  switch (attribute) {
    case HSA_AGENT_INFO_NAME: return storeText(to, name, 64);
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME: return storeText(to, "Simulated " + name, 64);
    case HSA_AGENT_INFO_VENDOR_NAME: return storeText(to, gpu ? "AMD" : "CPU", 64);
    case HSA_AGENT_INFO_DEVICE: return store(to, gpu ? HSA_DEVICE_TYPE_GPU : HSA_DEVICE_TYPE_CPU);
    case HSA_AGENT_INFO_FEATURE: return store<u32>(to, gpu ? HSA_AGENT_FEATURE_KERNEL_DISPATCH : 0);
    case HSA_AGENT_INFO_PROFILE: return store(to, gpu ? HSA_PROFILE_BASE : HSA_PROFILE_FULL);
    case HSA_AGENT_INFO_MACHINE_MODEL: return store(to, HSA_MACHINE_MODEL_LARGE);
    case HSA_AGENT_INFO_NODE:
    case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID: return store<u32>(to, gpu ? agent.device + 1 : 0);
    case HSA_AGENT_INFO_VERSION_MAJOR:
    case HSA_AGENT_INFO_VERSION_MINOR: return store<u16>(to, 1);
    case HSA_AGENT_INFO_EXTENSIONS: return storeText(to, "", 128);
    case HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES:
    case HSA_AMD_AGENT_INFO_AQL_EXTENSIONS: return store<u64>(to, 0);
    default: require(gpu), describeGpu(agent, attribute, to);
  }
}

void describePool(const Pool &pool, u32 attribute, void *to) {
  const bool global = pool.segment == HSA_AMD_SEGMENT_GLOBAL, gpu = pool.agent->target;
  switch (attribute) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT: return store(to, pool.segment);
    case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS: return store(to, pool.flags);
    case HSA_AMD_MEMORY_POOL_INFO_SIZE: return store(to, pool.size);
    case HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE: return store(to, global * pool.size);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED: return store(to, global);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT: return store<u64>(to, global * 4096);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_REC_GRANULE:
      return store<u64>(to, global * (gpu ? 2 << 20 : 4096));
    case HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL: return store(to, !gpu);
    case HSA_AMD_MEMORY_POOL_INFO_LOCATION:
      return store(to, gpu ? HSA_AMD_MEMORY_POOL_LOCATION_GPU : HSA_AMD_MEMORY_POOL_LOCATION_CPU);
    default: require(false);
  }
}

void describeLink(const Agent &agent, const Pool &pool, u32 attribute, void *to) {
  const Features &features = runtime().features;
  const bool own = pool.agent == &agent, betweenGpus = agent.target && pool.agent->target;
  const bool reachable =
      pool.segment == HSA_AMD_SEGMENT_GLOBAL &&
      (!pool.agent->target || (features.largeBar && (!betweenGpus || features.peers)));
  switch (attribute) {
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS:
      return store(to, own         ? HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT
                       : reachable ? HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT
                                   : HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS: return store<u32>(to, !own && reachable);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO: {
      hsa_amd_memory_pool_link_info_t link = {};
      link.atomic_support_32bit = link.atomic_support_64bit = features.pcieAtomics;
      link.link_type = HSA_AMD_LINK_INFO_TYPE_PCIE;
      link.numa_distance = betweenGpus ? 40 : 20;
      if (!own && reachable) store(to, link);
      return;
    }
    default: require(false);
  }
}

}  // namespace

Runtime::Runtime() {
  Agent &host = agents.emplace_back();
  for (const u32 flags : {FINE, FINE | EXTENDED, FINE | KERNARG, COARSE})
    host.pools.push_back(
        {&host, HSA_AMD_SEGMENT_GLOBAL, flags, u64(sysconf(_SC_PHYS_PAGES)) * 4096});
  if (!readFeatures(features)) return;
  for (const Target *target : chosenTargets()) {
    Agent &agent = agents.emplace_back();
    agent.target = target, agent.device = agents.size() - 2;
    agent.peers = EVERY_DEVICE;  // access is granted for each allocation
    for (const u32 flags : {COARSE, FINE | EXTENDED, FINE})
      agent.pools.push_back({&agent, HSA_AMD_SEGMENT_GLOBAL, flags, DEVICE_BYTES});
    agent.pools.push_back({&agent, HSA_AMD_SEGMENT_GROUP, 0, target->ldsBytes});
  }
}

Runtime &runtime() {
  static Runtime instance;
  return instance;
}

Agent &agentOf(hsa_agent_t handle) {
  for (Agent &agent : runtime().agents)
    if (agent.handle().handle == handle.handle) return agent;
  throw HSA_STATUS_ERROR_INVALID_AGENT;
}

Agent &gpuOf(hsa_agent_t handle) {
  Agent &agent = agentOf(handle);
  require(agent.target, HSA_STATUS_ERROR_INVALID_AGENT);
  return agent;
}

Pool &poolOf(hsa_amd_memory_pool_t handle) {
  for (Agent &agent : runtime().agents)
    for (Pool &pool : agent.pools)
      if (u64(&pool) == handle.handle) return pool;
  throw hsa_status_t(HSA_STATUS_ERROR_INVALID_MEMORY_POOL);
}

u64 devicesAmong(const hsa_agent_t *agents, u32 count) {
  require(agents || !count);
  u64 devices = 0;
  for (u32 i = 0; i < count; i++) devices |= agentOf(agents[i]).bit();
  return devices;
}

u64 now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * SECOND + time.tv_nsec;
}

void report(const std::string &message) {
  lastFault = message;
  fprintf(stderr, "simulator: %s\n", message.c_str());
}

}  // namespace sim

using namespace sim;

extern "C" const char *ptxcSimLastFault() { return lastFault.c_str(); }

// Out of resources is ROCr's answer on a machine without a GPU.
hsa_status_t hsa_init() {
  return guarded([] { require(runtime().agents.size() > 1, HSA_STATUS_ERROR_OUT_OF_RESOURCES); });
}

hsa_status_t hsa_shut_down() { return HSA_STATUS_SUCCESS; }

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void *value) {
  return guarded([&] { require(value), describeSystem(attribute, value); });
}

hsa_status_t hsa_system_extension_supported(uint16_t, uint16_t, uint16_t, bool *result) {
  return guarded([&] { require(result), *result = false; });
}

hsa_status_t hsa_agent_extension_supported(uint16_t, hsa_agent_t, uint16_t, uint16_t,
                                           bool *result) {
  return guarded([&] { require(result), *result = false; });
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void *), void *data) {
  return guarded([&] {
    require(visit);
    for (const Agent &agent : runtime().agents) proceed(visit(agent.handle(), data));
  });
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void *value) {
  return api([&] { require(value), describeAgent(agentOf(agent), attribute, value); });
}

// HIP 6.3 refuses an agent that lists more than one, so the generic ISA is left out.
hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent, hsa_status_t (*visit)(hsa_isa_t, void *),
                                    void *data) {
  return guarded([&] {
    require(visit);
    if (const Target *target = agentOf(agent).target) proceed(visit({u64(target)}, data));
  });
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t attribute, void *value) {
  return guarded([&] {
    require(isa.handle - u64(TARGETS) < sizeof TARGETS, HSA_STATUS_ERROR_INVALID_ISA);
    const std::string name = isaName(*reinterpret_cast<const Target *>(isa.handle));
    require(value && (attribute == HSA_ISA_INFO_NAME || attribute == HSA_ISA_INFO_NAME_LENGTH));
    if (attribute == HSA_ISA_INFO_NAME) storeText(value, name, name.size() + 1);
    else store<u32>(value, name.size() + 1);
  });
}

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*visit)(hsa_amd_memory_pool_t, void *), void *data) {
  return guarded([&] {
    require(visit);
    for (const Pool &pool : agentOf(agent).pools) proceed(visit({u64(&pool)}, data));
  });
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t pool,
                                          hsa_amd_memory_pool_info_t attribute, void *value) {
  return guarded([&] { require(value), describePool(poolOf(pool), attribute, value); });
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent, hsa_amd_memory_pool_t pool,
                                                hsa_amd_agent_memory_pool_info_t attribute,
                                                void *value) {
  return guarded(
      [&] { require(value), describeLink(agentOf(agent), poolOf(pool), attribute, value); });
}

hsa_status_t hsa_amd_agent_set_async_scratch_limit(hsa_agent_t agent, size_t bytes) {
  return api([&] { require(bytes <= DEVICE_BYTES), gpuOf(agent).scratchLimit = bytes; });
}

// Caches are not modelled.
hsa_status_t hsa_amd_coherency_set_type(hsa_agent_t agent, hsa_amd_coherency_type_t) {
  return guarded([&] { gpuOf(agent); });
}

hsa_status_t hsa_status_string(hsa_status_t status, const char **text) {
#define NAME(code) \
  case code: return *text = #code, HSA_STATUS_SUCCESS
  if (!text) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  switch (u32(status)) {
    NAME(HSA_STATUS_SUCCESS);
    NAME(HSA_STATUS_INFO_BREAK);
    NAME(HSA_STATUS_ERROR);
    NAME(HSA_STATUS_ERROR_EXCEPTION);
    NAME(HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
    NAME(HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION);
    NAME(HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
    NAME(HSA_STATUS_ERROR_INVALID_AGENT);
    NAME(HSA_STATUS_ERROR_INVALID_ALLOCATION);
    NAME(HSA_STATUS_ERROR_INVALID_ARGUMENT);
    NAME(HSA_STATUS_ERROR_INVALID_CODE_OBJECT);
    NAME(HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER);
    NAME(HSA_STATUS_ERROR_INVALID_EXECUTABLE);
    NAME(HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL);
    NAME(HSA_STATUS_ERROR_INVALID_ISA);
    NAME(HSA_STATUS_ERROR_INVALID_MEMORY_POOL);
    NAME(HSA_STATUS_ERROR_INVALID_PACKET_FORMAT);
    NAME(HSA_STATUS_ERROR_INVALID_QUEUE);
    NAME(HSA_STATUS_ERROR_INVALID_SIGNAL);
    NAME(HSA_STATUS_ERROR_INVALID_SYMBOL_NAME);
    NAME(HSA_STATUS_ERROR_MEMORY_FAULT);
    NAME(STATUS_ERROR_NOT_SUPPORTED);
    NAME(HSA_STATUS_ERROR_OUT_OF_REGISTERS);
    NAME(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    NAME(HSA_STATUS_ERROR_RESOURCE_FREE);
    NAME(HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED);
    default: return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
#undef NAME
}
