#include "chaos/workload_tally.h"

#include "base/duration.h"
#include "base/text.h"
#include "os/files.h"

namespace backstay::chaos {

Result<void> write_tally(const std::string& scratch, std::uint64_t count, std::string_view detail) {
  return write_file(scratch + "/tally", fmt::format("{}\n{}\n", count, detail));
}

Hits read_tally(const Facts& facts, std::string of) {
  const std::string text = read_file(facts.scratch() + "/tally").value_or("");
  const auto lines = split(text, '\n');
  // One that is caught half written reads as zero, and the greatest count stands.
  if (lines.size() < 3) return {.of = std::move(of)};
  return {.count = parse_u64(lines[0]).value_or(0), .of = std::move(of), .detail = std::string(lines[1])};
}

Result<void> need_op_arguments(std::span<const std::string> arguments, std::size_t count) {
  if (arguments.size() == count) return {};
  return fail("expected {}, found {}", counted(count, "argument"), arguments.size());
}

std::string duration_argument(Duration duration) {
  return fmt::format("{}ms", std::chrono::round<std::chrono::milliseconds>(duration).count());
}

Duration argument_duration(std::string_view argument) {
  return parse_duration(argument).value_or(Duration{});
}

}  // namespace backstay::chaos
