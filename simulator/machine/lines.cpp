#include "machine/lines.h"

#include <cxxabi.h>

#include <algorithm>
#include <memory>

namespace sim {

class LineTable::Reader {
 public:
  struct CutShort {};

  explicit Reader(std::span<const u8> rest) : rest(rest) {}
  bool more() const { return !rest.empty(); }
  Reader take(u64 size) {
    if (size > rest.size()) throw CutShort();
    const Reader taken(rest.first(size));
    rest = rest.subspan(size);
    return taken;
  }
  template <class T>
  T fixed() {
    return load<T>(take(sizeof(T)).rest.data());
  }
  u64 leb128(bool isSigned = false) {
    u64 value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const u8 byte = fixed<u8>();
      value |= u64(byte & 127) << shift;
      if (byte < 128) return isSigned && byte & 64 ? value | ~lowBits(shift + 7) : value;
    }
    throw CutShort();
  }
  std::string text() {
    std::string value;
    while (const char c = fixed<char>()) value += c;
    return value;
  }

 private:
  std::span<const u8> rest;
};

void LineTable::addSymbol(const std::string &name, u64 value) {
  constexpr std::string_view PREFIX = "ptx.line.";
  if (name.starts_with(PREFIX)) starts[name.substr(PREFIX.size())] = value;
}

// "Line Number Information" in the DWARF 4 standard.
void LineTable::readUnit(Reader unit) {
  enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, SET_COLUMN };
  enum { CONST_ADD_PC = 8, FIXED_ADVANCE_PC, END_SEQUENCE = 1, SET_ADDRESS };
  if (unit.fixed<u16>() != 4) return;
  Reader header = unit.take(unit.fixed<u32>());
  const u8 step = header.fixed<u8>();
  header.take(2);
  const i8 lineBase = header.fixed<i8>();
  const u8 lineRange = header.fixed<u8>(), firstSpecial = header.fixed<u8>();
  if (!lineRange) return;
  u8 operandCounts[256] = {};
  for (unsigned opcode = 1; opcode < firstSpecial; opcode++)
    operandCounts[opcode] = header.fixed<u8>();
  while (!header.text().empty()) continue;  // folders
  const u32 firstFile = files.size();
  bool isMarked = false;
  for (std::string name; !(name = header.text()).empty();) {
    for (int field = 0; field < 3; field++) header.leb128();
    const auto start = starts.find(name);
    files.push_back({name, start == starts.end() ? 0 : start->second});
    isMarked |= start != starts.end();
  }

  const Row first = {0, firstFile, 1, 0, isMarked, false};
  Row row = first;
  auto emit = [&] {
    if (row.file >= files.size()) throw Reader::CutShort();
    rows.push_back(row);
  };
  while (unit.more()) {
    const u8 opcode = unit.fixed<u8>();
    if (opcode >= firstSpecial) {
      row.address += (opcode - firstSpecial) / lineRange * step;
      row.line += lineBase + (opcode - firstSpecial) % lineRange;
      emit();
      continue;
    }
    switch (opcode) {
      case EXTENDED: {
        Reader body = unit.take(unit.leb128());
        const u8 extended = body.fixed<u8>();
        if (extended == SET_ADDRESS) row.address = body.fixed<u64>();
        if (extended == END_SEQUENCE) row.ends = true, emit(), row = first;
        break;
      }
      case COPY: emit(); break;
      case ADVANCE_PC: row.address += unit.leb128() * step; break;
      case ADVANCE_LINE: row.line += unit.leb128(true); break;
      case SET_FILE: row.file = firstFile + unit.leb128() - 1; break;
      case SET_COLUMN: row.column = unit.leb128(); break;
      case CONST_ADD_PC: row.address += (255 - firstSpecial) / lineRange * step; break;
      case FIXED_ADVANCE_PC: row.address += unit.fixed<u16>(); break;
      default:
        for (unsigned i = 0; i < operandCounts[opcode]; i++) unit.leb128();
    }
  }
}

const LineTable::Row *LineTable::rowAt(u64 address) {
  if (!program.empty()) {
    try {
      for (Reader all(program); all.more();) readUnit(all.take(all.fixed<u32>()));
    } catch (Reader::CutShort) {
      rows.clear();  // ROCm runs code whose tables are damaged
    }
    program = {};
    std::ranges::stable_sort(rows, {}, [](const Row &r) { return std::pair(r.address, !r.ends); });
  }
  const auto after = std::ranges::upper_bound(rows, address, {}, &Row::address);
  return after == rows.begin() || after == rows.end() || after[-1].ends ? nullptr : &after[-1];
}

LineTable::Role LineTable::roleAt(u64 address) {
  const Row *row = rowAt(address);
  if (!row || !row->isMarked) return Unknown;
  return !row->line ? Unplaced : row->column == 2 ? Synchronising : Plain;
}

std::string LineTable::describe(u64 address, const std::string &kernel) {
  const Row *own = rowAt(address), *row = own;
  if (!own) return "";
  while (!row->line && row != &rows.front() && !row[-1].ends) row--;
  while (!row->line && row != &rows.back() && !row[1].ends) row++;
  if (!row->line) return "";
  const File &file = files[row->file];
  const std::string near = row == own ? "" : "near ";
  if (!file.start) return near + file.name + ":" + std::to_string(row->line);
  const bool isKernel = kernel.substr(0, kernel.find('.')) == file.name;
  return near + "PTX line " + std::to_string(file.start + row->line - 1) +
         (isKernel ? "" : " in " + demangled(file.name));
}

std::string demangled(const std::string &symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::string name = symbol.substr(0, symbol.find('.'));  // less a variant's suffix
  const std::unique_ptr<char, decltype(&free)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), free);
  return text ? text.get() : symbol;
}

}  // namespace sim
