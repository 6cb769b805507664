// The MessagePack document in a code object's note.
#pragma once

#include <span>
#include <vector>

#include "machine/base.h"

namespace sim {

struct Metadata {
  // Consumes one value from the front of `bytes`.
  static Metadata parse(std::span<const u8> &bytes, int depth = 0);
  // A map's value for this key, or an empty one.
  const Metadata &operator[](std::string_view key) const;

  u64 number = 0;
  std::string text;
  std::vector<Metadata> items;  // a map's keys and values alternate
};

}  // namespace sim
