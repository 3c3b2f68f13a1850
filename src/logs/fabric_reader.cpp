#include "logs/fabric_reader.h"

#include "logs/stamps.h"

namespace backstay {
namespace {

// Fabric Manager repeats the kernel's SXids. In a section of their own they are merged as copies, not added.
constexpr std::uint32_t kFabricManagerSection = 1 << 11;

struct Entry {
  Stamp stamp;
  std::string_view message;
};

// "123456 [ABCD1234] 0x01 -> "
bool scan_opensm_tail(Scanner& s, int& microseconds) {
  return s.number(microseconds, 1, 6) && s.skip(" [") && !s.take_while(is_hex).empty() && s.skip("] 0x") &&
         !s.take_while(is_hex).empty() && s.skip(" ->");
}

std::optional<Entry> parse_opensm(std::string_view text) {
  if (!contains(text.substr(0, 64), " ->")) return std::nullopt;
  Scanner s{text};
  auto stamp = scan_named_month_stamp(s);
  if (!stamp) stamp = scan_iso_stamp(s);
  int microseconds = 0;
  if (!stamp || !s.skip(' ') || !scan_opensm_tail(s, microseconds)) return std::nullopt;
  return Entry{{stamp->time + Duration(microseconds), stamp->clock}, trim(s.rest)};
}

// "[Mar 27 2025 21:16:05] [ERROR] [tid 2291] text"
std::optional<Entry> parse_fabric_manager(std::string_view text) {
  Scanner s{text};
  if (!s.skip('[') || !contains(text.substr(0, 64), "] [tid ")) return std::nullopt;
  auto stamp = scan_named_month_stamp(s);
  if (!stamp) stamp = scan_iso_stamp(s);
  if (!stamp || stamp->clock == Clock::kNoYear || !s.skip("] ") || !is_fabric_manager_tail(s.rest))
    return std::nullopt;
  return Entry{*stamp, trim(s.rest)};
}

}  // namespace

bool is_opensm_tail(std::string_view after_stamp) {
  Scanner s{after_stamp};
  int microseconds = 0;
  return scan_opensm_tail(s, microseconds);
}

bool is_fabric_manager_tail(std::string_view after_stamp) {
  Scanner s{after_stamp};
  return s.skip('[') && !s.take_while(is_upper).empty() && s.skip("] [tid ");
}

bool FabricReader::recognises(std::string_view text) {
  return parse_opensm(text) || parse_fabric_manager(text) || FabricToolParser::recognises(text);
}

bool FabricReader::claim(const Line& line) {
  if (claim_opensm(line) || claim_fabric_manager(line)) return true;
  const auto reading = tools_.parse(line.text);
  if (!reading) return false;
  Record record{.line = line, .message = trim(line.text), .reading = &*reading, .channel = Channel::kTool};
  context().emit(record);
  return true;
}

// The catalogue's rules read the message, so that it means the same when it comes through syslog.
bool FabricReader::claim_opensm(const Line& line) {
  const auto entry = parse_opensm(line.text);
  if (!entry) return false;
  const auto [time, clock] = entry->stamp;
  last_logged_ = clock == Clock::kNoYear ? with_year(time, last_logged_, context().modified) : time;
  Record record{.line = line,
                .message = entry->message,
                .time = *last_logged_,
                .clock = clock,
                .channel = Channel::kTool};
  context().emit(record);
  return true;
}

bool FabricReader::claim_fabric_manager(const Line& line) {
  const auto entry = parse_fabric_manager(line.text);
  if (!entry) return false;
  Record record{.line = line,
                .message = entry->message,
                .time = entry->stamp.time,
                .clock = entry->stamp.clock,
                .section = kFabricManagerSection};
  context().emit(record);
  return true;
}

}  // namespace backstay
