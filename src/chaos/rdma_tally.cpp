#include "chaos/rdma_tally.h"

#include "base/text.h"
#include "os/deadline.h"
#include "os/durable_file.h"
#include "os/file_status.h"
#include "os/files.h"
#include "os/interrupt.h"

namespace backstay::chaos::rdma {

Result<void> write_tally(const std::string& scratch, const Hits& hits) {
  return write_durably(scratch + "/tally", fmt::format("{}\n{}\n{}", hits.count, hits.of, hits.detail));
}

Result<Hits> read_tally(const Fault& /*fault*/, const Facts& facts) {
  const std::string path = facts.scratch() + "/tally";
  if (!path_exists(path)) return Hits{.of = "calls"};
  const auto text = read_file(path, 1 << 16);
  if (!text) return fail(text.error());
  const auto lines = split(*text, '\n');
  const auto count = lines.size() == 3 ? parse_u64(lines[0]) : std::nullopt;
  if (!count) return fail("{}: expected a count of hits", path);
  return Hits{.count = *count, .of = std::string(lines[1]), .detail = std::string(lines[2])};
}

Result<void> keep_tally(const std::string& scratch, Duration length,
                        const std::function<Result<Hits>()>& count) {
  const InterruptGuard guard;
  const Deadline end(length);
  while (true) {
    auto written = count().and_then([&](const Hits& hits) { return write_tally(scratch, hits); });
    if (!written || interrupted() || end.passed()) return written;
    pause_for(std::min<Duration>(std::chrono::milliseconds(200), end.left()));
  }
}

std::string microseconds_text(Duration duration) { return std::to_string(duration.count()); }

Duration microseconds_in(std::string_view text) { return Duration(parse_u64(text).value_or(0)); }

}  // namespace backstay::chaos::rdma
