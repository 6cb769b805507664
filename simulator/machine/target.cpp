#include "machine/target.h"

#include <cstdlib>

namespace sim {

std::vector<const Target *> chosenTargets() {
  const char *given = getenv("PTXC_SIM_ARCH");
  const std::string names = given && *given ? given : "gfx1100";
  std::vector<const Target *> chosen;
  for (size_t start = 0; start <= names.size();) {
    const std::string name = names.substr(start, names.find(',', start) - start);
    start += name.size() + 1;
    std::string known;
    const Target *&found = chosen.emplace_back();
    for (const Target &target : TARGETS) {
      known += std::string(" ") + target.name;
      if (name == target.name) found = &target;
    }
    if (found && chosen.size() <= 64) continue;
    fprintf(stderr, "simulator: PTXC_SIM_ARCH names \"%s\"; it takes up to 64 of:%s\n",
            name.c_str(), known.c_str());
    return {};
  }
  return chosen;
}

}  // namespace sim
