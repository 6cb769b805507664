#include "machine/module.h"

#include <elf.h>

#include <algorithm>

namespace sim {
namespace {

[[noreturn]] void refuse(const std::string &why) { throw Fault{Fault::Image, why}; }

}  // namespace

class Module::Image {
 public:
  explicit Image(std::span<const u8> all) : all(all) {
    if (memcmp(bytes(0, SELFMAG).data(), ELFMAG, SELFMAG)) refuse("it is not an ELF file");
    header = at<Elf64_Ehdr>(0);
  }
  std::span<const u8> bytes(u64 offset, u64 size) const {
    if (offset > all.size() || size > all.size() - offset) refuse("it is cut short");
    return all.subspan(offset, size);
  }
  template <class T>
  T at(u64 offset, u64 index = 0) const {
    return load<T>(bytes(offset + index * sizeof(T), sizeof(T)).data());
  }
  std::vector<Elf64_Phdr> segments(u32 type) const {
    std::vector<Elf64_Phdr> found;
    for (unsigned i = 0; i < header.e_phnum; i++)
      if (auto segment = at<Elf64_Phdr>(header.e_phoff, i); segment.p_type == type)
        found.push_back(segment);
    return found;
  }
  Elf64_Shdr section(u64 index) const {
    if (index >= header.e_shnum) refuse("a section is missing");
    return at<Elf64_Shdr>(header.e_shoff, index);
  }
  std::string text(u64 table, u64 offset) const {
    const Elf64_Shdr strings = section(table);
    if (offset >= strings.sh_size) refuse("a symbol or a section has no name");
    const auto rest = bytes(strings.sh_offset, strings.sh_size).subspan(offset);
    return {rest.begin(), std::ranges::find(rest, 0)};
  }

  Elf64_Ehdr header;

