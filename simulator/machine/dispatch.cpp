#include "machine/dispatch.h"

#include <algorithm>

namespace sim {
namespace {

// Scratch has an address of its own, which only a buffer descriptor or FLAT_SCRATCH can use.
constexpr u64 SCRATCH_BASE = 0xf00000000000;
constexpr u64 HEAP_STATE_BYTES = 128 << 10;

// LLVM reads the arguments in whole aligned blocks.
u64 kernargBytes(const Kernel &kernel) { return roundUp(kernel.kernargSize + 1, 64); }

}  // namespace

u32 occupancy(const Kernel &kernel, u32 threads, u64 dynamicLds) {
  const Target &target = kernel.module->target;
  const u32 waves = (threads + kernel.lanes - 1) / kernel.lanes;
  const u32 file = (target.isCdna()           ? 512 * 64
                    : target.generation == 10 ? 1024 * 32
                                              : 1536 * 32) /
                   kernel.lanes;
  const u32 byRegisters = 4 * (file / (kernel.vgprs + kernel.agprs)) / waves;
  const u64 lds = kernel.descriptor.groupSegmentSize + dynamicLds;
  return std::min<u64>(
      {THREADS_PER_UNIT / kernel.lanes / waves, byRegisters, lds ? target.ldsBytes / lds : 32, 32});
}

Dispatch::Dispatch(const Request &request, Memory &memory, DeviceState &device)
    : request(request),
      kernel(*request.kernel),
      device(device),
      launch{kernel.module->target, memory, Random(setting("PTXC_SIM_SEED", 0)),
             device.peers | 1ull << kernel.module->device, device.time},
      kernarg(memory, kernargBytes(kernel)),
      packet(memory, 64),
      queue(memory, 256),
      gridSync(memory, 48) {
  const u32 fixed = kernel.descriptor.privateSegmentSize;
  launch.scratchBytes =
      roundUp(kernel.usesDynamicStack ? std::max(fixed, device.stackBytes) : fixed, 4);
  launch.random.fill(kernarg.data, kernargBytes(kernel));
  std::ranges::copy(request.arguments, kernarg.data);
  for (const Kernel::Argument &argument : kernel.arguments)
    if (argument.isHidden()) {
      const u64 value = hiddenValue(argument.kind.substr(strlen("hidden_")));
      memcpy(kernarg.data + argument.offset, &value, std::min(argument.size, 8u));
    }
  memory.find(kernarg.address())->writable = false;
  fillPacketAndQueue();
}

u64 Dispatch::hiddenValue(const std::string &kind) {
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
      device.hostcalls = std::make_unique<Hostcalls>(launch.memory, kernel.module->device);
    return device.hostcalls->address();
  }
  if (kind == "heap_v1") {
    // HIP's set-up kernel zeroes it. With no first slab given, malloc asks the host for each.
    if (!device.heap)
      device.heap = std::make_unique<RuntimeBuffer>(launch.memory, HEAP_STATE_BYTES);
    return device.heap->address();
  }
  return 0;  // remainders and global offsets, and what only OpenCL fills
}

void Dispatch::fillPacketAndQueue() {
  store<u16>(packet.data, 2);  // a kernel dispatch
  store<u16>(packet.data + 2, 3);
  for (unsigned axis = 0; axis < 3; axis++) {
    store<u16>(packet.data + 4 + 2 * axis, request.block[axis]);
    store<u32>(packet.data + 12 + 4 * axis, request.grid[axis] * request.block[axis]);
  }
  store<u32>(packet.data + 24, launch.scratchBytes);
  store<u32>(packet.data + 28, kernel.descriptor.groupSegmentSize + request.dynamicLds);
  store<u64>(packet.data + 32, kernel.descriptorAddress);
  store<u64>(packet.data + 40, kernarg.address());
  store<u32>(queue.data + 0x40, SHARED_APERTURE >> 32);
  store<u32>(queue.data + 0x44, PRIVATE_APERTURE >> 32);
  store<u32>(gridSync.data + 12, 1);  // grids, then their threads and this one's workgroups
  store<u64>(gridSync.data + 24, volume(request.grid) * volume(request.block));
  store<u32>(gridSync.data + 40, volume(request.grid));
}

