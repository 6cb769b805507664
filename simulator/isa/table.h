// What the scalar and vector tables share: an operation's types are those of its C++ function.
#pragma once

#include <tuple>
#include <unordered_map>

#include "isa/statement.h"

namespace sim {

using half = _Float16;

template <class T>
inline constexpr Type TYPE = Type::None;
template <>
inline constexpr Type TYPE<bool> = Type::Mask;
template <>
inline constexpr Type TYPE<u16> = Type::U16;
template <>
inline constexpr Type TYPE<i16> = Type::I16;
template <>
inline constexpr Type TYPE<half> = Type::F16;
template <>
inline constexpr Type TYPE<u32> = Type::U32;
template <>
inline constexpr Type TYPE<i32> = Type::I32;
template <>
inline constexpr Type TYPE<float> = Type::F32;
template <>
inline constexpr Type TYPE<u64> = Type::U64;
template <>
inline constexpr Type TYPE<i64> = Type::I64;
template <>
inline constexpr Type TYPE<double> = Type::F64;

template <class T>
using Bits = std::conditional_t<sizeof(T) == 8, u64, std::conditional_t<sizeof(T) == 4, u32, u16>>;

template <class Row>
struct Table : std::unordered_map<std::string, Row> {
  // Families spell one operation in several ways: `names` has them all, with spaces between.
  void name(std::string_view names, const Row &row) {
    while (!names.empty()) {
      const size_t end = std::min(names.find(' '), names.size());
      (*this)[std::string(names.substr(0, end))] = row;
      names.remove_prefix(std::min(end + 1, names.size()));
    }
  }
  const Row *lookUp(const std::string &mnemonic) const {
    auto found = this->find(mnemonic);
    return found == this->end() ? nullptr : &found->second;
  }
};

// Bit searches give -1 when they find nothing.
template <class T>
constexpr u32 firstOne(T a) {
  return a ? std::countr_zero(a) : -1;
}
template <class T>
constexpr u32 leadingZeros(T a) {
  return a ? std::countl_zero(a) : -1;
}
template <class T>
constexpr u32 leadingSigns(T a) {
  return leadingZeros(std::make_unsigned_t<T>(a < 0 ? ~a : a));
}

}  // namespace sim