 private:
  std::span<const u8> all;
};

Module::Module(const Target &target, Memory &memory, int device, std::span<const u8> bytes,
               const Externals &externals)
    : target(target), device(device), memory(memory) {
  const Image image(bytes);
  checkHeader(image);
  loadSegments(image);
  link(image, externals);
  readNotes(image);
  readLines(image);
  for (const Region &segment : segments) memory.add(segment);
}

Module::~Module() {
  for (const Region &segment : segments) memory.remove(segment.base);
}

void Module::checkHeader(const Image &image) const {
  constexpr int HSA = 64, VERSION_4 = 2, VERSION_6 = 4;
  const Elf64_Ehdr &h = image.header;
  if (h.e_ident[EI_CLASS] != ELFCLASS64 || h.e_machine != EM_AMDGPU || h.e_ident[EI_OSABI] != HSA)
    refuse("it is not an AMD HSA code object");
  if (h.e_type != ET_DYN) refuse("it is not linked");
  if (h.e_ident[EI_ABIVERSION] < VERSION_4 || h.e_ident[EI_ABIVERSION] > VERSION_6)
    refuse("its code object version is not 4, 5 or 6");
  const u8 machine = h.e_flags;
  if (machine != target.elfMachine && machine != target.genericMachine) {
    const auto other = std::ranges::find(TARGETS, machine, &Target::elfMachine);
    throw Fault{Fault::WrongTarget,
                "it is for " + (other == std::end(TARGETS) ? "GPU " + hex(machine) : other->name) +
                    ", and the device is a " + target.name};
  }
  // The simulated Instinct cards have XNACK off and SRAM ECC on, as they are shipped.
  if (field(h.e_flags, 8, 2) == 3 || field(h.e_flags, 10, 2) == 2)
    throw Fault{Fault::WrongTarget, "it needs xnack+ or sramecc-"};
}

void Module::loadSegments(const Image &image) {
  const auto loads = image.segments(PT_LOAD);
  u64 alignment = 4096;
  for (const Elf64_Phdr &segment : loads) {
    if ((segment.p_vaddr | segment.p_memsz | segment.p_align) >> 36 ||
        segment.p_filesz > segment.p_memsz)
      refuse("a segment is malformed");
    size = std::max(size, segment.p_vaddr + segment.p_memsz);
    alignment = std::max(alignment, std::bit_ceil(segment.p_align));
  }
  if (size <= DEVICE_BYTES) block.reset(calloc(size + alignment, 1));
  if (!block) throw std::bad_alloc();
  base = reinterpret_cast<u8 *>(roundUp(u64(block.get()), alignment));
  for (const Elf64_Phdr &segment : loads) {
    u8 *start = loaded(segment.p_vaddr, segment.p_memsz);
    std::ranges::copy(image.bytes(segment.p_offset, segment.p_filesz), start);
    if (segment.p_memsz)
      segments.push_back({u64(start), segment.p_memsz, Region::Module, device, EVERY_DEVICE,
                          segment.p_flags & PF_W ? EVERY_DEVICE : 0});
    if (segment.p_flags & PF_X) codeStart = u64(start), codeSize = segment.p_memsz;
  }
}

u8 *Module::loaded(u64 offset, u64 count) const {
  if (offset > size || count > size - offset) refuse("an address lies outside its segments");
  return base + offset;
}

void Module::link(const Image &image, const Externals &externals) {
  enum { ABS32_LO = 1, ABS32_HI = 2, ABS64 = 3, ABS32 = 6, RELATIVE64 = 13 };
  const u64 start = u64(base);
  for (unsigned i = 0; i < image.header.e_shnum; i++) {
    const Elf64_Shdr section = image.section(i);
    for (u64 n = 1; section.sh_type == SHT_DYNSYM && n < section.sh_size / sizeof(Elf64_Sym); n++) {
      const auto symbol = image.at<Elf64_Sym>(section.sh_offset, n);
      const std::string name = image.text(section.sh_link, symbol.st_name);
      if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS)
        symbols[name] = {u64(loaded(symbol.st_value, symbol.st_size)), symbol.st_size,
                         ELF64_ST_TYPE(symbol.st_info) == STT_FUNC};
    }
    if (section.sh_type != SHT_RELA || !(section.sh_flags & SHF_ALLOC)) continue;
    for (u64 n = 0; n < section.sh_size / sizeof(Elf64_Rela); n++) {
      const auto relocation = image.at<Elf64_Rela>(section.sh_offset, n);
      const u32 type = ELF64_R_TYPE(relocation.r_info);
      u64 value = start + relocation.r_addend;
      if (type != RELATIVE64) {
        const Elf64_Shdr table = image.section(section.sh_link);
        const auto symbol = image.at<Elf64_Sym>(table.sh_offset, ELF64_R_SYM(relocation.r_info));
        if (symbol.st_shndx != SHN_UNDEF) {
          value += symbol.st_value;
        } else {  // as in ROCr, an undefined symbol matters only here, where it is used
          const std::string name = image.text(table.sh_link, symbol.st_name);
          if (!externals.contains(name)) refuse("the symbol " + name + " is undefined");
          value += externals.at(name) - start;
        }
      }
      if (type == ABS64 || type == RELATIVE64) store(loaded(relocation.r_offset, 8), value);
      else if (type == ABS32_LO || type == ABS32) store<u32>(loaded(relocation.r_offset, 4), value);
      else if (type == ABS32_HI) store<u32>(loaded(relocation.r_offset, 4), value >> 32);
      else refuse("ROCm's loader has no relocation of type " + std::to_string(type));
    }
  }
}

void Module::readLines(const Image &image) {
  for (unsigned i = 0; i < image.header.e_shnum; i++) {
    const Elf64_Shdr section = image.section(i);
    if (image.text(image.header.e_shstrndx, section.sh_name) == ".debug_line")
      lines.setProgram(image.bytes(section.sh_offset, section.sh_size));
    for (u64 n = 1; section.sh_type == SHT_SYMTAB && n < section.sh_size / sizeof(Elf64_Sym); n++)
      if (const auto symbol = image.at<Elf64_Sym>(section.sh_offset, n); symbol.st_shndx == SHN_ABS)
        lines.addSymbol(image.text(section.sh_link, symbol.st_name), symbol.st_value);
  }
}

