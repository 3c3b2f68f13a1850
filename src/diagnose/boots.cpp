#include "diagnose/boots.h"

#include "diagnose/timeline.h"

namespace backstay {

using namespace std::chrono_literals;

BootDelay learn_boot_delay(const std::vector<Story>& stories) {
  std::vector<Duration> delays;
  for (const Story& story : stories) {
    for (const Source& source : story.sources) {
      if (source.channel != Channel::kBmc || !story.presence) continue;
      for (const Time bmc : bmc_boots(source)) {
        const auto host = std::ranges::lower_bound(story.presence->boots, bmc - 20min);
        if (host != story.presence->boots.end() && *host - bmc < 20min) delays.push_back(*host - bmc);
      }
    }
  }
  const BootDelay any;
  if (delays.size() < 5) return any;
  const Duration usual = median(delays);
  const Duration slack = std::max<Duration>(3 * (quantile(delays, 0.75) - quantile(delays, 0.25)), 3min);
  if (usual < any.least || usual > any.most || slack > 10min) return any;
  return {usual, std::max(usual - slack, any.least), usual + slack};
}

std::vector<Time> bmc_boots(const Source& bmc) {
  std::vector<Time> boots;
  for (const Burst& burst : bmc.bursts) {
    const auto& name = burst.glyph->name;
    if (name != "host.power_on" && name != "host.reset" && name != "host.boot") continue;
    if (boots.empty() || std::chrono::abs(burst.first - boots.back()) > 2min) boots.push_back(burst.first);
  }
  return boots;
}

int shared_boots(const std::vector<Time>& bmc, const std::vector<Time>& host, Duration shift,
                 const BootDelay& delay) {
  return static_cast<int>(std::ranges::count_if(host, [&](Time started) {
    return std::ranges::any_of(bmc, [&](Time powered) {
      return started - powered - shift >= delay.least && started - powered - shift <= delay.most;
    });
  }));
}

std::vector<Duration> shifts_by_boots(const std::vector<Time>& bmc, const std::vector<Time>& host,
                                      const BootDelay& delay) {
  constexpr std::size_t kNewest = 4;
  std::vector<Duration> shifts;
  for (std::size_t i = 1; i <= std::min(kNewest, host.size()); ++i) {
    for (std::size_t j = 1; j <= std::min(kNewest, bmc.size()); ++j)
      shifts.push_back(host[host.size() - i] - delay.usual - bmc[bmc.size() - j]);
  }
  std::ranges::stable_sort(shifts, std::greater(),
                           [&](Duration shift) { return shared_boots(bmc, host, shift, delay); });
  return shifts;
}

}  // namespace backstay
