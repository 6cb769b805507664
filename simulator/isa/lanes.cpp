// Vector instructions that move values between lanes or registers, or depend on the lane's number.
#include <algorithm>
#include <array>

#include "isa/instruction.h"

namespace sim {
namespace {

using Row = std::array<u32, 64>;

Row copyOf(const Wave &wave, const Operand &operand) {
  Row row;
  std::copy_n(wave.row(operand.reg), wave.lanes, row.begin());
  return row;
}

Action bindPermuteInRows(Statement &s) {
  const u32 select = s.list("op_sel"), across = s.name.starts_with("v_permlanex") ? 16 : 0;
  const bool fetchesInactive = select & 1, zeroForInactive = select & 2;
  const Operand low = s.at(2).as(Type::U32), high = s.operands.back().as(Type::U32);
  return [=, to = s.at(0), from = s.at(1)](Wave &w) {
    const Row values = copyOf(w, from);
    const u64 exec = w.exec(), selectors = u32(low.read(w)) | high.read(w) << 32;
    forEachLane(exec, [&](unsigned lane) {
      const u32 chosen =
          low.kind == Operand::Vector ? low.read(w, lane) : selectors >> 4 * (lane % 16);
      const unsigned source = ((lane & ~15) ^ across) | (chosen & 15);
      if (fetchesInactive || exec >> source & 1) w.row(to.reg)[lane] = values[source];
      else if (zeroForInactive) w.row(to.reg)[lane] = 0;
    });
  };
}

// Swaps the odd rows of the first register with the even rows of the second.
Action bindRowSwap(Statement &s) {
  const unsigned size = s.name == "v_permlane16_swap_b32" ? 16 : 32;
  const bool fetchesInactive = s.number("fi"), zeroForInactive = s.flag("bound_ctrl");
  return [=, a = s.at(0), b = s.at(1)](Wave &w) {
    const Row first = copyOf(w, a), second = copyOf(w, b);
    const u64 exec = w.exec();
    forEachLane(exec, [&](unsigned lane) {
      u32 &to = w.row(lane & size ? a.reg : b.reg)[lane];
      if (fetchesInactive || exec >> (lane ^ size) & 1)
        to = (lane & size ? second : first)[lane ^ size];
      else if (zeroForInactive) to = 0;
    });
  };
}

Action bindRelativeMove(Statement &s) {
  const bool fromIndexed = s.name != "v_movreld_b32", toIndexed = s.name != "v_movrels_b32";
  return [=, to = s.at(0), from = s.at(1).as(Type::U32)](Wave &w) {
    if (!w.exec()) return;
    const u32 *source = fromIndexed ? w.indexedRow(u32(from.reg + w.s[M0])) : nullptr;
    u32 *row = w.indexedRow(u32(to.reg + (toIndexed ? w.s[M0] : 0)));
    forEachLane(w.exec(),
                [&](unsigned lane) { row[lane] = source ? source[lane] : from.read(w, lane); });
  };
}

}  // namespace

Action bindLanes(Statement &s) {
  const std::string &name = s.name;
  auto source = [&](size_t index) { return s.at(index).as(Type::U32); };
  if (name == "v_readlane_b32")
    return [to = s.at(0), from = source(1), lane = source(2)](Wave &w) {
      to.write(w, from.read(w, lane.read(w) % w.lanes));
    };
  if (name == "v_readfirstlane_b32")
    return [to = s.at(0), from = source(1)](Wave &w) {
      to.write(w, from.read(w, w.exec() ? std::countr_zero(w.exec()) : 0));
    };
  if (name == "v_writelane_b32")
    return [to = s.at(0), from = source(1), lane = source(2)](Wave &w) {
      w.row(to.reg)[lane.read(w) % w.lanes] = from.read(w);
    };
  if (name.starts_with("v_mbcnt_")) {
    const unsigned shift = name == "v_mbcnt_hi_u32_b32" ? 32 : 0;
    return [=, to = s.at(0), mask = source(1), base = source(2)](Wave &w) {
      forEachLane(w.exec(), [&](unsigned lane) {
        w.row(to.reg)[lane] =
            std::popcount(mask.read(w, lane) & u32(lowBits(lane) >> shift)) + base.read(w, lane);
      });
    };
  }
  if (name == "v_swap_b32" || name == "v_swap_b16") {
    const u32 mask = name == "v_swap_b32" ? ~0u : 0xffff;
    return [=, a = s.at(0), b = s.at(1)](Wave &w) {
      forEachLane(w.exec(), [&](unsigned lane) {
        u32 &x = w.row(a.reg)[lane], &y = w.row(b.reg)[lane];
        const u32 difference = (x >> 16 * a.high ^ y >> 16 * b.high) & mask;
        x ^= difference << 16 * a.high;
        y ^= difference << 16 * b.high;
      });
    };
  }
  if (name == "v_permlane64_b32")
    return [to = s.at(0), from = s.at(1)](Wave &w) {
      if (w.lanes == 32) return;
      const Row values = copyOf(w, from);
      forEachLane(w.exec(), [&](unsigned lane) { w.row(to.reg)[lane] = values[lane ^ 32]; });
    };
  if (name.starts_with("v_permlane"))
    return name.ends_with("_swap_b32") ? bindRowSwap(s) : bindPermuteInRows(s);
  if (name == "v_movreld_b32" || name == "v_movrels_b32" || name == "v_movrelsd_b32")
    return bindRelativeMove(s);
  return {};
}

}  // namespace sim
