// The state of a launch, of a workgroup and of a wave: all that an instruction can see.
#pragma once

#include <vector>

#include "machine/memory.h"
#include "machine/target.h"
#include "machine/waits.h"

namespace sim {

// Places in the scalar register file, after the numbered registers.
enum : u16 {
  VCC = 106,
  TTMP = 108,
  M0 = 124,
  EXEC = 126,
  FLAT_SCRATCH = 128,
  SCALAR_FILE = 130,
};
inline constexpr u16 AGPR = 256;  // accumulation registers follow the vector registers

// Flat addresses of LDS and scratch: above any host address.
inline constexpr u64 SHARED_APERTURE = 1ull << 48;
inline constexpr u64 PRIVATE_APERTURE = 2ull << 48;

struct Launch {
  const Target &target;
  Memory &memory;
  Random random;
  u64 self, peers;       // the bit of the launch's own device, and those of its enabled peers
  u64 &time;             // the instructions that the device has run
  u32 scratchBytes = 0;  // for one lane
  // Counts whatever could end a spin loop: stores and clock reads.
  u64 changes = 0;
  bool sawHostMemory = false;  // set when a region that the host may write becomes a recent one
  bool interrupted = false;    // a wave has sent the host an interrupt
  u32 gridBarrierArrived = 0, gridBarrierPhase = 0;
  u64 roundTrips = 0, ldsRoundTrips = 0, bankConflicts = 0;
  bool countsConflicts = false;  // which takes time
  Region recent[4] = {};         // the regions last touched
  unsigned nextRecent = 0;

  // The host address of these bytes, or a fault.
  u8 *global(u64 address, u64 size, bool write) {
    for (const Region &region : recent)
      if (region.holds(address, size) && (!write || region.writers)) return (u8 *)address;
    return lookUp(address, size, write);
  }
  u8 *lookUp(u64 address, u64 size, bool write);
  // Needed whenever the map of memory may have changed.
  void forgetRegions() {
    for (Region &region : recent) region.size = 0;
  }
};

class RaceWatch;

struct Group {
  std::vector<u8> lds;
  u32 living = 0;                    // waves that have not ended
  u32 arrived = 0;                   // of those, how many have signalled the barrier
  u32 phase = 0;                     // how often the barrier has opened
  std::shared_ptr<RaceWatch> races;  // null unless they are checked

  void openBarrierIfFull() {
    if (arrived && arrived >= living) arrived = 0, phase++;
  }
};

// The MODE register.
struct Mode {
  u32 bits = 0;
  // A wide mode is that of f64 and f16.
  unsigned rounding(bool wide) const { return field(bits, wide ? 2 : 0, 2); }
  bool flushesInputs(bool wide) const { return !field(bits, wide ? 6 : 4, 1); }
  bool flushesResults(bool wide) const { return !field(bits, wide ? 7 : 5, 1); }
  bool clampsNanToZero() const { return field(bits, 8, 1); }
  bool ieee() const { return field(bits, 9, 1); }
};

struct Wave {
  enum State { Running, Yielding, AtBarrier, AtGridBarrier, Ended };

  Launch *launch;
  Group *group;
  u64 pc, lastAddress;
  u32 s[SCALAR_FILE];
  u32 *v;  // one row of `lanes` values for each register
  unsigned lanes;
  bool scc;
  Mode mode;
  u32 indexing;  // which operands M0 offsets, after s_set_gpr_idx_on
  State state;
  bool signalled;
  u32 awaitedPhase;
  u32 index;           // in its workgroup
  u32 slot;            // a number that no other resident wave has
  u8 *scratch;         // lane after lane
  u64 scratchAddress;  // what the code must put in FLAT_SCRATCH or a buffer descriptor to reach it
  u32 vgprLimit;
  // Where the innermost calls return to, kept only to place a fault.
  static constexpr u32 KEPT_CALLS = 8;
  u64 returns[KEPT_CALLS];
  u32 depth;
  Flights flights;

  void call(u64 callee) { returns[depth++ % KEPT_CALLS] = pc, pc = callee; }
  u64 returnAddress(u32 levelsUp = 0) const { return returns[(depth - 1 - levelsUp) % KEPT_CALLS]; }
  void jump(u64 to) { depth -= depth && to == returnAddress(), pc = to; }

  u32 *row(unsigned reg) const { return v + reg * lanes; }
  u64 pair(unsigned reg) const { return load<u64>(s + reg); }
  u64 allLanes() const { return lowBits(lanes); }
  u64 exec() const { return pair(EXEC) & allLanes(); }
  u64 vcc() const { return pair(VCC) & allLanes(); }

  u8 *lds(u32 address, u32 size) const {
    if (u64(address) + size > group->lds.size()) return pastLds(address, size);
    return group->lds.data() + address;
  }
  u8 *stack(unsigned lane, u32 address, u32 size) const {
    const u32 limit = launch->scratchBytes;
    if (u64(address) + size > limit) outside("scratch", address, size, limit);
    return scratch + u64(lane) * limit + address;
  }
  // For a register whose number is known only at run time.
  u32 *indexedRow(u64 reg) const;
  u8 *pastLds(u32 address, u32 size) const;
  [[noreturn]] static void outside(const char *space, u32 address, u32 size, u64 limit);
};

}  // namespace sim
