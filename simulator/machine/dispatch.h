// One launch: what the runtime and the hardware set up before a wave's first instruction.
#pragma once

#include <array>

#include "machine/hostcall.h"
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
  u32 stackBytes = 1024;
  u64 peers = 0, time = 0;
  std::unique_ptr<Hostcalls> hostcalls;
  std::unique_ptr<RuntimeBuffer> heap;
  std::deque<Workgroup> groups;  // kept between launches, to spare the host page faults
};

struct Request {
  std::shared_ptr<const Kernel> kernel = {};  // keeps its module loaded
  Extent grid = {}, block = {};
  u32 dynamicLds = 0;
  bool cooperative = false;
  std::vector<u8> arguments = {};  // the explicit ones, laid out
};

// How many such workgroups fit on one compute unit.
u32 occupancy(const Kernel &, u32 threads, u64 dynamicLds);

class Dispatch {
 public:
  Dispatch(const Request &, Memory &, DeviceState &);
  // Makes `group` the workgroup of this number, about to start.
  void start(Workgroup &group, u64 number, u32 slot);

  const Request &request;
  const Kernel &kernel;
  DeviceState &device;
  Launch launch;

 private:
  u64 hiddenValue(const std::string &kind);
  void fillPacketAndQueue();
  void setScalarRegisters(Wave &, const Extent &id);
  void setThreadIds(Wave &) const;

  RuntimeBuffer kernarg, packet, queue, gridSync;
};

// Runs every workgroup to its end, adding to `counts`. A fault names kernel, address and
// instruction.
void run(Dispatch &, u64 (&counts)[UNITS]);

}  // namespace sim
