// Branches, calls, barriers, traps, clocks and the hardware registers.
#include <map>
#include <set>

#include "isa/instruction.h"

namespace sim {
namespace {

// Timing and caches are not modelled, so these do nothing. `Flights` follows the waits.
bool isHint(const std::string &name) {
  static const std::set<std::string_view> HINTS = {"s_nop",
                                                   "s_clause",
                                                   "s_delay_alu",
                                                   "s_setprio",
                                                   "s_inst_prefetch",
                                                   "s_icache_inv",
                                                   "s_set_inst_prefetch_distance",
                                                   "s_gl1_inv",
                                                   "s_incperflevel",
                                                   "s_decperflevel",
                                                   "s_wakeup",
                                                   "s_version",
                                                   "s_ttracedata",
                                                   "s_ttracedata_imm"};
  return HINTS.contains(name) || name.starts_with("s_wait") || name.starts_with("s_dcache_") ||
         name.starts_with("s_prefetch_") || name == "s_buffer_prefetch_data";
}

// Every clock ticks once for each instruction that the device runs.
u64 clock(Wave &wave) {
  wave.launch->changes++;
  return wave.launch->time;
}

void signalBarrier(Wave &wave) {
  wave.signalled = true;
  wave.awaitedPhase = wave.group->phase + 1;
  wave.group->arrived++;
  wave.group->openBarrierIfFull();
}

void awaitBarrier(Wave &wave) {
  if (!wave.signalled) wave.awaitedPhase = wave.group->phase + 1;
  wave.signalled = false;
  wave.state = Wave::AtBarrier;
}

void setMode(Wave &wave, unsigned first, unsigned count, u32 value) {
  const u32 mask = lowBits(count) << first;
  wave.mode.bits = (wave.mode.bits & ~mask) | (value << first & mask);
  if (field(wave.mode.bits, 23, 1)) unknown("the FP16_OVFL mode is not modelled");
}

Action bindHardwareRegister(Statement &s) {
  enum { MODE = 1, STATUS = 2, HW_ID = 4, FLAT_LOW = 20, FLAT_HIGH = 21, HW_ID1 = 23, CYCLES = 29 };
  s.take("hwreg");
  const unsigned id = field(s.word, 0, 6), first = field(s.word, 6, 5);
  const unsigned count = field(s.word, 11, 5) + 1;
  const int generation = s.target.generation;
  const Operand operand = s.operands.empty() ? s.at(0) : s.operands.back().as(Type::U32);
  const bool isFlat = (id == FLAT_LOW || id == FLAT_HIGH) && generation >= 10;
  if (s.name != "s_getreg_b32") {
    if (id == MODE) return [=](Wave &w) { setMode(w, first, count, operand.read(w)); };
    if (isFlat && count == 32)
      return [=](Wave &w) { w.s[FLAT_SCRATCH + id - FLAT_LOW] = operand.read(w); };
    unknown("the hardware register is not modelled");
  }
  std::function<u32(Wave &)> read;
  if (id == MODE) read = [](Wave &w) { return w.mode.bits; };
  else if (id == STATUS && generation < 12)
    read = [](Wave &w) { return w.scc | !w.exec() << 9 | !w.vcc() << 10; };
  else if (isFlat) read = [=](Wave &w) { return w.s[FLAT_SCRATCH + id - FLAT_LOW]; };
  else if (id == HW_ID && generation == 9)  // wave, SIMD and compute unit
    read = [](Wave &w) {
      return w.index / 4 | w.index % 4 << 4 | w.slot / 32 % COMPUTE_UNITS << 8;
    };
  else if (id == HW_ID1 && generation >= 10)
    read = [](Wave &w) {
      return w.index / 4 | w.index % 4 << 8 | w.slot / 32 % COMPUTE_UNITS << 10;
    };
  else if (id == 20 && generation == 9)  // XCC_ID
    read = [](Wave &) { return 0; };
  else if (id == CYCLES && generation >= 10)
    read = [=](Wave &w) { return field(clock(w), 0, generation < 12 ? 20 : 32); };
  else if (id == CYCLES + 1 && generation >= 12) read = [](Wave &w) { return clock(w) >> 32; };
  else unknown("the hardware register is not modelled");
  return [=](Wave &w) { operand.write(w, field(read(w), first, count)); };
}

Action bindBranch(Statement &s) {
  const i64 distance = 4 * i16(s.word);
#define BRANCH(mnemonic, condition) \
  if (s.name == mnemonic) return [=](Wave &w) { w.pc += (condition) ? distance : 0; }
  BRANCH("s_branch", true);
  BRANCH("s_cbranch_scc0", !w.scc);
  BRANCH("s_cbranch_scc1", w.scc);
  BRANCH("s_cbranch_vccz", !w.vcc());
  BRANCH("s_cbranch_vccnz", w.vcc());
  BRANCH("s_cbranch_execz", !w.exec());
  BRANCH("s_cbranch_execnz", w.exec());
#undef BRANCH
  if (s.name == "s_getpc_b64") return [to = s.at(0)](Wave &w) { to.write(w, w.pc); };
  if (s.name == "s_setpc_b64") return [from = s.at(0)](Wave &w) { w.jump(from.read(w)); };
  if (s.name == "s_swappc_b64")
    return [link = s.at(0), from = s.at(1)](Wave &w) {
      const u64 callee = from.read(w);
      link.write(w, w.pc);
      w.call(callee);
    };
  if (s.name == "s_call_b64")
    return [=, link = s.at(0)](Wave &w) { link.write(w, w.pc), w.call(w.pc + distance); };
  return {};
}

}  // namespace

Action bindControl(Statement &s) {
  const std::string &name = s.name;
  const u16 immediate = s.word;
  if (isHint(name)) return s.modifiers.clear(), [](Wave &) {};
  if (Action branch = bindBranch(s)) return branch;
  if (name == "s_endpgm") return [](Wave &w) { w.flights.deliverAll(), w.state = Wave::Ended; };
  if (name == "s_sleep" || name == "s_sleep_var") return [](Wave &w) { w.state = Wave::Yielding; };
  if (name == "s_barrier") return [](Wave &w) { signalBarrier(w), awaitBarrier(w); };
  if (name == "s_barrier_signal" && i64(s.at(0).value) == -1) return signalBarrier;
  if (name == "s_barrier_wait" && immediate == 0xffff) return awaitBarrier;
  if (name == "s_trap" && (immediate & 0xff) == 3) return [](Wave &) {};  // no debugger is attached
  if (name == "s_trap" || name == "s_sethalt")
    return [](Wave &) { throw Fault{Fault::Trap, "trap"}; };
  if (name == "s_memtime") return [to = s.at(0)](Wave &w) { to.write(w, clock(w)); };
  if (name == "s_memrealtime" || (name.starts_with("s_sendmsg_rtn") && (s.word & 0xff) == 0x83))
    return s.take("sendmsg"), [to = s.at(0)](Wave &w) { to.write(w, clock(w)); };
  if (name == "s_sendmsg" && immediate == 1)
    return s.take("sendmsg"), [](Wave &w) { w.launch->interrupted = true; };
  if (name == "s_sendmsg" && immediate == 3 && s.target.generation >= 11)
    return s.take("sendmsg"), [](Wave &) {};  // giving back the vector registers
  if (name == "s_round_mode") return [=](Wave &w) { setMode(w, 0, 4, immediate); };
  if (name == "s_denorm_mode") return [=](Wave &w) { setMode(w, 4, 4, immediate); };
  if (name == "s_getreg_b32" || name.starts_with("s_setreg")) return bindHardwareRegister(s);
  if (name == "s_set_gpr_idx_off") return [](Wave &w) { w.indexing = 0; };
  if (name == "s_set_gpr_idx_on" || name == "s_set_gpr_idx_idx") {
    s.take("gpr_idx");
    const u32 operands = name.ends_with("on") ? field(s.word, 8, 4) : 0;
    return [=, index = s.at(0)](Wave &w) {
      w.s[M0] = (w.s[M0] & ~0xffu) | (index.read(w) & 0xff);
      if (operands) w.indexing = operands, w.s[M0] = (w.s[M0] & ~0xf000u) | operands << 12;
    };
  }
  return {};
}

}  // namespace sim
