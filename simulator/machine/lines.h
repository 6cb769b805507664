// Which line of PTX an instruction came from. docs/formats.md describes ptxc's tables.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "machine/base.h"

namespace sim {

// Addresses are those in the file. The tables are read when they are first asked for.
class LineTable {
 public:
  enum Role {
    Unknown,   // ptxc has not marked this function
    Unplaced,  // it is not an access of the program's, or was moved out of its condition
    Plain,
    Synchronising,
  };

  void setProgram(std::span<const u8> section) { program.assign(section.begin(), section.end()); }
  void addSymbol(const std::string &name, u64 value);

  Role roleAt(u64 address);
  // "PTX line 12", "near PTX line 12 in helper", "kernel.cu:7" or nothing.
  std::string describe(u64 address, const std::string &kernel);

 private:
  struct File {
    std::string name;
    u64 start;  // the line of the PTX on which the function of this name starts, or 0
  };
  struct Row {
    u64 address;
    u32 file, line, column;
    bool isMarked, ends;
  };
  class Reader;

  void readUnit(Reader);
  const Row *rowAt(u64 address);

  std::vector<u8> program;
  std::unordered_map<std::string, u64> starts;
  std::vector<File> files;
  std::vector<Row> rows;
};

// As C++ spells it, if it is such a name.
std::string demangled(const std::string &symbol);

}  // namespace sim
