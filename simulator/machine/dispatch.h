// One launch: what the hardware sets up before a wave's first instruction.
#pragma once

#include <array>

#include "machine/module.h"

namespace sim {

using Extent = std::array<u32, 3>;
inline u64 volume(const Extent &e) { return u64(e[0]) * e[1] * e[2]; }

struct Workgroup : Group {
  std::vector<Wave> waves;
  std::vector<u32> registers;
  std::vector<u8> scratch;
};

// What a launch needs of its device.
struct DeviceState {
  u64 peers = 0, time = 0;
};

// What a queue's packet says of a launch, and where that packet lies.
struct Packet {
  std::shared_ptr<const Kernel> kernel = {};  // keeps its module loaded
  Extent threads = {}, block = {};            // the last workgroup along an axis may be short
  u32 ldsBytes = 0, scratchBytes = 0;
  bool cooperative = false;  // the runtime has found that all workgroups can be resident
  u64 arguments = 0, address = 0, queue = 0, number = 0;
};

// How many such workgroups fit on one compute unit.
u32 occupancy(const Kernel &, u32 threads, u64 dynamicLds);

class Dispatch {
 public:
  Dispatch(const Packet &, Memory &, DeviceState &);
  // Makes `group` the workgroup of this number, about to start.
  void start(Workgroup &group, u64 number, u32 slot);

  const Packet packet;
  const Kernel &kernel;
  Extent grid;  // in workgroups
  Launch launch;

 private:
  void setScalarRegisters(Wave &, const Extent &id);
  void setThreadIds(Wave &, const Extent &block) const;
};

}  // namespace sim
