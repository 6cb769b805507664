#include "isa/dpp.h"

#include <functional>

namespace sim {
namespace {

std::function<int(int)> parseControl(Statement &s) {
  constexpr u32 ABSENT = ~0u;
  if (u32 n = s.list("quad_perm", ABSENT, 2); n != ABSENT)
    return [=](int lane) { return (lane & ~3) | field(n, 2 * (lane & 3), 2); };
  if (int n = s.number("row_shl"))
    return [=](int lane) { return lane % 16 + n < 16 ? lane + n : -1; };
  if (int n = s.number("row_shr")) return [=](int lane) { return lane % 16 >= n ? lane - n : -1; };
  if (int n = s.number("row_ror"))
    return [=](int lane) { return (lane & ~15) | ((lane - n) & 15); };
  if (int n = s.number("row_xmask", -1); n >= 0) return [=](int lane) { return lane ^ n; };
  for (const char *key : {"row_share", "row_newbcast"})
    if (int n = s.number(key, -1); n >= 0) return [=](int lane) { return (lane & ~15) | n; };
  if (s.flag("row_mirror")) return [](int lane) { return lane ^ 15; };
  if (s.flag("row_half_mirror")) return [](int lane) { return lane ^ 7; };
  if (s.flag("wave_shl")) return [](int lane) { return lane < 63 ? lane + 1 : -1; };
  if (s.flag("wave_shr")) return [](int lane) { return lane - 1; };
  if (s.flag("wave_rol")) return [](int lane) { return (lane + 1) & 63; };
  if (s.flag("wave_ror")) return [](int lane) { return (lane - 1) & 63; };
  if (int n = s.number("row_bcast"))
    return [=](int lane) { return lane <= n ? -1 : n == 15 ? (lane & ~15) - 1 : 31; };
  return {};
}

}  // namespace

std::optional<Dpp> Dpp::parse(Statement &s) {
  if (s.modifiers.empty()) return {};
  Dpp dpp;
  if (u32 selectors = s.list("dpp8", ~0u, 3); selectors != ~0u) {
    for (int lane = 0; lane < 64; lane++)
      dpp.from[lane] = (lane & ~7) | field(selectors, 3 * (lane & 7), 3);
    dpp.enabled = ~0ull;
    dpp.zeroForInvalid = true;
  } else if (auto control = parseControl(s)) {
    const u32 rows = s.number("row_mask", 15), banks = s.number("bank_mask", 15);
    dpp.enabled = 0;
    for (int lane = 0; lane < 64; lane++) {
      dpp.from[lane] = control(lane);
      dpp.enabled |= u64(rows >> lane / 16 & banks >> lane / 4 % 4 & 1) << lane;
    }
    dpp.zeroForInvalid = s.flag("bound_ctrl");
  } else {
    return {};
  }
  dpp.fetchesInactive = s.number("fi");
  return dpp;
}

u64 Dpp::writers(u64 exec) const {
  u64 mask = exec & enabled;
  if (!zeroForInvalid)
    forEachLane(mask, [&](unsigned lane) {
      if (from[lane] < 0 || !(fetchesInactive || exec >> from[lane] & 1)) mask &= ~(1ull << lane);
    });
  return mask;
}

void Dpp::gather(u32 *to, const u32 *row, u64 exec, unsigned lanes) const {
  for (unsigned lane = 0; lane < lanes; lane++)
    to[lane] = from[lane] >= 0 && (fetchesInactive || exec >> from[lane] & 1) ? row[from[lane]] : 0;
}

}  // namespace sim
