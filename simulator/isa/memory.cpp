// Scalar loads, and the global, flat, scratch and buffer instructions.
#include <algorithm>

#include "isa/instruction.h"
#include "isa/transfer.h"

namespace sim {
namespace {

// Where an instruction's lanes point.
struct Addressing {
  enum Space { Global, Flat, Scratch, Buffer } space;
  Operand vector, scalar = {}, descriptor = {};
  i64 offset = 0;
  bool indexed = false, offsetInVector = false;

  // Fills in host addresses and returns the lanes that have one: a buffer may leave some out.
  u64 resolve(Wave &, u32 bytes, bool write, u8 **at, u32 extra = 0) const;

 private:
  u64 resolveBuffer(Wave &, u32 bytes, bool write, u8 **at, u32 extra) const;
};

void requireFlatScratch(const Wave &wave) {
  if (wave.pair(FLAT_SCRATCH) != wave.scratchAddress)
    throw Fault{Fault::Address, "FLAT_SCRATCH does not point to the wave's scratch"};
}

u64 Addressing::resolve(Wave &wave, u32 bytes, bool write, u8 **at, u32 extra) const {
  const u64 exec = wave.exec();
  if (!exec) return 0;
  if (space == Buffer) return resolveBuffer(wave, bytes, write, at, extra);
  const u64 base = scalar.read(wave) + offset;
  if (space == Scratch) {
    requireFlatScratch(wave);
    forEachLane(exec, [&](unsigned lane) {
      at[lane] = wave.stack(lane, base + vector.read(wave, lane), bytes);
    });
    return exec;
  }
  const u32 *low = wave.row(vector.reg), *high = low + wave.lanes;
  const bool wide = vector.count == 2;
  Launch &launch = *wave.launch;
  Region last;
  forEachLane(exec, [&](unsigned lane) {
    const u64 pointer = low[lane] | (wide ? u64(high[lane]) << 32 : 0), address = base + pointer;
    if (last.holds(address, bytes)) {
      at[lane] = (u8 *)address;
    } else if (space == Flat &&
               high[lane] == SHARED_APERTURE >> 32) {  // chosen before the offset is added
      at[lane] = wave.lds(address, bytes);
    } else if (space == Flat && high[lane] == PRIVATE_APERTURE >> 32) {
      requireFlatScratch(wave);
      at[lane] = wave.stack(lane, address, bytes);
    } else {
      at[lane] = launch.global(address, bytes, write);
      for (const Region &region : launch.recent)
        if (region.holds(address, bytes)) last = region;
    }
  });
  return exec;
}

u64 Addressing::resolveBuffer(Wave &wave, u32 bytes, bool write, u8 **at, u32 extra) const {
  const u32 *words = wave.s + descriptor.reg;
  const u64 base = load<u64>(words) & lowBits(48), stride = field(words[1], 16, 14),
            records = words[2];
  const u32 scalarOffset = scalar.read(wave);
  const bool swizzled = words[1] >> 31, addsLane = field(words[3], 23, 1);
  u64 mask = wave.exec();
  forEachLane(mask, [&](unsigned lane) {
    const u64 index = indexed ? wave.row(vector.reg)[lane] : 0;
    // A later dword does not wrap round: rocBLAS gives idle lanes the offset 2^32 - 1.
    const u64 within =
        u64(extra) + u32(offset + (offsetInVector ? wave.row(vector.reg + indexed)[lane] : 0));
    if (swizzled || addsLane) {
      // Lanes interleave in scratch, so the base and the scalar offset count bytes of the whole
      // wave.
      const u64 start = base + scalarOffset - wave.scratchAddress;
      if (!swizzled || !addsLane || indexed || start >> 32 || start % (4 * wave.lanes))
        throw Fault{Fault::Address, "a swizzled buffer does not point into the wave's scratch"};
      at[lane] = wave.stack(lane, start / wave.lanes + within, bytes);
    } else if (stride ? index >= records : within + scalarOffset + bytes > records) {
      mask &= ~(1ull << lane);
    } else {
      at[lane] = wave.launch->global(base + scalarOffset + index * stride + within, bytes, write);
    }
  });
  return mask;
}

// `first` is the position of the first operand that is not data.
Addressing parseAddressing(Statement &s, Addressing::Space space, size_t first, size_t scalarAt) {
  Addressing a{space, s.at(first)};
  a.offset = s.number("offset");
  if (space == Addressing::Buffer) {
    a.descriptor = s.at(first + 1);
    a.scalar = s.at(first + 2).as(Type::U32);
    a.indexed = s.flag("idxen");
    a.offsetInVector = s.flag("offen");
  } else if (space != Addressing::Flat) {
    a.scalar = s.at(scalarAt);
  }
  return a;
}

// Returns whether the policy asks an atomic for the old value.
bool takeCachePolicy(Statement &s) {
  const bool returns = s.flag("glc") || s.flag("sc0") ||
                       s.take("th").value_or("").find("RETURN") != std::string::npos;
  for (const char *key : {"slc", "dlc", "scc", "sc1", "nt", "scope", "nv"}) s.take(key);
  return returns;
}

Action bindScalarLoad(Statement &s, const std::string &suffix, bool buffered) {
  const auto transfer = Transfer::parse(suffix);
  if (!transfer) return {};
  const i64 immediate = s.number("offset");
  return [=, t = *transfer, to = s.at(0), base = s.at(1), offset = s.at(2)](Wave &w) {
    const u64 within = offset.read(w) + immediate;
    const u64 address =
        ((base.read(w) & lowBits(buffered ? 48 : 64)) + within) & -u64(std::min(t.bytes, 4u));
    // The compiler may widen a load up to its alignment. What lies past the allocation is junk.
    u8 bytes[64] = {};
    u64 valid = t.bytes;
    if (buffered) {
      const u64 size = u64(w.s[base.reg + 2]) * std::max(field(w.s[base.reg + 1], 16, 14), 1u);
      valid = within < size ? std::min(valid, size - within) : 0;
    } else if (const Region *region = w.launch->memory.find(address);
               region && !region->holds(address, valid) && address % std::bit_ceil(t.bytes) == 0 &&
               !w.launch->memory.covers(address, valid)) {
      valid = region->base + region->size - address;
      w.launch->random.fill(bytes, t.bytes);
    }
    if (valid) memcpy(bytes, w.launch->global(address, valid, false), valid);
    if (t.bytes < 4) to.write(w, t.widen(bytes));
    else if (to.kind == Operand::Scalar) memcpy(w.s + to.reg, bytes, t.bytes);
  };
}

// Straight into LDS: at M0, one lane after another.
Action bindLoadToLds(Statement &s, Addressing::Space space, Transfer t) {
  const Addressing a = parseAddressing(s, space, 0, 1);
  return [=](Wave &w) {
    u8 *at[64];
    const u64 found = a.resolve(w, t.bytes, false, at);
    const u32 size = std::max(t.bytes, 4u);
    w.launch->changes++;
    forEachLane(w.exec(), [&](unsigned lane) {
      u8 *to = w.lds(field(w.s[M0], 0, 18) + a.offset + lane * std::bit_ceil(size), size);
      u8 bytes[16] = {};
      if (found >> lane & 1 && t.bytes < 4) store(bytes, t.widen(at[lane]));
      else if (found >> lane & 1) memcpy(bytes, at[lane], size);
      w.flights.deliverLater(to, bytes, size);
    });
  };
}

// A buffer checks the range of each dword by itself, and reads zero outside it.
Action bindBufferTransfer(Statement &s, Transfer t, bool write) {
  const Addressing a = parseAddressing(s, Addressing::Buffer, 1, 0);
  const u32 words = std::max(t.bytes / 4, 1u);
  t.bytes = std::min(t.bytes, 4u);
  return [=, reg = s.at(0).reg](Wave &w) {
    static u8 zeros[4];
    u8 *at[4][64];
    u64 found[4];
    for (u32 i = 0; i < words; i++) found[i] = a.resolve(w, t.bytes, write, at[i], 4 * i);
    for (u32 i = 0; i < words; i++) {
      forEachLane(w.exec() & ~found[i], [&](unsigned lane) { at[i][lane] = zeros; });
      write ? t.toMemory(w, reg + i, found[i], at[i]) : t.toRegisters(w, reg + i, w.exec(), at[i]);
    }
  };
}

Action bindAtomic(Statement &s, Addressing::Space space, Atomic atomic, bool returns) {
  const bool buffer = space == Addressing::Buffer;
  const Addressing a = parseAddressing(s, space, buffer || returns, returns + 2);
  const u16 data = s.at(buffer ? 0 : returns + 1).reg, result = s.at(0).reg;
  const bool needsDeviceMemory = atomic.isFloat && !s.target.hostFloatAtomics;
  return [=](Wave &w) {
    // The last three bytes may lie outside: a narrower atomic works on the aligned word around it.
    u8 *at[64];
    const u64 found = a.resolve(
        w, atomic.takesSecond || !atomic.isFloat ? atomic.bytes - 3 : atomic.bytes, true, at);
    const std::vector<u8> &lds = w.group->lds;
    forEachLane(w.exec(), [&](unsigned lane) {
      u64 old = 0;
      if (found >> lane & 1) {
        if (const Region *region =
                needsDeviceMemory ? w.launch->memory.find(u64(at[lane])) : nullptr;
            region && region->isFineGrained())
          throw Fault{Fault::Address,
                      "this GPU's float atomics do nothing on pinned or managed memory"};
        if (u64(at[lane] - w.scratch) < u64(w.lanes) * w.launch->scratchBytes)
          throw Fault{Fault::Address, "atomics do not work on scratch"};
        const bool inLds = u64(at[lane] - lds.data()) < lds.size();
        const u64 second = atomic.takesSecond ? atomic.read(w, data + atomic.bytes / 4, lane) : 0;
        old = atomic.apply(
            w, at[lane], atomic.read(w, data, lane), second,
            inLds ? w.mode.flushesInputs(false) : w.launch->target.flushesMatrixInputs);
      }
      if (returns) atomic.write(w, result, lane, old);
    });
  };
}

}  // namespace

Action bindMemory(Statement &s) {
  std::string name = s.name;
  const bool returns = takeCachePolicy(s);
  if (eat(name, "s_load_")) return bindScalarLoad(s, name, false);
  if (eat(name, "s_buffer_load_")) return bindScalarLoad(s, name, true);
  Addressing::Space space;
  if (eat(name, "global_")) space = Addressing::Global;
  else if (eat(name, "flat_")) space = Addressing::Flat;
  else if (eat(name, "scratch_")) space = Addressing::Scratch;
  else if (eat(name, "buffer_")) space = Addressing::Buffer;
  else return {};

  if (name.starts_with("inv") || name.starts_with("wb") || name.ends_with("_inv"))
    return [](Wave &) {};
  if (eat(name, "atomic_")) {
    const auto atomic = Atomic::parse(name);
    return atomic ? bindAtomic(s, space, *atomic, returns) : nullptr;
  }
  const bool write = eat(name, "store_");
  if (!write && !eat(name, "load_")) return {};
  const bool toLds = !write && (eat(name, "lds_") || s.flag("lds"));
  const auto transfer = Transfer::parse(name);
  if (!transfer) return {};
  Transfer t = *transfer;
  if (toLds) return bindLoadToLds(s, space, t);
  if (space == Addressing::Buffer) return bindBufferTransfer(s, t, write);
  const Addressing a = parseAddressing(s, space, !write, 2);
  return [=, reg = s.at(write).reg](Wave &w) {
    u8 *at[64];
    const u64 mask = a.resolve(w, t.bytes, write, at);
    write ? t.toMemory(w, reg, mask, at) : t.toRegisters(w, reg, mask, at);
  };
}

}  // namespace sim
