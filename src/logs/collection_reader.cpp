#include "logs/collection_reader.h"

#include <fmt/format.h>

#include <utility>

#include "base/hosts.h"
#include "logs/stamps.h"

namespace backstay {
namespace {

// Eight healthy GPUs with no persistence daemon can take many seconds to wake.
constexpr std::uint64_t kHungAfterSeconds = 20;

std::string_view next_word(Scanner& s) {
  const auto word = s.word();
  s.skip_spaces();
  return word;
}

std::string_view glyph_of_attempt(std::string_view name, Scanner rest) {
  const auto outcome = next_word(rest);
  if (outcome == "ok") return "collect.note";
  if (outcome == "unreachable" && (name == "ssh" || name == "kubelet")) return kHostUnreachable;
  std::uint64_t seconds = 0;
  const bool hung = outcome == "timeout" && rest.skip("after ") && rest.number(seconds, 1, 9);
  return name == "nvidia-smi" && hung && seconds >= kHungAfterSeconds ? "gpu.query_hung" : "collect.gap";
}

std::optional<Stamp> scan_reading(Scanner s) {
  if (const auto stamp = scan_iso_stamp(s)) return as_bmc_stamp(*stamp);
  const auto uptime = scan_seconds(s);
  return uptime ? std::optional(Stamp{Time(*uptime), Clock::kUptime}) : std::nullopt;
}

}  // namespace

bool CollectionReader::claim(const Line& line) {
  if (!recognises(line.text)) return false;
  read(line);
  return true;
}

void CollectionReader::read(const Line& line) {
  Scanner s{trim(line.text)};
  if (next_word(s) != kNoteMark) return refuse(line, "is of a newer version of backstay");
  const auto asked = scan_iso_stamp(s);
  s.skip_spaces();
  const auto host = next_word(s);
  if (!asked || (host != "-" && !is_host_name(host))) return refuse(line, "is damaged");
  const auto message = s.rest;
  const auto kind = next_word(s);
  const auto name = next_word(s);
  if (kind == "gap") context().sink.warn(std::string(s.rest));
  if (host == "-") return;

  Reading reading{.glyph = "collect.note"};
  Record record{.line = line,
                .host = host,
                .message = message,
                .reading = &reading,
                .time = asked->time,
                .clock = Clock::kExact,
                .channel = Channel::kTool};
  if (kind == "reach" || kind == "probe") reading.glyph = glyph_of_attempt(name, s);
  if (reading.glyph == "collect.gap") reading.component = name;
  if (kind == "fact") reading.facts.add(name, s.rest);
  if (const auto shown = kind == "clock" ? scan_reading(s) : std::nullopt) {
    reading = {.glyph = kClockReading, .component = std::string(name)};
    record.true_time = asked->time;
    record.time = shown->time;
    record.clock = shown->clock;
  }
  context().emit(record);
}

void CollectionReader::refuse(const Line& line, std::string_view why) {
  if (!std::exchange(warned_, true))
    context().sink.warn(fmt::format("line {}: this note from collect {}, and was skipped", line.number, why));
}

}  // namespace backstay
