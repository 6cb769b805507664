#include "machine/dispatch.h"

#include <algorithm>

#include "machine/races.h"

namespace sim {
namespace {

// Scratch has an address of its own, which only a buffer descriptor or FLAT_SCRATCH can use.
constexpr u64 SCRATCH_BASE = 0xf00000000000;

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

Dispatch::Dispatch(const Packet &given, Memory &memory, DeviceState &device)
    : packet(given),
      kernel(*packet.kernel),
      launch{kernel.module->target,         memory,       Random(setting("PTXC_SIM_SEED", 0)),
             1ull << kernel.module->device, device.peers, device.time} {
  launch.scratchBytes = roundUp(packet.scratchBytes, 4);
  for (unsigned axis = 0; axis < 3; axis++)
    grid[axis] = roundUp(packet.threads[axis], packet.block[axis]) / packet.block[axis];
}

void Dispatch::start(Workgroup &group, u64 number, u32 slot) {
  const Descriptor &d = kernel.descriptor;
  const unsigned lanes = kernel.lanes;
  const Extent id = {u32(number % grid[0]), u32(number / grid[0] % grid[1]),
                     u32(number / grid[0] / grid[1])};
  Extent block = packet.block;
  for (unsigned axis = 0; axis < 3; axis++)
    block[axis] = std::min(block[axis], packet.threads[axis] - id[axis] * block[axis]);
  const u32 threads = volume(block), count = (threads + lanes - 1) / lanes;
  const u64 rows = kernel.agprs ? AGPR + kernel.agprs : kernel.vgprs,
            scratch = u64(lanes) * launch.scratchBytes;
  group.living = count, group.arrived = group.phase = 0;
  // A GPU reads zero past the allocation, and rocFFT's idle lanes rely on that being harmless.
  static const bool forgives = setting("PTXC_SIM_STRAY_LDS", 0);
  const u32 lds = roundUp(packet.ldsBytes, 4);
  const bool strays =
      forgives && lds &&
      kernel.module->lineAt(kernel.descriptorAddress + d.entryOffset, kernel.name).empty();
  group.lds.resize(strays ? 2 * launch.target.ldsBytes : lds);
  group.scratch.resize(std::max(group.scratch.size(), count * scratch));
  group.registers.resize(std::max(group.registers.size(), count * rows * lanes + 16));
  group.waves.assign(count, {});
  RaceWatch::attach(group, kernel, id);
  launch.random.fill(group.lds.data(), lds);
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
    setThreadIds(wave, block);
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
  if (field(d.properties, 1, 1)) push(packet.address);
  if (field(d.properties, 2, 1)) push(packet.queue);
  if (field(d.properties, 3, 1)) push(packet.arguments);
  if (field(d.properties, 4, 1)) push(packet.number);
  if (field(d.properties, 5, 1)) push(SCRATCH_BASE);
  if (field(d.properties, 6, 1)) *next++ = launch.scratchBytes;
  for (u32 i = 0; i < std::min(field(d.preload, 0, 7), 16u); i++)
    *next++ =
        load<u32>(launch.global(packet.arguments + 4 * (field(d.preload, 7, 9) + i), 4, false));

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

void Dispatch::setThreadIds(Wave &wave, const Extent &block) const {
  const unsigned axes = std::min(field(kernel.descriptor.resources2, 11, 2) + 1, 3u);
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
