// Interleaves the waves of a launch, and notices when they cannot go on by themselves.
#pragma once

#include <map>

#include "machine/dispatch.h"

namespace sim {

class Scheduler {
 public:
  enum Progress {
    Ended,
    Advanced,
    Spinning,  // every wave waits, and only a write to the device's memory could release one
    Polling,   // every wave waits, and one watches memory that the host may write
  };

  // `groups` is kept between launches, to spare the host page faults.
  Scheduler(const Packet &, Memory &, DeviceState &, std::deque<Workgroup> &groups);
  // Gives each resident wave a turn. The thread must be in the default float environment.
  Progress runRound();
  // For a caller who knows that nothing will release the waves.
  [[noreturn]] static void failAsDeadlocked();
  // The kernel, address and instruction that ran last, to go before a fault's text.
  std::string where() const;
  // Adds this launch's line to the file that PTXC_SIM_STATS names, and likewise its profile.
  void appendStatistics() const;

  Dispatch dispatch;
  u64 steps = 0;  // against the budget: waiting for others is free

 private:
  bool listLivingWaves();
  bool giveTurns();
  bool wake(Wave &);
  void advance(Wave &, u64 steps);
  void runProfiled(Wave &, const Instruction &);
  [[noreturn]] void refuseRegisters(const Instruction &) const;
  bool spins(Wave &);
  Progress lookForStall();

  Launch &launch = dispatch.launch;
  const Kernel &kernel = dispatch.kernel;
  std::deque<Workgroup> &groups;
  const u64 total = volume(dispatch.grid);
  const u64 capacity, budget;
  u64 started = 0, wanted = 2, rounds = 0;
  bool stalled = false;
  u64 counts[UNITS] = {};
  struct Visits {
    u64 runs, roundTrips, bankConflicts;
  };
  std::map<u64, Visits> profile;  // by address
  const bool isProfiled;
  std::vector<Wave *> waves;
  u64 address = 0;  // of the instruction that ran last
};

}  // namespace sim