void Module::readNotes(const Image &image) {
  constexpr u32 METADATA = 32;
  bool found = false;
  for (const Elf64_Phdr &segment : image.segments(PT_NOTE))
    for (u64 at = segment.p_offset; at < segment.p_offset + segment.p_filesz;) {
      const auto note = image.at<Elf64_Nhdr>(at);
      at += sizeof note + roundUp(note.n_namesz, 4);
      auto body = image.bytes(at, note.n_descsz);
      at += roundUp(note.n_descsz, 4);
      if (note.n_type != METADATA) continue;
      found = true;
      const Metadata document = Metadata::parse(body);
      for (const Metadata &kernel : document["amdhsa.kernels"].items) addKernel(kernel);
    }
  if (!found) refuse("it has no metadata");
}

void Module::addKernel(const Metadata &m) {
  const std::string &name = m[".name"].text;
  const auto symbol = symbols.find(m[".symbol"].text);
  if (symbol == symbols.end() || symbol->second.size != sizeof(Descriptor))
    refuse("the kernel " + name + " has no descriptor");
  Kernel &k = kernels[name] = {};
  k.module = this;
  k.name = name;
  k.descriptorAddress = symbol->second.address;
  const Descriptor &d = k.descriptor = load<Descriptor>((u8 *)k.descriptorAddress);
  k.kernargSize = m[".kernarg_segment_size"].number;
  k.maxThreads = m[".max_flat_workgroup_size"].number;
  k.vgprCount = m[".vgpr_count"].number;
  k.usesDynamicStack = m[".uses_dynamic_stack"].number;
  for (size_t i = 0; i < m[".reqd_workgroup_size"].items.size() && i < 3; i++)
    k.requiredBlock[i] = m[".reqd_workgroup_size"].items[i].number;
  for (const Metadata &a : m[".args"].items) {
    const Kernel::Argument argument{a[".value_kind"].text, u32(a[".offset"].number),
                                    u32(a[".size"].number)};
    if (u64(argument.offset) + argument.size > k.kernargSize)
      refuse("an argument of " + name + " lies outside its segment");
    if (!argument.isHidden())
      k.explicitSize = std::max(k.explicitSize, argument.offset + argument.size);
    k.arguments.push_back(argument);
  }
  k.lanes = !target.isCdna() && field(d.properties, 10, 1) ? 32 : 64;
  k.vgprs = (field(d.resources1, 0, 6) + 1) * (target.isCdna() || k.lanes == 32 ? 8 : 4);
  k.sgprs = target.isCdna() ? (field(d.resources1, 6, 4) + 1) * 8 : VCC;
  if (target.isCdna()) {
    const u32 accumulationOffset = (field(d.resources3, 0, 6) + 1) * 4;
    if (accumulationOffset > k.vgprs) refuse("the descriptor of " + name + " is malformed");
    k.agprs = k.vgprs - accumulationOffset;
    k.vgprs = accumulationOffset;
  }
}

const Instruction &Module::decodeAt(u64 address, unsigned lanes) {
  const u64 offset = address - codeStart;
  if (offset % 4 || offset / 4 >= codeSize / 4)
    throw Fault{Fault::Address, "execution left the code"};
  instructions.push_back(decode(target, lanes, (const u8 *)address, codeSize - offset));
  decoded[lanes / 64].resize(codeSize / 4);
  return *(decoded[lanes / 64][offset / 4] = &instructions.back());
}

std::string Module::describe(u64 address, unsigned lanes) const {
  const u64 offset = address - codeStart;
  if (offset % 4 || offset / 4 >= codeSize / 4) return hex(address);
  std::string text = hex(address - u64(base));
  for (const auto &[name, symbol] : symbols)
    if (symbol.isFunction && address - symbol.address < symbol.size) {
      text += " <" + name + "+" + hex(address - symbol.address) + ">";
      break;
    }
  u8 length;
  return text + ": " + disassemble(target, lanes, (const u8 *)address, codeSize - offset, length);
}

}  // namespace sim
