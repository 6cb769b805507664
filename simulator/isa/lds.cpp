// The DS instructions: LDS accesses, and the lane permutes that use its crossbar.
#include <algorithm>

#include "isa/instruction.h"
#include "isa/transfer.h"
#include "machine/races.h"

namespace sim {
namespace {

// A cycle serves as many neighbouring lanes as fill the banks, and one word from each bank.
u32 extraCycles(const Wave &wave, const u32 *addresses, u32 offset, u32 bytes) {
  const u32 banks = wave.launch->target.ldsBytes > 65536 ? 64 : 32, words = (bytes + 3) / 4;
  const u32 together = banks / std::bit_ceil(words);
  u32 extra = 0;
  for (u32 first = 0; first < wave.lanes; first += together) {
    u32 asked[64][64], count[64] = {}, most = 1;
    forEachLane(wave.exec() & lowBits(together) << first, [&](unsigned lane) {
      for (u32 n = 0, word = (addresses[lane] + offset) / 4; n < words; n++, word++) {
        u32 *known = asked[word % banks], &size = count[word % banks];
        if (std::find(known, known + size, word) == known + size) known[size++] = word;
        most = std::max(most, size);
      }
    });
    extra += most - 1;
  }
  return extra;
}

void resolve(const Wave &wave, u16 reg, u32 offset, u32 bytes, u8 **at) {
  const u32 *row = wave.row(reg);
  if (wave.launch->countsConflicts)
    wave.launch->bankConflicts += extraCycles(wave, row, offset, bytes);
  u8 *const lds = wave.group->lds.data();
  const u64 size = wave.group->lds.size();
  forEachLane(wave.exec(), [&](unsigned lane) {
    const u32 address = row[lane] + offset;
    at[lane] = u64(address) + bytes <= size ? lds + address : wave.lds(address, bytes);
  });
}

// Each lane reads the lane that `choose` names, or zero from one that is not active.
template <class F>
Action bindGather(u16 to, u16 from, bool fetchesInactive, F choose) {
  return [=](Wave &w) {
    u32 values[64];
    std::copy_n(w.row(from), w.lanes, values);
    const u64 exec = w.exec();
    forEachLane(exec, [&](unsigned lane) {
      const unsigned source = choose(w, lane);
      w.row(to)[lane] = fetchesInactive || exec >> source & 1 ? values[source] : 0;
    });
  };
}

unsigned swizzledLane(u32 pattern, unsigned lane) {
  const unsigned mask = pattern & 31, inHalf = lane & 31;
  unsigned source;
  if (pattern >= 0xe000) {  // FFT
    source = (__builtin_bitreverse32(inHalf) >> 27 >> std::popcount(mask)) | (inHalf & mask);
  } else if (pattern >= 0xc000) {  // rotate
    const unsigned amount = field(pattern, 5, 5);
    source =
        (inHalf & mask) | ((field(pattern, 10, 1) ? inHalf - amount : inHalf + amount) & ~mask);
  } else if (pattern & 0x8000) {
    source = (inHalf & ~3) | field(pattern, 2 * (lane & 3), 2);
  } else {
    source = ((inHalf & mask) | field(pattern, 5, 5)) ^ field(pattern, 10, 5);
  }
  return (lane & 32) | (source & 31);
}

Action bindPermute(Statement &s) {
  const u32 offset = u16(s.word);
  s.take("offset");
  const u16 to = s.at(0).reg, address = s.at(1).reg, from = s.operands.back().reg;
  if (s.name == "ds_swizzle_b32")
    return bindGather(to, from, false,
                      [=](Wave &, unsigned lane) { return swizzledLane(offset, lane); });
  // On RDNA a wave64 permutes within each half.
  const u32 reach = s.target.isCdna() || (s.target.generation >= 12 && s.lanes == 64) ? 63 : 31;
  auto partner = [=](Wave &w, unsigned lane) {
    return (lane & ~reach) | ((w.row(address)[lane] + offset) / 4 & reach);
  };
  if (s.name != "ds_permute_b32")
    return bindGather(to, from, s.name == "ds_bpermute_fi_b32", partner);
  return [=](Wave &w) {
    u32 values[64] = {};
    forEachLane(w.exec(), [&](unsigned lane) { values[partner(w, lane)] = w.row(from)[lane]; });
    forEachLane(w.exec(), [&](unsigned lane) { w.row(to)[lane] = values[lane]; });
  };
}

// Sixteen lanes read a matrix with rows of 16 elements, and each keeps one column.
template <unsigned bits>
Action bindTransposedRead(Statement &s) {
  return [=, to = s.at(0).reg, address = s.at(1).reg, offset = u32(s.number("offset"))](Wave &w) {
    if (w.exec() != w.allLanes())
      throw Fault{Fault::Instruction, "a transposed read needs every lane active"};
    u8 *at[64];
    resolve(w, address, offset, 8, at);
    if (w.group->races) w.group->races->transfer(w, false, w.exec(), at, 8);
    constexpr unsigned count = 64 / bits;
    for (unsigned lane = 0; lane < 64; lane++) {
      u64 column = 0;
      for (unsigned row = 0; row < count; row++) {
        const unsigned element = 16 * row + lane % 16;
        column |=
            u64(field(load<u64>(at[(lane & ~15) + element / count]), element % count * bits, bits))
            << row * bits;
      }
      w.row(to)[lane] = column, w.row(to + 1)[lane] = column >> 32;
    }
  };
}

Action bindTransfer(Statement &s, std::string suffix, bool write) {
  const bool strided = eat(suffix, "2st64") || eat(suffix, "_2addr_stride64");
  const bool paired = strided || eat(suffix, "_2addr") || (suffix[0] == '2' && eat(suffix, "2"));
  const auto transfer = Transfer::parse(suffix.substr(1));
  if (!transfer) return {};
  const Transfer t = *transfer;
  const u32 unit = t.bytes * (strided ? 64 : 1);
  const u32 offset = paired ? s.number("offset0") * unit : s.number("offset"),
            secondOffset = s.number("offset1") * unit;
  const u16 address = s.at(!write).reg, data = s.at(write).reg;
  const u16 secondData = paired && write ? s.at(2).reg : data + t.bytes / 4;
  return [=](Wave &w) {
    u8 *at[64], *secondAt[64];
    const u64 exec = w.exec();
    resolve(w, address, offset, t.bytes, at);
    if (paired) resolve(w, address, secondOffset, t.bytes, secondAt);
    write ? t.toMemory(w, data, exec, at) : t.toRegisters(w, data, exec, at);
    if (paired)
      write ? t.toMemory(w, secondData, exec, secondAt)
            : t.toRegisters(w, secondData, exec, secondAt);
  };
}

Action bindAtomic(Statement &s, std::string name) {
  const bool returns = eat(name, "_rtn");
  const auto found = Atomic::parse(name);
  if (!found) return {};
  const u16 result = s.at(0).reg, address = s.at(returns).reg;
  u16 data = s.at(returns + 1).reg, second = s.operands.back().reg;
  if (name.starts_with("cmpst_")) std::swap(data, second);
  return [=, atomic = *found, offset = u32(s.number("offset"))](Wave &w) {
    u8 *at[64];
    resolve(w, address, offset, atomic.bytes, at);
    forEachLane(w.exec(), [&](unsigned lane) {
      const u64 old = atomic.apply(w, at[lane], atomic.read(w, data, lane),
                                   atomic.read(w, second, lane), w.mode.flushesInputs(false));
      if (returns) atomic.write(w, result, lane, old);
    });
  };
}

// The hardware barrier behind a cooperative launch's grid-wide wait.
Action bindGridBarrier(Statement &s) {
  s.take("gds");
  return [count = s.at(0)](Wave &w) {
    Launch &launch = *w.launch;
    w.awaitedPhase = launch.gridBarrierPhase + 1;
    w.state = Wave::AtGridBarrier;
    if (launch.gridBarrierArrived++ == count.read(w, w.exec() ? std::countr_zero(w.exec()) : 0))
      launch.gridBarrierArrived = 0, launch.gridBarrierPhase++;
  };
}

}  // namespace

Action bindLds(Statement &s) {
  std::string name = s.name.substr(3);
  if (name == "nop") return [](Wave &) {};
  // Each wave names the barrier's count again as it arrives, so the first count is not kept.
  if (name == "gws_init") return s.take("gds"), [](Wave &) {};
  if (name == "gws_barrier") return bindGridBarrier(s);
  if (name == "swizzle_b32" || name.starts_with("permute") || name.starts_with("bpermute"))
    return bindPermute(s);
  if (name == "read_b64_tr_b4") return bindTransposedRead<4>(s);
  if (name == "read_b64_tr_b8") return bindTransposedRead<8>(s);
  if (name == "read_b64_tr_b16") return bindTransposedRead<16>(s);
  if (name.starts_with("storexchg")) return bindAtomic(s, name);
  for (const std::string verb : {"read", "load", "write", "store"})
    if (name.starts_with(verb))
      return bindTransfer(s, name.substr(verb.size()), verb == "write" || verb == "store");
  return bindAtomic(s, name);
}

}  // namespace sim
