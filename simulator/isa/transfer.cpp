#include "isa/transfer.h"

#include <algorithm>

#include "isa/floats.h"
#include "machine/races.h"

namespace sim {

std::optional<Transfer> Transfer::parse(std::string suffix) {
  static const auto &widths = *[] {
    auto *table = new Table<Transfer>;
    table->name("byte ubyte b8 u8", {1});
    table->name("sbyte i8", {1, true});
    table->name("short ushort b16 u16", {2});
    table->name("sshort i16", {2, true});
    table->name("dword b32", {4});
    for (u32 n : {2, 3, 4, 8, 16})
      table->name("dwordx" + std::to_string(n) + " b" + std::to_string(32 * n), {4 * n});
    return table;
  }();
  const bool high = eat(suffix, "_hi"), half = eat(suffix, "_d16") || eat(suffix, "d16_");
  const Transfer *found = widths.lookUp(suffix);
  if (!found) return {};
  return Transfer{found->bytes, found->isSigned, half, high};
}

void Transfer::toRegisters(Wave &wave, unsigned reg, u64 mask, u8 *const *from) const {
  if (wave.group->races) wave.group->races->transfer(wave, false, mask, from, bytes);
  u32 *row = wave.row(reg);
  if (bytes >= 4) {
    for (u32 at = 0; at < bytes; at += 4, row += wave.lanes)
      forEachLane(mask, [=](unsigned lane) { row[lane] = load<u32>(from[lane] + at); });
    return;
  }
  // With SRAM ECC, which these Instinct cards have, a 16-bit load clears the other half.
  const u32 own = !half ? ~0u : high ? 0xffff0000 : 0xffff, shift = 16 * high;
  const u32 kept = wave.launch->target.isCdna() ? 0 : ~own;
  forEachLane(mask, [=, *this](unsigned lane) {
    row[lane] = (row[lane] & kept) | (widen(from[lane]) << shift & own);
  });
}

void Transfer::toMemory(const Wave &wave, unsigned reg, u64 mask, u8 *const *to) const {
  const u32 *row = wave.row(reg), shift = 16 * high;
  wave.launch->changes += mask != 0;
  if (bytes == 1) forEachLane(mask, [=](unsigned lane) { *to[lane] = row[lane] >> shift; });
  if (bytes == 2)
    forEachLane(mask, [=](unsigned lane) { store<u16>(to[lane], row[lane] >> shift); });
  for (u32 at = 0; at + 4 <= bytes; at += 4, row += wave.lanes)
    forEachLane(mask, [=](unsigned lane) { store(to[lane] + at, row[lane]); });
  if (wave.group->races) wave.group->races->transfer(wave, true, mask, to, bytes);
}

namespace {

struct Atomics : Table<Atomic> {
  template <class T, class F>
  void add(std::initializer_list<const char *> stems, const std::string &type, F) {
    constexpr bool takesSecond = std::is_invocable_v<F, T, T, T>;
    auto combine = [](u64 old, u64 data, u64 second) -> u64 {
      if constexpr (takesSecond)
        return raw(T(F{}(fromRaw<T>(old), fromRaw<T>(data), fromRaw<T>(second))));
      else return raw(T(F{}(fromRaw<T>(old), fromRaw<T>(data))));
    };
    const bool isFloat = std::is_floating_point_v<T> || type.ends_with("f16");
    for (const char *stem : stems)
      (*this)[stem + type] = {combine, sizeof(T), takesSecond, isFloat, stem + type == "add_f32"};
  }

