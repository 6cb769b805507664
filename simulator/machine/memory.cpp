#include "machine/memory.h"

#include <sys/mman.h>

#include <cstdlib>

namespace sim {

u64 setting(const char *name, u64 otherwise) {
  const char *text = getenv(name);
  if (!text || !*text) return otherwise;
  char *end;
  u64 value = strtoull(text, &end, 10);
  if (!*end) return value;
  fprintf(stderr, "simulator: %s=%s is not a number; using %lu\n", name, text, otherwise);
  return otherwise;
}

void Random::fill(void *bytes, u64 size) {
  const u32 key = next();
  auto junk = [key](u32 index) {
    u32 word = (index + key) * 0x9e3779b1;
    return (word ^ word >> 15) * 0x85ebca6b;
  };
  u8 *to = static_cast<u8 *>(bytes);
  for (u64 i = 0; i < size / 4; i++) store(to + 4 * i, junk(i));
  for (u64 i = size / 4 * 4; i < size; i++) to[i] = junk(i) >> 24;
}

u8 *Memory::allocate(u64 size, Region::Kind kind, int device, u64 alignment) {
  constexpr u64 GUARD = 4096;
  if (size >> 46) return nullptr;
  void *block = malloc(size + alignment + 2 * GUARD);
  if (!block) return nullptr;
  u64 base = roundUp(u64(block) + GUARD, alignment);
  blocks[base] = block;
  regions[base] = {base, size, kind, device};
  Random(setting("PTXC_SIM_SEED", 0) ^ size << 20).fill((void *)base, size);
  return (u8 *)base;
}

void Memory::release(u64 base) {
  regions.erase(base);
  if (auto block = blocks.extract(base)) free(block.mapped());
}

bool Memory::add(const Region &region) {
  auto after = regions.lower_bound(region.base);
  if ((after != regions.begin() && std::prev(after)->second.holds(region.base, 1)) ||
      (after != regions.end() && after->first - region.base < region.size))
    return false;
  regions[region.base] = region;
  return true;
}

Region *Memory::find(u64 address) {
  auto after = regions.upper_bound(address);
  if (after != regions.begin() && std::prev(after)->second.holds(address, 1))
    return &std::prev(after)->second;
  for (Region &loan : loans)
    if (loan.holds(address, 1) && msync((void *)(loan.base & -4096), 1, MS_ASYNC) == 0)
      return &loan;
  return nullptr;
}

bool Memory::covers(u64 address, u64 size) {
  while (Region *region = find(address)) {
    if (region->holds(address, size)) return true;
    size -= region->base + region->size - address;
    address = region->base + region->size;
  }
  return false;
}

RuntimeBuffer::RuntimeBuffer(Memory &memory, u64 size)
    : memory(memory), data(memory.allocate(size, Region::Runtime, 0)) {
  if (!data) throw std::bad_alloc();
  memset(data, 0, size);
}

}  // namespace sim
