#include "chaos/tally.h"

#include <filesystem>

#include "base/text.h"
#include "os/deadline.h"
#include "os/files.h"
#include "os/interrupt.h"

namespace backstay::chaos {

Result<void> write_tally(const std::string& scratch, const Hits& hits) {
  // Never seen half written; but not synced, since it is of no use after a crash.
  const std::string path = scratch + "/tally";
  auto written = write_file(path + ".new", fmt::format("{}\n{}\n{}\n", hits.count, hits.of, hits.detail));
  if (!written) return written;
  std::error_code error;
  std::filesystem::rename(path + ".new", path, error);
  if (error) return fail("{}: cannot write: {}", path, error.message());
  return {};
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
  if (lines.size() < 4) return {.of = std::string(of)};
  return {.count = parse_u64(lines[0]).value_or(0),
          .of = std::string(lines[1].empty() ? of : lines[1]),
          .detail = std::string(lines[2])};
}

Result<Hits> tallied_hits(const Fault& /*fault*/, const Facts& facts) { return read_tally(facts, "calls"); }

}  // namespace backstay::chaos
