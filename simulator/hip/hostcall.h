// HIP's side of the calls that kernels make to the host: printf, and memory for device malloc.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "machine/memory.h"

namespace sim {

class Hostcalls {
 public:
  Hostcalls(Memory &, int device);
  ~Hostcalls();
  u64 address() const { return buffer.address(); }
  // Answers the waiting requests. Returns whether there were any.
  bool serve();

 private:
  void appendToMessage(u64 *slot);
  void manageMemory(u64 *slot);

  RuntimeBuffer buffer;
  int device;
  std::map<u64, std::vector<u64>> messages;
  u64 lastMessage = 0;
  std::vector<u64> allocations;
};

// Prints a message: a word that picks the stream, a format and its arguments, each padded to
// eight bytes. Returns what printf would.
int printMessage(std::span<const u64> words);

}  // namespace sim
