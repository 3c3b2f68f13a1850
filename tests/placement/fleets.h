#pragma once

#include "base/text.h"
#include "cli/place.h"
#include "support/support.h"

namespace backstay::placement {

// Leaves l0 to l3 with n01 to n16, two under each spine.
inline constexpr std::string_view kSixteen =
    "SwitchName=l0 Nodes=n[01-04]\nSwitchName=l1 Nodes=n[05-08]\n"
    "SwitchName=l2 Nodes=n[09-12]\nSwitchName=l3 Nodes=n[13-16]\n"
    "SwitchName=s0 Switches=l[0-1]\nSwitchName=s1 Switches=l[2-3]\nSwitchName=core Switches=s[0-1]\n";

// Runs `place` with these words, parted by spaces. An empty `health` is left out.
inline Outcome place_on(std::string_view topology, std::string_view health, std::string_view flags) {
  const Scratch scratch;
  std::vector<std::string> words{"place", "--topology", scratch.write("topology.conf", topology)};
  if (!health.empty()) words.insert(words.end(), {"--health", scratch.write("health.csv", health)});
  for (const std::string_view flag : split(flags, ' ')) words.emplace_back(flag);
  return run({place_command()}, words);
}

// The host list, or else the error.
inline std::string chosen(std::string_view health, std::string_view flags,
                          std::string_view topology = kSixteen) {
  const Outcome outcome = place_on(topology, health, std::string(flags) + " --format hostlist");
  return std::string(trim(outcome.status == 0 ? outcome.out : outcome.err));
}

// All sixteen are healthy at nominal speed, unless a further row says worse.
inline std::string sixteen_with(std::string_view rows) {
  return "host,state,speed,risk\nn[01-16],healthy,1,low\n" + std::string(rows);
}

}  // namespace backstay::placement
