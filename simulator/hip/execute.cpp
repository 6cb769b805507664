// Running a launch to its end, with all that ROCm puts in memory for it.
#include <algorithm>
#include <cfenv>

#include "hip/runtime.h"
#include "machine/scheduler.h"

namespace sim {
namespace {

constexpr u64 HEAP_STATE_BYTES = 128 << 10;

// Kernels run in the default float environment, whatever the host program has set.
struct DefaultFloats {
  DefaultFloats() { fegetenv(&saved), fesetenv(FE_DFL_ENV); }
  ~DefaultFloats() { fesetenv(&saved); }
  fenv_t saved;
};

class Setup {
 public:
  Setup(const Request &, Device &);
  Packet describe() const;

 private:
  u64 hiddenValue(const std::string &kind);
  void fillPacketAndQueue();

  const Request &request;
  Device &device;
  const Kernel &kernel = *request.kernel;
  Memory &memory = runtime().memory;
  // LLVM reads the arguments in whole aligned blocks.
  const u64 kernargBytes = roundUp(kernel.kernargSize + 1, 64);
  const u32 scratchBytes = roundUp(std::max(kernel.descriptor.privateSegmentSize,
                                            kernel.usesDynamicStack ? device.stackBytes : 0),
                                   4);
  RuntimeBuffer kernarg{memory, kernargBytes}, packet{memory, 64}, queue{memory, 256},
      gridSync{memory, 48};
};

Setup::Setup(const Request &request, Device &device) : request(request), device(device) {
  Random(~setting("PTXC_SIM_SEED", 0)).fill(kernarg.data, kernargBytes);
  std::ranges::copy(request.arguments, kernarg.data);
  for (const Kernel::Argument &argument : kernel.arguments)
    if (argument.isHidden()) {
      const u64 value = hiddenValue(argument.kind.substr(strlen("hidden_")));
      memcpy(kernarg.data + argument.offset, &value, std::min(argument.size, 8u));
    }
  memory.find(kernarg.address())->writers = 0;
  fillPacketAndQueue();
}

Packet Setup::describe() const {
  return {.kernel = request.kernel,
          .threads = load<Extent>(packet.data + 12),
          .block = request.block,
          .ldsBytes = load<u32>(packet.data + 28),
          .scratchBytes = scratchBytes,
          .cooperative = request.cooperative,
          .arguments = kernarg.address(),
          .address = packet.address(),
          .queue = queue.address()};
}

u64 Setup::hiddenValue(const std::string &kind) {
  const unsigned axis = kind.empty() ? 0 : (kind.back() - 'x' + 255u) % 3;
  if (kind.starts_with("block_count_")) return request.grid[axis];
  if (kind.starts_with("group_size_")) return request.block[axis];
  if (kind == "grid_dims") return 3;
  if (kind == "dynamic_lds_size") return request.dynamicLds;
  if (kind == "private_base") return PRIVATE_APERTURE >> 32;
  if (kind == "shared_base") return SHARED_APERTURE >> 32;
  if (kind == "queue_ptr") return queue.address();
  if (kind == "multigrid_sync_arg") return request.cooperative ? gridSync.address() : 0;
  if (kind == "hostcall_buffer") {
    if (!device.hostcalls)
      device.hostcalls = std::make_unique<Hostcalls>(memory, kernel.module->device);
    return device.hostcalls->address();
  }
  if (kind == "heap_v1") {
    // HIP's set-up kernel zeroes it. With no first slab given, malloc asks the host for each.
    if (!device.heap) device.heap = std::make_unique<RuntimeBuffer>(memory, HEAP_STATE_BYTES);
    return device.heap->address();
  }
  return 0;  // remainders and global offsets, and what only OpenCL fills
}

void Setup::fillPacketAndQueue() {
  store<u16>(packet.data, 2);  // a kernel dispatch
  store<u16>(packet.data + 2, 3);
  for (unsigned axis = 0; axis < 3; axis++) {
    store<u16>(packet.data + 4 + 2 * axis, request.block[axis]);
    store<u32>(packet.data + 12 + 4 * axis, request.grid[axis] * request.block[axis]);
  }
  store<u32>(packet.data + 24, scratchBytes);
  store<u32>(packet.data + 28, kernel.descriptor.groupSegmentSize + request.dynamicLds);
  store<u64>(packet.data + 32, kernel.descriptorAddress);
  store<u64>(packet.data + 40, kernarg.address());
  store<u32>(queue.data + 0x40, SHARED_APERTURE >> 32);
  store<u32>(queue.data + 0x44, PRIVATE_APERTURE >> 32);
  store<u32>(gridSync.data + 12, 1);  // grids, then their threads and this one's workgroups
  store<u64>(gridSync.data + 24, volume(request.grid) * volume(request.block));
  store<u32>(gridSync.data + 40, volume(request.grid));
}

void runToEnd(Scheduler &scheduler, Device &device) {
  const DefaultFloats floats;
  for (Scheduler::Progress progress; (progress = scheduler.runRound()) != Scheduler::Ended;) {
    // A hostcall may free memory.
    if (device.hostcalls && device.hostcalls->serve()) scheduler.dispatch.launch.forgetRegions();
    else if (progress == Scheduler::Spinning) Scheduler::failAsDeadlocked();
  }
}

}  // namespace

// As on a GPU, a fault shows in the next call that waits. Until then, later launches do not run.
void execute(const Request &request) {
  Device &device = deviceAt(request.kernel->module->device);
  if (device.failure != hipSuccess) return;
  const Setup setup(request, device);
  Scheduler scheduler(setup.describe(), runtime().memory, device, device.groups);
  try {
    runToEnd(scheduler, device);
  } catch (const Fault &fault) {
    device.failure = report({fault.kind, scheduler.where() + ": " + fault.what});
    device.hostcalls.reset(), device.heap.reset();  // waves died holding their parts
  }
  scheduler.appendStatistics();
}

}  // namespace sim
