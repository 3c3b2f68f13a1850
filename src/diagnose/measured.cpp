#include "diagnose/measured.h"

#include <algorithm>

#include "base/words.h"
#include "diagnose/boots.h"
#include "diagnose/deaths.h"
#include "logs/collection_reader.h"
#include "logs/marker_entry.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using std::chrono::abs;

// A reading takes time to arrive, and a BMC gives whole seconds, slowly.
constexpr Duration kHostTolerance = 2s;
constexpr Duration kBmcTolerance = 5s;

struct ClockReading {
  Time shown;
  Time asked;
  bool has_date = false;

  Duration shift() const { return asked - shown; }
};

// The latest.
std::optional<ClockReading> reading_of(const Story& story, std::string_view clock) {
  std::optional<ClockReading> found;
  for (const Source& note : story.sources) {
    for (const Burst& burst :
         note.channel == Channel::kTool ? std::span(note.bursts) : std::span<const Burst>()) {
      if (burst.component == clock && burst.glyph->name == kClockReading && burst.true_time &&
          (!found || *burst.true_time > found->asked))
        found = {burst.first, *burst.true_time, note.has_dates()};
    }
  }
  return found;
}

std::string_view file_of(const Source& source) { return last_name(source.origin.path); }

// A reading tells of the clock as it is now. If that was set since, the log's entries are of another clock.
std::optional<Duration> bmc_shift(const Source& bmc, const Story& story, Duration own_error) {
  const auto reading = reading_of(story, file_of(bmc));
  if (!reading || bmc.known_error || bmc.clock == Clock::kNone || reading->has_date != bmc.has_dates() ||
      bmc.last > reading->shown + 10min)
    return std::nullopt;
  const Duration shift = std::chrono::round<std::chrono::seconds>(reading->shift() + own_error);
  if (abs(shift) > kBmcTolerance) return shift;
  // Many hosts set their BMC's clock as they boot.
  const Burst* fault = last_fault(bmc);
  const bool booted_since =
      fault != nullptr && !was_up_through(story, fault->first) &&
      (reading_of(story, "uptime") ||
       std::ranges::any_of(bmc_boots(bmc), [&](Time boot) { return boot > fault->first; }));
  return booted_since ? std::nullopt : std::optional(Duration(0));
}

}  // namespace

MeasuredClocks::MeasuredClocks(const std::vector<Story>& stories) {
  // The collector has one vote, and wins a tie.
  std::vector<Duration> ahead{0s};
  for (const Story& story : stories) {
    if (const auto reading = reading_of(story, "host")) ahead.push_back(-reading->shift());
  }
  std::ranges::sort(ahead);
  const Duration usual = std::ranges::min(ahead[(ahead.size() - 1) / 2], ahead[ahead.size() / 2], {},
                                          [](Duration error) { return abs(error); });
  if (abs(usual) > kHostTolerance) own_error_ = usual;
}

std::optional<Duration> MeasuredClocks::shift_of(const Source& source, const Story& story) const {
  if (source.channel == Channel::kBmc) return bmc_shift(source, story, own_error_);
  const bool is_hosts_own = source.channel == Channel::kSystem || file_of(source) == "nvidia-smi.txt" ||
                            file_of(source) == "fabricmanager.log" || file_of(source) == kMarkersFile;
  if (!is_hosts_own || source.clock == Clock::kNone) return std::nullopt;
  // Another log that counts from boot may be of an earlier boot.
  if (source.clock == Clock::kUptime && file_of(source) != "dmesg.txt") return std::nullopt;
  const auto reading =
      reading_of(story, source.clock == Clock::kExact ? "host" : (source.has_dates() ? "local" : "uptime"));
  if (!reading) return std::nullopt;
  const Duration shift = reading->shift() + own_error_;
  if (!source.has_dates()) return shift;
  using QuarterHours = std::chrono::duration<std::int64_t, std::ratio<900>>;
  const Duration zone = std::chrono::round<QuarterHours>(shift);
  return abs(shift - zone) <= kHostTolerance ? zone : std::chrono::round<std::chrono::seconds>(shift);
}

FromLocal collected_zone(const std::vector<Story>& stories) {
  for (const Story& story : stories) {
    if (const auto site = reading_of(story, "site"))
      return [shift = site->shift()](Time local) { return local + shift; };
  }
  return {};
}

bool was_up_through(const Story& story, Time time) {
  const auto uptime = reading_of(story, "uptime");
  return uptime && Time(uptime->shift()) < time && uptime->asked > time;
}

}  // namespace backstay
