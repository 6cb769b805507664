// The map of what kernels may touch. A device address is the host address of the same byte.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "machine/base.h"

namespace sim {

inline constexpr u64 EVERY_DEVICE = ~0ull;

struct Region {
  enum Kind { Device, Pinned, Registered, Managed, Mapped, Module, Runtime };
  u64 base = 0;
  u64 size = 0;
  Kind kind = Device;
  int device = 0;
  u64 readers = EVERY_DEVICE, writers = EVERY_DEVICE;  // a bit for each device
  unsigned flags = 0;                                  // as given to the call that made it

  bool holds(u64 address, u64 bytes) const {
    return address - base < size && bytes <= size - (address - base);
  }
  bool isFineGrained() const { return kind == Pinned || kind == Registered || kind == Managed; }
};

// What ROCm aligns an allocation of this size to.
constexpr u64 alignmentFor(u64 size) { return size >= 2 << 20 ? 2 << 20 : 4096; }

class Memory {
 public:
  // Junk-filled, with unmapped bytes on both sides. Null when the host has no room.
  u8 *allocate(u64 size, Region::Kind kind, int device, u64 alignment = 256);
  void release(u64 base);
  // For bytes that someone else owns. False when they overlap a region.
  bool add(const Region &region);
  void remove(u64 base) { regions.erase(base); }
  Region *find(u64 address);
  // Whether adjoining regions cover all these bytes.
  bool covers(u64 address, u64 size);
  const std::map<u64, Region> &all() const { return regions; }

  // The program's own memory, lent to the devices. Loans may overlap each other and any region,
  // and one lapses when the program unmaps its first page.
  std::vector<Region> loans;

 private:
  std::map<u64, Region> regions;
  std::map<u64, void *> blocks;  // by a region's base, what to free
};

// Zeroed memory that the runtime hands to kernels, for as long as this object lives.
class RuntimeBuffer {
 public:
  RuntimeBuffer(Memory &memory, u64 size);
  RuntimeBuffer(const RuntimeBuffer &) = delete;
  ~RuntimeBuffer() { memory.release(address()); }
  u64 address() const { return u64(data); }

  Memory &memory;
  u8 *data;
};

// The source of junk and of the order of waves, seeded by PTXC_SIM_SEED.
class Random {
 public:
  explicit Random(u64 seed) : state(seed) {}
  u64 next() {
    u64 z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }
  void fill(void *bytes, u64 size);

 private:
  u64 state;
};

// The number in an environment variable.
u64 setting(const char *name, u64 otherwise);

}  // namespace sim
