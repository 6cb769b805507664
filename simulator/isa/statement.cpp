#include "isa/statement.h"

#include <algorithm>
#include <cstdlib>

namespace sim {
namespace {

using std::string_view;

bool unwrap(string_view &text, string_view open, string_view close) {
  if (!text.starts_with(open) || !text.ends_with(close)) return false;
  text = text.substr(open.size(), text.size() - open.size() - close.size());
  return true;
}

bool isDigit(char c) { return c >= '0' && c <= '9'; }

// The `7` or `[4:7]` after a register file's name.
bool parseRegisters(string_view text, string_view file, u16 first, Operand &operand) {
  if (!unwrap(text, file, "") || text.empty()) return false;
  const bool range = unwrap(text, "[", "]");
  if (!isDigit(text[0])) return false;
  char *end;
  const long low = strtol(text.data(), &end, 10);
  operand.reg = first + low;
  if (range) operand.count = strtol(end + 1, nullptr, 10) - low + 1;
  operand.high = text.ends_with(".h");
  return true;
}

std::optional<Operand> parseOperand(string_view text) {
  static constexpr struct {
    string_view name;
    Operand::Kind kind;
    u16 reg = 0;
    u8 count = 1;
    u64 value = 0;
  } NAMED[] = {
      {"off", Operand::Off},
      {"null", Operand::Null},
      {"vcc", Operand::Scalar, VCC, 2},
      {"vcc_lo", Operand::Scalar, VCC},
      {"vcc_hi", Operand::Scalar, VCC + 1},
      {"exec", Operand::Scalar, EXEC, 2},
      {"exec_lo", Operand::Scalar, EXEC},
      {"exec_hi", Operand::Scalar, EXEC + 1},
      {"m0", Operand::Scalar, M0},
      {"flat_scratch", Operand::Scalar, FLAT_SCRATCH, 2},
      {"flat_scratch_lo", Operand::Scalar, FLAT_SCRATCH},
      {"flat_scratch_hi", Operand::Scalar, FLAT_SCRATCH + 1},
      {"src_scc", Operand::Scc},
      {"src_vccz", Operand::VccZero},
      {"src_execz", Operand::ExecZero},
      {"src_shared_base", Operand::Integer, 0, 1, SHARED_APERTURE},
      {"src_shared_limit", Operand::Integer, 0, 1, SHARED_APERTURE + 0xffffffff},
      {"src_private_base", Operand::Integer, 0, 1, PRIVATE_APERTURE},
      {"src_private_limit", Operand::Integer, 0, 1, PRIVATE_APERTURE + 0xffffffff},
  };
  Operand operand;
  operand.sext = unwrap(text, "sext(", ")");
  operand.neg = unwrap(text, "neg(", ")");
  if (text.size() > 1 && text[0] == '-' && !isDigit(text[1])) operand.neg = unwrap(text, "-", "");
  operand.abs = unwrap(text, "|", "|");
  unwrap(text, "lit(", ")");
  if (text.empty()) return {};

  if (isDigit(text[0]) || text[0] == '-') {
    const std::string digits(text);
    if (text.find('.') != text.npos) {
      // Not strtod, which follows the host program's locale.
      const double size = text.find(".159") != text.npos ? 0.15915494309189532
                          : text.ends_with(".5")         ? 0.5
                                                         : std::abs(atoi(digits.c_str()));
      operand.kind = Operand::Real;
      operand.value = bit_cast<u64>(text[0] == '-' ? -size : size);
    } else {
      operand.kind = text.starts_with("0x") ? Operand::Literal : Operand::Integer;
      operand.value = strtoull(digits.c_str(), nullptr, 0);
    }
  } else if (parseRegisters(text, "v", 0, operand) || parseRegisters(text, "a", AGPR, operand)) {
    operand.kind = Operand::Vector;
  } else if (parseRegisters(text, "s", 0, operand) || parseRegisters(text, "ttmp", TTMP, operand)) {
    operand.kind = Operand::Scalar;
  } else {
    auto named = std::ranges::find_if(NAMED, [&](auto &row) { return row.name == text; });
    if (named == std::end(NAMED)) return {};
    operand.kind = named->kind;
    operand.reg = named->reg;
    operand.count = named->count;
    operand.value = named->value;
  }
  return operand;
}

// Splits at spaces and commas that are outside brackets.
std::vector<string_view> words(string_view text) {
  std::vector<string_view> found;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i <= text.size(); i++) {
    const char c = i < text.size() ? text[i] : ' ';
    depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    if (depth || (c != ' ' && c != ',' && c != '\t')) continue;
    if (i > start) found.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  return found;
}

}  // namespace

void unknown(const std::string &detail) {
  throw Fault{Fault::Instruction, "unknown instruction" + (detail.empty() ? "" : ": " + detail)};
}

Operand Operand::as(Type type) const {
  Operand typed = *this;
  if (kind == Real) {
    const double real = bit_cast<double>(value);
    const u32 single = bit_cast<u32>(float(real));
    typed.value = bitsOf(type) == 64   ? value
                  : type == Type::F16  ? bit_cast<u16>(_Float16(float(real)))
                  : type == Type::BF16 ? single >> 16
                                       : single;
  } else if (kind == Literal && !(value >> 32)) {
    typed.value = type == Type::F64 ? value << 32 : type == Type::I64 ? i64(i32(value)) : value;
  }
  if (kind == Real || kind == Literal) typed.kind = Integer;
  return typed;
}

Statement::Statement(string_view text, const Target &target, unsigned lanes, u32 word)
    : target(target), lanes(lanes), word(word) {
  // The disassembler reports a bad operand in a comment.
  const std::vector<string_view> parts = words(text);
  if (parts.empty() || text.find("/*") != text.npos) unknown();
  string_view mnemonic = parts[0];
  for (string_view suffix : {"_dpp", "_sdwa", "_e32", "_e64"}) unwrap(mnemonic, "", suffix);
  name = mnemonic;
  for (size_t i = 1; i < parts.size(); i++) {
    if (auto operand = parseOperand(parts[i])) {
      operands.push_back(*operand);
    } else {
      const size_t end = std::min(parts[i].find_first_of(":("), parts[i].size());
      modifiers.emplace_back(parts[i].substr(0, end),
                             parts[i].substr(std::min(end + 1, parts[i].size())));
    }
  }
}

const Operand &Statement::at(size_t index) const {
  if (index >= operands.size()) unknown("an operand is not modelled");
  return operands[index];
}

std::optional<std::string> Statement::take(string_view key) {
  auto found = std::ranges::find_if(modifiers, [&](auto &pair) { return pair.first == key; });
  if (found == modifiers.end()) return {};
  std::string value = found->second;
  modifiers.erase(found);
  return value;
}

i64 Statement::number(string_view key, i64 otherwise) {
  const auto text = take(key);
  return text ? strtoll(text->c_str(), nullptr, 0) : otherwise;
}

u32 Statement::list(string_view key, u32 otherwise, unsigned itemBits) {
  const auto text = take(key);
  if (!text) return otherwise;
  u32 bits = 0, shift = 0;
  for (char c : *text)
    if (isDigit(c)) bits |= u32(c - '0') << shift, shift += itemBits;
  return bits;
}

}  // namespace sim
