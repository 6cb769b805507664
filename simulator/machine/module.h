// A code object, loaded as ROCm loads it.
#pragma once

#include <deque>
#include <span>
#include <unordered_map>

#include "isa/instruction.h"
#include "machine/lines.h"
#include "machine/metadata.h"

namespace sim {

// "Kernel Descriptor" in LLVM's AMDGPU usage guide.
struct Descriptor {
  u32 groupSegmentSize, privateSegmentSize, kernargSize, reserved0;
  i64 entryOffset;
  u32 reserved1[5];
  u32 resources3, resources1, resources2;
  u16 properties, preload;
  u32 reserved2;
};
static_assert(sizeof(Descriptor) == 64);

class Module;

struct Kernel {
  struct Argument {
    std::string kind;
    u32 offset, size;
    bool isHidden() const { return kind.starts_with("hidden_"); }
  };

  Module *module;
  std::string name;
  Descriptor descriptor;
  u64 descriptorAddress;
  std::vector<Argument> arguments;
  u32 kernargSize, explicitSize;  // with and without the hidden arguments
  u32 maxThreads, vgprCount;
  u32 requiredBlock[3];  // zeros when any shape will do
  bool usesDynamicStack;
  unsigned lanes;
  u32 vgprs, agprs, sgprs;  // as the descriptor allocates them
};

class Module {
 public:
  struct Symbol {
    u64 address, size;
    bool isFunction;
  };

  using Externals = std::unordered_map<std::string, u64>;  // addresses for undefined symbols

  // An image in memory has no stated size: pass the most that it could be.
  Module(const Target &, Memory &, int device, std::span<const u8> image, const Externals & = {});
  Module(const Module &) = delete;
  ~Module();

  // Decoded when first reached.
  const Instruction &instructionAt(u64 address, unsigned lanes) {
    const u64 index = std::rotr(address - codeStart, 2);
    const auto &known = decoded[lanes / 64];
    return index < known.size() && known[index] ? *known[index] : decodeAt(address, lanes);
  }
  // The address as llvm-objdump prints it, with its function and its instruction.
  std::string describe(u64 address, unsigned lanes) const;
  std::string lineAt(u64 address, const std::string &kernel) {
    return lines.describe(address - u64(base), kernel);
  }
  LineTable::Role roleAt(u64 address) { return lines.roleAt(address - u64(base)); }

  const Target &target;
  const int device;
  std::unordered_map<std::string, Kernel> kernels;
  std::unordered_map<std::string, Symbol> symbols;
  std::vector<Region> segments;

 private:
  class Image;
  void checkHeader(const Image &) const;
  void loadSegments(const Image &);
  void link(const Image &, const Externals &);
  void readLines(const Image &);
  void readNotes(const Image &);
  void addKernel(const Metadata &);
  u8 *loaded(u64 offset, u64 size) const;
  const Instruction &decodeAt(u64 address, unsigned lanes);

  Memory &memory;
  std::unique_ptr<void, decltype(&free)> block{nullptr, free};
  u8 *base = nullptr;
  u64 size = 0, codeStart = 0, codeSize = 0;
  std::vector<const Instruction *> decoded[2];  // by wave size, then by dword
  std::deque<Instruction> instructions;
  LineTable lines;
};

}  // namespace sim
