#include "machine/waits.h"

#include <algorithm>

#include "isa/statement.h"

namespace sim {
namespace {

bool has(const std::string &text, const char *part) { return text.find(part) != text.npos; }

u16 placeOf(const Operand &operand) {
  return operand.reg + (operand.kind == Operand::Scalar ? FIRST_SCALAR : 0);
}

bool isRegister(const Operand &operand) {
  return operand.kind == Operand::Vector || (operand.kind == Operand::Scalar && operand.reg < M0);
}

// Before gfx12, LDS and scalar memory share a counter.
void readWait(const Statement &s, u8 *left) {
  const std::string &name = s.name;
  const u16 bits = s.word;
  const int generation = s.target.generation;
  u8 &vector = left[VECTOR_CHANNEL], &lds = left[LDS_CHANNEL], &scalar = left[SCALAR_CHANNEL];
  if (name == "s_wait_idle" || (name == "s_waitcnt" && generation >= 12)) {
    vector = lds = scalar = 0;
  } else if (name == "s_waitcnt" && generation == 11) {
    vector = field(bits, 10, 6), lds = scalar = field(bits, 4, 6);
  } else if (name == "s_waitcnt") {
    vector = field(bits, 0, 4) | field(bits, 14, 2) << 4;
    lds = scalar = field(bits, 8, generation == 9 ? 4 : 6);
  } else if (name == "s_waitcnt_vmcnt" || name == "s_wait_loadcnt") {
    vector = field(bits, 0, 6);
  } else if (name == "s_waitcnt_lgkmcnt") {
    lds = scalar = field(bits, 0, 6);
  } else if (name == "s_wait_kmcnt") {
    scalar = field(bits, 0, 5);
  } else if (name.ends_with("_dscnt")) {
    lds = field(bits, 0, 6);
    if (has(name, "loadcnt")) vector = field(bits, 8, 6);
  }
  if (scalar) scalar = Traffic::NO_WAIT;
}

bool hasModifier(const Statement &s, std::initializer_list<const char *> words) {
  return std::ranges::any_of(s.modifiers, [&](auto &pair) {
    return std::ranges::any_of(
        words, [&](const char *word) { return pair.first == word || has(pair.second, word); });
  });
}

std::string nameOf(size_t place) {
  const size_t first = place >= FIRST_SCALAR ? FIRST_SCALAR : place >= AGPR ? AGPR : 0;
  return "vas"[first / AGPR] + std::to_string(place - first);
}

}  // namespace

void Traffic::add(const Statement &s) {
  const std::string &name = s.name;
  const int generation = s.target.generation;
  bool toRegisters = true;
  if (name.starts_with("s_wait")) {
    readWait(s, left), waits = true;
  } else if (name.starts_with("ds_")) {
    channel = LDS_CHANNEL;
    loads = has(name, "_read") || has(name, "_load") || has(name, "_rtn") || has(name, "permute") ||
            has(name, "swizzle");
  } else if (name.starts_with("s_load") || name.starts_with("s_buffer_load") ||
             name.starts_with("s_mem") || name.starts_with("s_sendmsg_rtn")) {
    channel = SCALAR_CHANNEL, loads = true;
  } else if (!name.starts_with("s_") && !name.starts_with("v_")) {
    loads =
        has(name, "_load") || (has(name, "_atomic") && hasModifier(s, {"glc", "sc0", "RETURN"}));
    toRegisters = !has(name, "_lds") && !hasModifier(s, {"lds"});
    isFlat = name.starts_with("flat_");
    if (isFlat) flatAddress = s.at(loads).reg + 1;
    // From gfx10 on, stores have a counter of their own.
    if (loads || generation == 9 || name == "global_inv") channel = VECTOR_CHANNEL;
    else if (isFlat) channel = LDS_CHANNEL;
  }
  const bool fills = loads && toRegisters && !s.operands.empty() && isRegister(s.at(0));
  // From gfx11 on, the other half of the register may be in use meanwhile.
  if (fills && !(generation >= 11 && has(name, "_d16")))
    first = placeOf(s.at(0)), count = s.at(0).count;
  for (size_t i = fills; i < s.operands.size(); i++)
    for (u16 n = 0; isRegister(s.at(i)) && n < s.at(i).count; n++)
      if (const size_t place = placeOf(s.at(i)) + n; place < touched.size()) touched[place] = true;
  if (size_t(first + count) > touched.size()) count = 0;
}

void Flights::step(Wave &wave, const Traffic &traffic) {
  if (isAwaiting) check(traffic);
  if (traffic.isFlat) {
    // It takes a place in both channels, but its result comes through those that it goes to.
    bool toLds = false, toMemory = false;
    forEachLane(wave.exec(), [&](unsigned lane) {
      (wave.row(traffic.flatAddress)[lane] == SHARED_APERTURE >> 32 ? toLds : toMemory) = true;
    });
    issue(LDS_CHANNEL, traffic, traffic.loads && toLds);
    if (traffic.channel == VECTOR_CHANNEL)
      issue(VECTOR_CHANNEL, traffic, traffic.loads && toMemory);
  } else if (traffic.channel != CHANNELS) {
    issue(traffic.channel, traffic,
          traffic.loads && (traffic.channel == SCALAR_CHANNEL || wave.exec()));
  } else if (traffic.waits) {
    bool stalls[CHANNELS];
    for (Channel channel : {VECTOR_CHANNEL, LDS_CHANNEL, SCALAR_CHANNEL})
      stalls[channel] = wait(channel, traffic.left[channel]);
    // All that was under way is taken to arrive during a trip to memory.
    if (stalls[VECTOR_CHANNEL] || stalls[SCALAR_CHANNEL]) {
      wave.launch->roundTrips++;
      for (Line &line : lines) line.firstFresh = 0;
    } else if (stalls[LDS_CHANNEL]) {
      wave.launch->ldsRoundTrips++, lines[LDS_CHANNEL].firstFresh = 0;
    }
    isAwaiting = std::ranges::any_of(lines, [](const Line &line) { return !line.loads.empty(); });
  }
}

void Flights::check(const Traffic &traffic) const {
  auto refuse = [](size_t place) {
    throw Fault{Fault::Instruction, nameOf(place) + " is used before the wait for its load"};
  };
  for (const Line &line : lines) {
    if (line.loads.empty()) continue;
    if (const Registers early = line.awaited & traffic.touched; early.any())
      for (size_t place = 0;; place++)
        if (early[place]) refuse(place);
    // A load may follow another of its own channel into a register.
    if (&line - lines != traffic.channel && !traffic.isFlat)
      for (u16 n = 0; n < traffic.count; n++)
        if (line.awaited[traffic.first + n]) refuse(traffic.first + n);
  }
}

void Flights::issue(Channel channel, const Traffic &traffic, bool loads) {
  Line &line = lines[channel];
  line.issued++;
  if (!loads) return;
  if (!line.firstFresh) line.firstFresh = line.issued;
  if (!traffic.count) return;
  line.loads.push_back({line.issued, traffic.first, traffic.count});
  for (u16 n = 0; n < traffic.count; n++) line.awaited[traffic.first + n] = true;
  isAwaiting = true;
}

// Returns whether the wave stalls for a load that it issued after its last stall.
bool Flights::wait(Channel channel, u8 left) {
  Line &line = lines[channel];
  if (left == Traffic::NO_WAIT || line.issued <= left) return false;
  const u64 arrived = line.issued - left;
  if (std::erase_if(line.loads, [=](const Load &load) { return load.number <= arrived; })) {
    line.awaited.reset();
    for (const Load &load : line.loads)
      for (u16 n = 0; n < load.count; n++) line.awaited[load.first + n] = true;
  }
  if (channel == VECTOR_CHANNEL) deliver(arrived);
  return line.firstFresh && line.firstFresh <= arrived;
}

void Flights::deliverLater(u8 *to, const u8 *bytes, u32 size) {
  deliveries.push_back({lines[VECTOR_CHANNEL].issued, to, size, {}});
  memcpy(deliveries.back().bytes, bytes, size);
}

void Flights::deliver(u64 upTo) {
  auto next = deliveries.begin();
  for (; next != deliveries.end() && next->number <= upTo; ++next)
    memcpy(next->to, next->bytes, next->size);
  deliveries.erase(deliveries.begin(), next);
}

}  // namespace sim
