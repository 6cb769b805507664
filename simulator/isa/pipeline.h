// One lane-wise operation with all that surrounds it: fetch and modify the sources, compute under
// the wave's float mode, modify the result and write it under EXEC.
#pragma once

#include <memory>

#include "isa/dpp.h"
#include "isa/vector.h"

namespace sim {

// Some bits of a 32-bit register.
struct Part {
  u8 first = 0, bits = 32;
  bool isWhole() const { return bits == 32; }
};

struct Source {
  Operand operand;
  Type type = Type::None;
  Part part = {};
  bool widensHalf = false;                                          // an f16 that is used as an f32
  bool swapsHalves = false, lowInBoth = false, highInBoth = false;  // op_sel of a dot product
  u32 clear = 0, flip = 0;  // abs and neg, on the word that holds the sign

  bool isModified() const {
    return part.first || part.bits < std::min(bitsOf(type), 32u) || widensHalf || swapsHalves ||
           lowInBoth || highInBoth || clear || flip;
  }
};

struct Pipeline {
  enum Rest : u8 { Zero, SignExtend, Preserve };  // what becomes of the destination's other bits

  const Operation *operation = nullptr;
  Source sources[MAX_SOURCES];
  Operand destination, flagDestination;
  Part part;
  Rest rest = Zero;
  bool clamps = false, writesExec = false, isScalar = false;
  float scale = 1;
  std::shared_ptr<const Dpp> dpp;

  // Call once the fields above are set.
  void prepare();
  void run(Wave &wave) const {
    Rows rows;
    write(wave, rows, compute(wave, rows));
  }
  // Returns the lanes to write.
  u64 compute(const Wave &, Rows &) const;
  void write(Wave &, Rows &, u64 mask) const;

 private:
  void modifyResult(const Wave &, Rows &, unsigned lanes) const;
  u32 usualMode = 0, modeMask = 0;  // while these bits of MODE match, it changes nothing
  u8 modified = 0;                  // a bit for each source
  bool alwaysSlow = false;
};

}  // namespace sim
