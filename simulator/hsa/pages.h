// The host's pages behind the pools, and the files through which processes share them.
#pragma once

#include "hsa/runtime.h"

namespace sim {

inline constexpr u64 PAGE = 4096;

// Zeroed, and followed by a page that no region will hold.
u8 *mapPages(u64 size);
void unmapPages(u64 base, u64 size);
// Pages that start at a multiple of `alignment`, and at `hint` if that is free.
u8 *mapAligned(u64 size, u64 alignment, int protection, u64 hint = 0);

// Whether the process has all these bytes.
bool isMapped(u64 base, u64 size);

// Counts against a GPU's memory for as long as it lives.
class Charge {
 public:
  Charge(const Pool &, u64 size);
  Charge(const Charge &) = delete;
  ~Charge() { agent.usedBytes -= bytes; }

 private:
  Agent &agent;
  const u64 bytes;
};

// An open file in memory.
class SharedFile {
 public:
  explicit SharedFile(int descriptor);
  SharedFile(const SharedFile &) = delete;
  ~SharedFile();
  static std::unique_ptr<SharedFile> create(u64 size);
  void mapAt(u64 address, u64 bytes, u64 offset = 0) const;
  int duplicate() const;

  const int descriptor;
  u64 size, inode;
};

// Forgets the advice on managed memory in this range.
void forgetManaged(u64 base, u64 size);

}  // namespace sim
