// DPP: an instruction's first source comes from another lane.
#pragma once

#include "isa/statement.h"

namespace sim {

struct Dpp {
  // Empty when the statement has no DPP control.
  static std::optional<Dpp> parse(Statement &);

  // The lanes that write a result.
  u64 writers(u64 exec) const;
  void gather(u32 *to, const u32 *row, u64 exec, unsigned lanes) const;

  i8 from[64];  // -1 where the source lane is out of range
  u64 enabled;
  bool zeroForInvalid, fetchesInactive;
};

}  // namespace sim
