#include "agent/outbox.h"

#include <algorithm>
#include <tuple>

namespace backstay::fleet {
namespace {

// A report is sent before it is saved, so a run may have used more numbers than it left word of. The next
// goes on from the clock, which it cannot have outrun, and from further on in case the clock was set back.
std::uint64_t first_number(std::uint64_t last_saved, Time now) {
  constexpr std::uint64_t kMargin = 10'000;
  const auto clock = std::chrono::floor<std::chrono::milliseconds>(now).time_since_epoch().count();
  return std::max<std::uint64_t>(last_saved + kMargin, std::max<std::int64_t>(clock, 0));
}

bool says_the_same(const AgentReport& a, const AgentReport& b) {
  const auto gist = [](const AgentReport& report) {
    return std::tie(report.boot_id, report.status, report.hardware, report.labels, report.busy,
                    report.gpu_released, report.drill_end);
  };
  const auto verdict = [](const Finding& fault) {
    return std::tie(fault.name, fault.component, fault.status, fault.glyph, fault.injected);
  };
  return gist(a) == gist(b) && std::ranges::equal(a.faults, b.faults, {}, verdict, verdict);
}

std::size_t bytes_of(const AgentReport& report) { return reports_json({&report, 1}).size(); }

// The controller waits for an answer, and a fault that came and went is history that it wants.
int worth(const AgentReport& report) {
  if (report.answer) return 2;
  return report.faults.empty() && !report.complaint ? 0 : 1;
}

}  // namespace

Outbox::Outbox(Contents saved, std::string new_stream)
    : contents_(std::move(saved)), stream_(contents_.last ? contents_.last->stream : std::move(new_stream)) {}

bool Outbox::offer(AgentReport report) {
  cut_to_size(report);
  auto& last = contents_.last;
  const bool goes_on = std::exchange(has_offered_, true) && last;
  const bool is_news = !goes_on || report.answer || report.complaint || !says_the_same(report, *last);
  const std::uint64_t number = last ? last->sequence : 0;
  report.stream = stream_;
  report.sequence = goes_on ? number + (is_news ? 1 : 0) : first_number(number, report.time);
  if (is_news) {
    contents_.waiting.push_back(report);
    make_room();
  }
  report.answer.reset();
  report.complaint.reset();
  last = std::move(report);
  return is_news;
}

std::optional<AgentReport> Outbox::current() const { return has_offered_ ? contents_.last : std::nullopt; }

void Outbox::make_room() {
  auto& waiting = contents_.waiting;
  std::size_t bytes = 0;
  for (const AgentReport& report : waiting) bytes += bytes_of(report);
  while (waiting.size() > 1 && (waiting.size() > kMostReports || bytes > kMostBytes)) {
    const auto least = std::ranges::min_element(waiting.begin(), waiting.end() - 1, {}, worth);
    bytes -= bytes_of(*least);
    waiting.erase(least);
  }
}

std::vector<AgentReport> Outbox::batch(std::size_t most, Time now) const {
  // What an earlier run left must not pass for the present, so it goes together with this run's first.
  auto heartbeat = current();
  if (!heartbeat) return {};
  heartbeat->time = now;
  if (is_empty()) return {std::move(*heartbeat)};
  const auto& waiting = contents_.waiting;
  return {waiting.begin(), waiting.begin() + static_cast<std::ptrdiff_t>(std::min(most, waiting.size()))};
}

bool Outbox::forget_through(std::uint64_t sequence) {
  return std::erase_if(contents_.waiting,
                       [&](const AgentReport& report) { return report.sequence <= sequence; }) > 0;
}

}  // namespace backstay::fleet
