// Executables: code objects loaded for agents, and their symbols.
#include "hsa/runtime.h"

using namespace sim;

namespace {

struct Symbol {
  std::string name;
  const Agent *agent;
  u64 address, size;
  const Kernel *kernel;
  bool writable;
};

struct Executable {
  ~Executable() {
    for (const Symbol &symbol : symbols) runtime().kernels.erase(symbol.address);
  }

  bool frozen = false;
  std::map<const Agent *, Module::Externals> externals;
  std::vector<std::shared_ptr<Module>> modules;
  std::deque<Symbol> symbols;
  std::unordered_multimap<std::string_view, const Symbol *> byName;
};

std::unordered_map<u64, std::unique_ptr<std::span<const u8>>> readers;
std::unordered_map<u64, std::unique_ptr<Executable>> executables;

Executable &executableOf(hsa_executable_t handle) {
  const auto found = executables.find(handle.handle);
  require(found != executables.end(), HSA_STATUS_ERROR_INVALID_EXECUTABLE);
  return *found->second;
}

Executable &unfrozen(hsa_executable_t handle) {
  Executable &executable = executableOf(handle);
  require(!executable.frozen, HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
  return executable;
}

void addModule(Executable &executable, const Agent &agent, std::span<const u8> image) {
  Runtime &r = runtime();
  const auto module = std::make_shared<Module>(*agent.target, r.memory, agent.device, image,
                                               executable.externals[&agent]);
  executable.modules.push_back(module);
  for (const auto &[name, kernel] : module->kernels)
    r.kernels[kernel.descriptorAddress] = {module, &kernel};
  for (const auto &[name, symbol] : module->symbols) {
    if (symbol.isFunction) continue;
    const auto kernel = name.ends_with(".kd") ? r.kernels.find(symbol.address) : r.kernels.end();
    const Region *region = r.memory.find(symbol.address);
    const Symbol &added = executable.symbols.emplace_back(
        name, &agent, symbol.address, symbol.size,
        kernel == r.kernels.end() ? nullptr : kernel->second.get(), region && region->writers);
    executable.byName.emplace(added.name, &added);
  }
  // ROCr protects no segment, and HIP fills constants with its copy kernel.
  for (const Region &segment : module->segments)
    r.memory.find(segment.base)->writers = EVERY_DEVICE;
}

void describeSymbol(const Symbol &symbol, u32 attribute, void *to) {
  const Kernel *kernel = symbol.kernel;
  switch (attribute) {
    case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
      return store(to, kernel ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
    case HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH: return store<u32>(to, symbol.name.size());
    case HSA_EXECUTABLE_SYMBOL_INFO_NAME:
      return void(memcpy(to, symbol.name.data(), symbol.name.size()));
    case HSA_EXECUTABLE_SYMBOL_INFO_AGENT: return store(to, symbol.agent->handle());
    case HSA_EXECUTABLE_SYMBOL_INFO_IS_DEFINITION: return store(to, true);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS: return store(to, symbol.address);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE: return store<u32>(to, symbol.size);
    // ROCr has this the wrong way round, and HIP adds up a kernel's constant memory from it.
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST: return store(to, symbol.writable);
  }
  require(kernel);
  switch (attribute) {
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE:
      return store(to, kernel->kernargSize);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT: return store<u32>(to, 16);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE:
      return store(to, kernel->descriptor.groupSegmentSize);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE:
      return store(to, kernel->descriptor.privateSegmentSize);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
      return store<bool>(to, field(kernel->descriptor.properties, 11, 1));
    default: require(false);
  }
}

hsa_status_t queryHostAddress(const void *onDevice, const void **onHost) {
  return api([&] {
    const Region *region = runtime().memory.find(u64(onDevice));
    require(onHost && region && region->kind == Region::Module);
    *onHost = onDevice;
  });
}

}  // namespace

// The rest of the loader's extension serves debuggers, and stays null.
hsa_status_t hsa_system_get_major_extension_table(uint16_t extension, uint16_t major, size_t size,
                                                  void *table) {
  return guarded([&] {
    require(table && size >= sizeof &queryHostAddress);
    require(extension == HSA_EXTENSION_AMD_LOADER && major == 1, HSA_STATUS_ERROR);
    memset(table, 0, size);
    store(table, &queryHostAddress);
  });
}

hsa_status_t hsa_code_object_reader_create_from_memory(const void *image, size_t size,
                                                       hsa_code_object_reader_t *reader) {
  return api([&] {
    require(image && size && reader);
    auto made = std::make_unique<std::span<const u8>>(static_cast<const u8 *>(image), size);
    reader->handle = u64(made.get());
    readers[reader->handle] = std::move(made);
  });
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t reader) {
  return api(
      [&] { require(readers.erase(reader.handle), HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER); });
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t, hsa_default_float_rounding_mode_t,
                                       const char *, hsa_executable_t *executable) {
  return api([&] {
    require(executable);
    auto made = std::make_unique<Executable>();
    executable->handle = u64(made.get());
    executables[executable->handle] = std::move(made);
  });
}

hsa_status_t hsa_executable_destroy(hsa_executable_t executable) {
  return api(
      [&] { require(executables.erase(executable.handle), HSA_STATUS_ERROR_INVALID_EXECUTABLE); });
}

hsa_status_t hsa_executable_agent_global_variable_define(hsa_executable_t executable,
                                                         hsa_agent_t agent, const char *name,
                                                         void *address) {
  return api([&] {
    require(name);
    require(unfrozen(executable).externals[&gpuOf(agent)].emplace(name, u64(address)).second,
            HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED);
  });
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t handle, hsa_agent_t agent,
                                                   hsa_code_object_reader_t reader, const char *,
                                                   hsa_loaded_code_object_t *loaded) {
  return api([&] {
    Executable &executable = unfrozen(handle);
    require(readers.contains(reader.handle), HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER);
    try {
      addModule(executable, gpuOf(agent), *readers[reader.handle]);
    } catch (const Fault &fault) {
      report("cannot load the code object: " + fault.what);
      throw fault.kind == Fault::WrongTarget ? HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS
                                             : HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
    }
    if (loaded) loaded->handle = u64(executable.modules.back().get());
  });
}

hsa_status_t hsa_executable_freeze(hsa_executable_t executable, const char *) {
  return api([&] { unfrozen(executable).frozen = true; });
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char *name,
                                               const hsa_agent_t *agent,
                                               hsa_executable_symbol_t *symbol) {
  return api([&] {
    require(name && symbol);
    for (auto [at, end] = executableOf(executable).byName.equal_range(name); at != end; ++at)
      if (agent && at->second->agent == &agentOf(*agent))
        return void(symbol->handle = u64(at->second));
    throw HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
  });
}

// The callback makes calls of its own, so it runs without the lock.
hsa_status_t hsa_executable_iterate_symbols(hsa_executable_t handle,
                                            hsa_status_t (*visit)(hsa_executable_t,
                                                                  hsa_executable_symbol_t, void *),
                                            void *data) {
  return guarded([&] {
    const Executable *executable;
    proceed(api([&] { require(visit), executable = &executableOf(handle); }));
    for (const Symbol &symbol : executable->symbols) proceed(visit(handle, {u64(&symbol)}, data));
  });
}

// HIP asks this of every symbol for every kernel, so a kernel's refusal must not cost a throw.
hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t handle,
                                            hsa_executable_symbol_info_t attribute, void *value) {
  const Symbol *symbol = reinterpret_cast<const Symbol *>(handle.handle);
  if (!symbol) return HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL;
  if (!value || (symbol->kernel && attribute == HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST))
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  return guarded([&] { describeSymbol(*symbol, attribute, value); });
}
