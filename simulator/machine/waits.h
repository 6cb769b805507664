// The loads that a wave has in flight, and the waits that let it use their results.
#pragma once

#include <bitset>
#include <vector>

#include "machine/base.h"

namespace sim {

struct Statement;
struct Wave;

// Vector registers, accumulation registers, and then the scalar file.
inline constexpr u16 FIRST_SCALAR = 512;
using Registers = std::bitset<FIRST_SCALAR + 128>;

// Results arrive in order within a channel, but for the scalar one.
enum Channel : u8 { VECTOR_CHANNEL, LDS_CHANNEL, SCALAR_CHANNEL, CHANNELS };

// What an instruction has to do with the wait counters.
struct Traffic {
  static constexpr u8 NO_WAIT = 0xff;
  void add(const Statement &);

  Registers touched;           // but for those that it loads
  u16 first = 0, count = 0;    // the registers that it loads
  u16 flatAddress = 0;         // the register with the upper half
  Channel channel = CHANNELS;  // where it takes a place, if anywhere
  bool loads = false, isFlat = false, waits = false;
  u8 left[CHANNELS] = {NO_WAIT, NO_WAIT, NO_WAIT};  // how many a wait leaves in flight
};

class Flights {
 public:
  // To be called before the instruction runs. Faults if it touches what has not arrived.
  void follow(Wave &wave, const Traffic &traffic) {
    if (isAwaiting || traffic.channel != CHANNELS || traffic.waits) step(wave, traffic);
  }
  // The load that is running writes these bytes of LDS. They arrive only with its wait.
  void deliverLater(u8 *to, const u8 *bytes, u32 size);
  void deliverAll() { deliver(~0ull); }

 private:
  struct Load {
    u64 number;
    u16 first, count;
  };
  struct Line {
    std::vector<Load> loads;
    Registers awaited;
    u64 issued = 0;
    u64 firstFresh = 0;  // the first load since the wave last stalled, or 0
  };
  struct Delivery {
    u64 number;
    u8 *to;
    u32 size;
    u8 bytes[16];
  };

  void step(Wave &, const Traffic &);
  void check(const Traffic &) const;
  void issue(Channel, const Traffic &, bool loads);
  bool wait(Channel, u8 left);
  void deliver(u64 upTo);

  Line lines[CHANNELS];
  std::vector<Delivery> deliveries;
  bool isAwaiting = false;
};

}  // namespace sim
