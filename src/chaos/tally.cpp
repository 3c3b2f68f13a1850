#include "chaos/tally.h"

#include "base/text.h"
#include "os/deadline.h"
#include "os/files.h"
#include "os/interrupt.h"

namespace backstay::chaos {

Result<void> write_tally(const std::string& scratch, const Hits& hits) {
  return write_file(scratch + "/tally", fmt::format("{}\n{}\n{}\n", hits.count, hits.of, hits.detail));
}

Result<void> write_tally(const std::string& scratch, std::uint64_t count, std::string_view detail) {
  return write_tally(scratch, Hits{.count = count, .detail = std::string(detail)});
}

Result<void> keep_tally(const std::string& scratch, Duration length,
                        const std::function<Result<Hits>()>& count) {
  const Deadline end(length);
  while (true) {
    auto written = count().and_then([&](const Hits& hits) { return write_tally(scratch, hits); });
    if (!written || interrupted() || end.passed()) return written;
    pause_for(std::min<Duration>(std::chrono::milliseconds(200), end.left()));
  }
}

Hits read_tally(const Facts& facts, std::string_view of) {
  const std::string text = read_file(facts.scratch() + "/tally").value_or("");
  const auto lines = split(text, '\n');
  // One that is caught half written reads as zero, and the greatest count stands.
  if (lines.size() < 4) return {.of = std::string(of)};
  return {.count = parse_u64(lines[0]).value_or(0),
          .of = std::string(lines[1].empty() ? of : lines[1]),
          .detail = std::string(lines[2])};
}

Result<Hits> tallied_hits(const Fault& /*fault*/, const Facts& facts) { return read_tally(facts, "calls"); }

}  // namespace backstay::chaos
