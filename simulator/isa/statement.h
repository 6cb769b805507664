// One instruction as LLVM's disassembler prints it, taken apart.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "machine/wave.h"

namespace sim {

// How an instruction reads or writes an operand. It decides what bits a constant stands for.
enum class Type : u8 { None, Mask, U16, I16, F16, BF16, U32, I32, F32, U64, I64, F64 };

constexpr unsigned bitsOf(Type type) {
  return type >= Type::U64 ? 64 : type >= Type::U32 ? 32 : 16;
}
constexpr bool isFloat(Type type) {
  return type == Type::F16 || type == Type::F32 || type == Type::F64;
}

struct Operand {
  enum Kind : u8 { Off, Null, Vector, Scalar, Integer, Literal, Real, Scc, VccZero, ExecZero };
  Kind kind = Off;
  u8 count = 1;  // registers
  u16 reg = 0;
  bool neg = false, abs = false, sext = false;
  bool high = false;  // the upper 16 bits of the register
  u64 value = 0;      // a Real's is the bits of a double

  static Operand scalar(u16 reg, u8 count) { return {.kind = Scalar, .count = count, .reg = reg}; }
  // The same operand, with a constant turned into its bits for this type.
  Operand as(Type type) const;

  u64 read(const Wave &wave) const {
    if (kind == Scalar) return count > 1 ? wave.pair(reg) : wave.s[reg];
    if (kind < Scc) return value;
    return kind == Scc ? wave.scc : kind == VccZero ? !wave.vcc() : !wave.exec();
  }
  u32 read(const Wave &wave, unsigned lane) const {
    return kind == Vector ? wave.row(reg)[lane] : read(wave);
  }
  void write(Wave &wave, u64 bits) const {
    if (kind == Scalar) {
      wave.s[reg] = bits;
      if (count > 1) wave.s[reg + 1] = bits >> 32;
    } else if (kind == Scc) {
      wave.scc = bits;
    }
  }
};

struct Statement {
  Statement(std::string_view text, const Target &target, unsigned lanes, u32 word);

  const Target &target;
  unsigned lanes;
  u32 word;          // the first of the encoding
  std::string name;  // without _e32, _e64, _dpp or _sdwa
  std::vector<Operand> operands;

  const Operand &at(size_t index) const;
  Operand laneMask(u16 reg) const { return Operand::scalar(reg, lanes / 32); }

  // Reading a modifier uses it up. One that is left over makes the instruction unknown.
  std::optional<std::string> take(std::string_view key);
  bool flag(std::string_view key) { return take(key).has_value(); }
  i64 number(std::string_view key, i64 otherwise = 0);
  // A list such as [0,1,1] with its first item in the lowest bits.
  u32 list(std::string_view key, u32 otherwise = 0, unsigned itemBits = 1);
  std::vector<std::pair<std::string, std::string>> modifiers;
};

[[noreturn]] void unknown(const std::string &detail = "");

// Remove a part of a mnemonic if it is there.
inline bool eat(std::string &name, std::string_view part) {
  size_t at = name.find(part);
  if (at != name.npos) name.erase(at, part.size());
  return at != name.npos;
}

}  // namespace sim
