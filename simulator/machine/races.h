// Finds accesses of two waves to one byte of LDS, one of them a write, that nothing orders.
//
// A barrier orders all that came before it. Between barriers each wave has a vector clock, which it
// leaves at the address of a synchronising write and takes up from that of a synchronising read.
// So locks, flags, mbarriers and named barriers need no rules of their own.
#pragma once

#include <array>
#include <set>

#include "machine/module.h"

namespace sim {

class RaceWatch {
 public:
  // Watches the workgroup that is about to start, if PTXC_SIM_RACES asks for that.
  static void attach(Group &, const Kernel &, const std::array<u32, 3> &id);

  // Each is called after a write, with host addresses in any space.
  void transfer(const Wave &, bool write, u64 lanes, u8 *const *at, u32 bytes);
  void atomic(const Wave &, const u8 *at, u32 bytes, u64 changedBits);

 private:
  using Clock = std::array<u32, 32>;  // by wave

  struct Access {
    u64 instruction;
    u32 time;
    u32 value;  // of the whole word, afterwards
    u32 bits;   // those of the word that it touched
    u8 wave;
    bool writes, synchronises;
  };
  struct Word {
    u64 era = 0;
    std::vector<Access> accesses;  // but for those that a later one stands for
  };

  void noticeBarrier(const Group &);
  void acquire(const Wave &, const u8 *at, u32 bytes);
  void release(const Wave &, const u8 *at, u32 bytes);
  void touch(const Wave &, u64 word, u32 bits, bool writes, bool synchronises);
  bool precedes(const Access &earlier, const Access &now) const;
  bool races(const Word &, const Access &earlier, const Access &now) const;
  void report(u64 address, const Access &earlier, const Access &now);

  const Kernel *kernel;
  std::array<u32, 3> id;
  u32 phase;
  u64 era = 0;  // a new one starts with each workgroup and each barrier
  std::array<Clock, 32> clocks;
  std::unordered_map<u64, Clock> released;  // by a word's host address
  std::vector<Word> words;
  std::set<std::pair<u64, u64>> reported;  // pairs of instructions
};

}  // namespace sim
