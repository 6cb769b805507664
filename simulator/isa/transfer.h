// What memory instructions do with the bytes, whichever space those are in.
#pragma once

#include "isa/statement.h"

namespace sim {

// A load or a store, as the end of its mnemonic describes it: "ubyte_d16_hi", "b128", ...
struct Transfer {
  static std::optional<Transfer> parse(std::string suffix);

  u32 bytes = 0;
  bool isSigned = false;
  bool half = false, high = false;  // only 16 bits of the register take part

  u32 widen(const u8 *from) const {
    if (bytes == 1) return isSigned ? i32(i8(*from)) : *from;
    return isSigned ? i32(load<i16>(from)) : load<u16>(from);
  }
  void toRegisters(Wave &wave, unsigned reg, u64 mask, u8 *const *from) const;
  void toMemory(const Wave &wave, unsigned reg, u64 mask, u8 *const *to) const;
};

// A read-modify-write, as its mnemonic describes it: "umax_x2", "add_f32", "cmpswap_b64", ...
struct Atomic {
  static std::optional<Atomic> parse(std::string suffix);

  // `second` is the value to compare with, or mskor's bits to set.
  u64 (*combine)(u64 old, u64 data, u64 second);
  u32 bytes;
  bool takesSecond, isFloat, isFloatAdd32;

  // Returns the old value. `flushes` applies to an f32 addition.
  u64 apply(Wave &wave, u8 *at, u64 data, u64 second, bool flushes) const;
  u64 read(const Wave &wave, unsigned reg, unsigned lane) const {
    return wave.row(reg)[lane] | (bytes == 8 ? u64(wave.row(reg + 1)[lane]) << 32 : 0);
  }
  void write(Wave &wave, unsigned reg, unsigned lane, u64 value) const {
    wave.row(reg)[lane] = value;
    if (bytes == 8) wave.row(reg + 1)[lane] = value >> 32;
  }
};

}  // namespace sim
