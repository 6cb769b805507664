#include "hip/hostcall.h"

#include <utility>

#include "machine/target.h"

namespace sim {
namespace {

enum Service : u32 { PRINTF = 2, DEVICE_MEMORY = 3 };
constexpr u64 PACKETS = COMPUTE_UNITS * THREADS_PER_UNIT / 32;  // one for each resident wave

struct Header {
  u64 next, lanes;
  u32 service, ready;
};

// The first six fields are what the device library reads. Its stacks hold tagged packet numbers.
struct Buffer {
  Header *headersAt;
  void *payloadsAt, *doorbellAt;
  u64 freeStack, readyStack, indexMask;
  alignas(64) u64 doorbell[8];
  Header headers[PACKETS];
  u64 payloads[PACKETS][64][8];
};

}  // namespace

Hostcalls::Hostcalls(Memory &memory, int device) : buffer(memory, sizeof(Buffer)), device(device) {
  Buffer &b = *reinterpret_cast<Buffer *>(buffer.data);
  b.headersAt = b.headers, b.payloadsAt = b.payloads, b.doorbellAt = b.doorbell;
  b.indexMask = PACKETS - 1;
  for (u64 i = 0; i < PACKETS; i++) b.headers[i].next = std::exchange(b.freeStack, PACKETS + i);
}

Hostcalls::~Hostcalls() {
  for (u64 address : allocations) buffer.memory.release(address);
}

bool Hostcalls::serve() {
  Buffer &b = *reinterpret_cast<Buffer *>(buffer.data);
  u64 packet = std::exchange(b.readyStack, 0);
  const bool any = packet;
  for (u64 served = 0; packet; served++) {
    Header &header = b.headers[packet % PACKETS];
    if (served == PACKETS || (header.service != PRINTF && header.service != DEVICE_MEMORY))
      throw Fault{Fault::Instruction,
                  "a hostcall asks for the unknown service " + std::to_string(header.service)};
    forEachLane(header.lanes, [&](unsigned lane) {
      u64 *slot = b.payloads[packet % PACKETS][lane];
      header.service == PRINTF ? appendToMessage(slot) : manageMemory(slot);
    });
    header.ready = 0;
    packet = header.next;
  }
  return any;
}

// The first word has a begin bit, an end bit, the count of words after it and the message's number.
void Hostcalls::appendToMessage(u64 *slot) {
  if (slot[0] & 1) messages[++lastMessage], slot[0] = (slot[0] & 0xfe) | lastMessage << 8;
  const auto message = messages.find(slot[0] >> 8);
  if (message == messages.end())
    throw Fault{Fault::Instruction, "a hostcall continues a message that has not begun"};
  message->second.insert(message->second.end(), slot + 1, slot + 1 + field(slot[0], 5, 3));
  if (slot[0] & 2) slot[0] = printMessage(messages.extract(message).mapped());
}

// An address to free, or zero and a size to allocate.
void Hostcalls::manageMemory(u64 *slot) {
  if (slot[0]) {
    if (!std::erase(allocations, slot[0]))
      throw Fault{Fault::Address, "free of " + hex(slot[0]) + ", which is not allocated"};
    buffer.memory.release(slot[0]);
    return;
  }
  // The device library finds a slab's header by rounding down to 2 MiB.
  slot[0] = slot[1] > DEVICE_BYTES
                ? 0
                : u64(buffer.memory.allocate(slot[1], Region::Runtime, device, 2 << 20));
  if (slot[0]) allocations.push_back(slot[0]);
}

}  // namespace sim