  // gfx9 and gfx10 give the width as "" or "_x2" where later families name a type.
  template <class T, class Real>
  void addWidth(const std::string &bits, const std::string &old) {
    using S = std::make_signed_t<T>;
    for (const std::string &type : {old, "_b" + bits, "_u" + bits}) {
      add<T>({"swap", "wrxchg", "storexchg"}, type, [](T, T b) { return b; });
      add<T>({"cmpswap", "cmpst", "cmpstore"}, type,
             [](T a, T b, T expected) { return a == expected ? b : a; });
      add<T>({"add"}, type, [](T a, T b) { return a + b; });
      add<T>({"sub"}, type, [](T a, T b) { return a - b; });
      add<T>({"rsub"}, type, [](T a, T b) { return b - a; });
      add<T>({"csub", "sub_clamp"}, type, [](T a, T b) { return a < b ? 0 : a - b; });
      add<T>({"cond_sub"}, type, [](T a, T b) { return a < b ? a : a - b; });
      add<T>({"and"}, type, [](T a, T b) { return a & b; });
      add<T>({"or"}, type, [](T a, T b) { return a | b; });
      add<T>({"xor"}, type, [](T a, T b) { return a ^ b; });
      add<T>({"mskor"}, type, [](T a, T clear, T set) { return (a & ~clear) | set; });
      add<T>({"inc"}, type, [](T a, T b) { return a >= b ? 0 : a + 1; });
      add<T>({"dec"}, type, [](T a, T b) { return a == 0 || a > b ? b : a - 1; });
      add<T>({"umin", "min"}, type, [](T a, T b) { return std::min(a, b); });
      add<T>({"umax", "max"}, type, [](T a, T b) { return std::max(a, b); });
    }
    const std::string i = "_i" + bits, f = "_f" + bits;
    add<S>({"min"}, i, [](S a, S b) { return std::min(a, b); });
    add<S>({"max"}, i, [](S a, S b) { return std::max(a, b); });
    add<Real>({"add"}, f, [](Real a, Real b) { return a + b; });
    add<Real>({"min", "min_num"}, f,
              [](Real a, Real b) { return extreme<false>(quiet(a), quiet(b)); });
    add<Real>({"max", "max_num"}, f,
              [](Real a, Real b) { return extreme<true>(quiet(a), quiet(b)); });
    add<Real>({"cmpswap", "cmpst", "cmpstore"}, f,
              [](Real a, Real b, Real expected) { return a == expected ? b : a; });
    for (const std::string stem : {"min", "max"}) (*this)["s" + stem + old] = at(stem + i);
    for (const std::string stem : {"min", "max", "cmpswap"})
      (*this)["f" + stem + old] = at(stem + f);
  }

  Atomics() {
    addWidth<u32, float>("32", "");
    addWidth<u64, double>("64", "_x2");
    add<u32>({"pk_add"}, "_f16", [](u32 a, u32 b) {
      auto sum = [=](unsigned i) -> u32 { return raw(half(halfAt(a, i) + halfAt(b, i))); };
      return sum(0) | sum(1) << 16;
    });
    add<u32>({"pk_add"}, "_bf16", [](u32 a, u32 b) {
      auto sum = [=](unsigned i) -> u32 { return toBf16(bf16At(a, i) + bf16At(b, i)); };
      return sum(0) | sum(1) << 16;
    });
  }
};

// Atomic on the host too, whose threads may share pinned memory with the kernel.
template <class T, class F>
T update(u8 *at, F change) {
  T *word = reinterpret_cast<T *>(at), old = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(word, &old, T(change(old)), false, __ATOMIC_SEQ_CST,
                                      __ATOMIC_RELAXED)) {
  }
  return old;
}

}  // namespace

std::optional<Atomic> Atomic::parse(std::string suffix) {
  static const Atomics &table = *new Atomics;
  const Atomic *found = table.lookUp(suffix);
  return found ? std::optional(*found) : std::nullopt;
}

u64 Atomic::apply(Wave &wave, u8 *at, u64 data, u64 second, bool flushes) const {
  if (u64(at) % bytes) throw Fault{Fault::Address, "the atomic's address is misaligned"};
  auto flush = [&](u64 bits) -> u64 {
    return flushes && isFloatAdd32 ? raw(flushed(fromRaw<float>(bits))) : bits;
  };
  u64 changed = 0;
  auto change = [&](u64 old) {
    changed = flush(combine(flush(old), flush(data), second));
    wave.launch->changes += changed != old;
    return changed;
  };
  const u64 old = bytes == 4 ? update<u32>(at, change) : update<u64>(at, change);
  if (wave.group->races) wave.group->races->atomic(wave, at, bytes, old ^ changed);
  return old;
}

}  // namespace sim