void Dispatch::start(Workgroup &group, u64 number, u32 slot) {
  const Descriptor &d = kernel.descriptor;
  const unsigned lanes = kernel.lanes;
  const u32 threads = volume(request.block), count = (threads + lanes - 1) / lanes;
  const u64 rows = kernel.agprs ? AGPR + kernel.agprs : kernel.vgprs,
            scratch = u64(lanes) * launch.scratchBytes;
  const Extent &grid = request.grid;
  const Extent id = {u32(number % grid[0]), u32(number / grid[0] % grid[1]),
                     u32(number / grid[0] / grid[1])};
  group.living = count, group.arrived = group.phase = 0;
  group.lds.resize(roundUp(d.groupSegmentSize + request.dynamicLds, 4));
  group.scratch.resize(std::max(group.scratch.size(), count * scratch));
  group.registers.resize(std::max(group.registers.size(), count * rows * lanes + 16));
  group.waves.assign(count, {});
  launch.random.fill(group.lds.data(), group.lds.size());
  launch.random.fill(group.scratch.data(), count * scratch);
  for (u32 index = 0; index < count; index++) {
    Wave &wave = group.waves[index];
    wave.launch = &launch, wave.group = &group, wave.lanes = lanes, wave.index = index,
    wave.slot = 32 * slot + index;
    wave.vgprLimit = kernel.vgprs;
    wave.v = (u32 *)roundUp(u64(group.registers.data()), 64) + index * rows * lanes;
    wave.scratch = group.scratch.data() + index * scratch;
    wave.scratchAddress = SCRATCH_BASE + u32((slot * count + index) * scratch);
    // Hardware that preloads arguments skips the code that would load them.
    wave.pc = kernel.descriptorAddress + d.entryOffset + (field(d.preload, 0, 7) ? 256 : 0);
    wave.mode.bits = field(d.resources1, 12, 8) |
                     (launch.target.generation >= 12
                          ? 0x100
                          : field(d.resources1, 21, 1) << 8 | field(d.resources1, 23, 1) << 9);
    launch.random.fill(wave.v, 4 * kernel.vgprs * lanes);
    if (kernel.agprs) launch.random.fill(wave.row(AGPR), 4 * kernel.agprs * lanes);
    launch.random.fill(wave.s, sizeof wave.s);
    wave.scc = wave.s[0] & 1;
    store(wave.s + EXEC, lowBits(std::min(lanes, threads - index * lanes)));
    setScalarRegisters(wave, id);
    setThreadIds(wave);
  }
}

// "Initial Kernel Execution State" in LLVM's AMDGPU usage guide.
void Dispatch::setScalarRegisters(Wave &wave, const Extent &id) {
  const Descriptor &d = kernel.descriptor;
  u32 *next = wave.s;
  auto push = [&](u64 value) { store(next, value), next += 2; };
  if (field(d.properties, 0, 1)) {
    push(SCRATCH_BASE | 1ull << 63);  // swizzled
    push(0xffffffff | u64(1 << 23 | (wave.lanes == 64 ? 3 : 2) << 21)
                          << 32);  // with the lane as index
  }
  if (field(d.properties, 1, 1)) push(packet.address());
  if (field(d.properties, 2, 1)) push(queue.address());
  if (field(d.properties, 3, 1)) push(kernarg.address());
  if (field(d.properties, 4, 1)) push(0);  // the dispatch's number in its queue
  if (field(d.properties, 5, 1)) push(SCRATCH_BASE);
  if (field(d.properties, 6, 1)) *next++ = launch.scratchBytes;
  for (u32 i = 0; i < std::min(field(d.preload, 0, 7), 16u); i++)
    *next++ =
        load<u32>(launch.global(kernarg.address() + 4 * (field(d.preload, 7, 9) + i), 4, false));

  next = wave.s + field(d.resources2, 1, 5);
  if (launch.target.generation >= 12) {
    wave.s[TTMP + 9] = id[0];
    wave.s[TTMP + 8] = wave.index << 25 | 1 << 30;
    wave.s[TTMP + 7] = id[1] | id[2] << 16;
  } else {
    for (unsigned axis = 0; axis < 3; axis++)
      if (field(d.resources2, 7 + axis, 1)) *next++ = id[axis];
    if (field(d.resources2, 10, 1))
      *next++ = u32(wave.index == 0) << 31 | wave.index << 6 | wave.group->living;
  }
  if (field(d.resources2, 0, 1)) {
    if (launch.target.architectedScratch) store(wave.s + FLAT_SCRATCH, wave.scratchAddress);
    else *next++ = wave.scratchAddress - SCRATCH_BASE;
  }
}

void Dispatch::setThreadIds(Wave &wave) const {
  const unsigned axes = std::min(field(kernel.descriptor.resources2, 11, 2) + 1, 3u);
  const Extent &block = request.block;
  const u32 first = wave.index * wave.lanes;
  Extent id = {first % block[0], first / block[0] % block[1], first / block[0] / block[1]};
  forEachLane(wave.exec(), [&](unsigned lane) {
    if (launch.target.packedThreadIds)
      wave.row(0)[lane] = (id[0] | id[1] << 10 | id[2] << 20) & lowBits(10 * axes);
    else
      for (unsigned axis = 0; axis < axes; axis++) wave.row(axis)[lane] = id[axis];
    for (unsigned axis = 0; axis < 3 && ++id[axis] == block[axis]; axis++) id[axis] = 0;
  });
}

}  // namespace sim
