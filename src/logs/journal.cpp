#include "logs/journal.h"

#include <algorithm>

namespace backstay {
namespace {

constexpr std::size_t kLengthBytes = 8;
constexpr std::uint64_t kMaxValueBytes = 64 << 20;
constexpr std::size_t kMaxFields = 1024;  // journald's own limit

// A value that is not printable comes as an array of byte numbers; a repeated field as an array of values.
std::string text_of(const Json& value) {
  if (value.kind != Json::Kind::kArray) return value.text;
  std::string text;
  for (const Json& item : value.items) {
    if (item.kind == Json::Kind::kNumber) {
      text += static_cast<char>(parse_u64(item.text).value_or('?'));
    } else {
      text.append(text.empty() ? "" : " ").append(text_of(item));
    }
  }
  return text;
}

std::optional<Duration> microseconds(const Json& entry, std::string_view key) {
  const auto value = parse_u64(entry[key].text);
  return value && *value < (1ULL << 57) ? std::optional(Duration(*value)) : std::nullopt;
}

}  // namespace

bool read_journal_entry(const Json& entry, std::uint64_t line_number, TextReader& text) {
  auto time = microseconds(entry, "_SOURCE_REALTIME_TIMESTAMP");
  if (!time) time = microseconds(entry, "__REALTIME_TIMESTAMP");
  if (!time) return false;
  const std::string message = text_of(entry["MESSAGE"]);
  const std::string host = text_of(entry["_HOSTNAME"]);
  Header header{
      .stamp = {Time(*time), Clock::kExact}, .host = host, .program = entry["SYSLOG_IDENTIFIER"].text};
  header.uptime = microseconds(entry, "_SOURCE_MONOTONIC_TIMESTAMP");
  if (!header.uptime) header.uptime = microseconds(entry, "__MONOTONIC_TIMESTAMP");
  std::string one_line = message;
  std::ranges::replace(one_line, '\n', ' ');
  header.message = one_line;
  text.add({message, line_number}, header);
  return true;
}

void read_dmesg_entry(const Json& entry, std::uint64_t line_number, TextReader& text) {
  // The time is as it would be between the brackets, whichever form was asked for.
  const std::string stamp = fmt::format("[{}]", entry["time"].text);
  Header header;
  parse_header(stamp, {}, header);
  header.message = entry["msg"].text;
  text.add({header.message, line_number}, header);
}

bool JournalExportReader::starts_entry(std::string_view text) {
  return text.starts_with("__CURSOR=") || text.starts_with("__REALTIME_TIMESTAMP=");
}

bool JournalExportReader::claim(const Line& line) {
  if (in_binary_value_) {
    add_binary_line(line.text);
    return true;
  }
  if (line_number_ == 0 && !starts_entry(line.text)) return false;
  Scanner s{line.text};
  const auto key = s.take_while([](char c) { return is_upper(c) || is_digit(c) || c == '_'; });
  in_binary_value_ = !key.empty() && s.rest.empty();
  if (key.empty() || (!in_binary_value_ && !s.skip('='))) {
    finish();
    if (!line.text.empty()) line_number_ = 0;
    return line.text.empty();
  }
  if (starts_entry(line.text) && entry_.has(key)) finish();  // the blank line was lost
  if (entry_.items.empty() || key == "MESSAGE") line_number_ = line.number;
  if (entry_.items.size() == kMaxFields) entry_.items.pop_back();
  entry_.items.push_back({.kind = Json::Kind::kString, .key = std::string(key), .text = std::string(s.rest)});
  return true;
}

void JournalExportReader::add_binary_line(std::string_view text) {
  std::string& value = entry_.items.back().text;
  value.append(text).append("\n");
  if (value.size() < kLengthBytes) return;
  std::uint64_t length = 0;
  for (std::size_t i = 0; i < kLengthBytes; ++i)
    length |= std::uint64_t{static_cast<unsigned char>(value[i])} << (8 * i);
  if (length > kMaxValueBytes) {
    context().sink.warn(fmt::format("a field of the entry at line {} has a damaged length", line_number_));
    length = 0;
  }
  if (value.size() <= kLengthBytes + length && length > 0) return;
  value = value.substr(kLengthBytes, length);
  in_binary_value_ = false;
}

void JournalExportReader::finish() {
  if (std::exchange(in_binary_value_, false)) context().sink.warn("truncated inside a journal entry");
  if (!entry_.items.empty() && !read_journal_entry(entry_, line_number_, text_)) {
    context().sink.warn(fmt::format("the journal entry at line {} has no time; skipped", line_number_));
  }
  entry_.items.clear();
}

}  // namespace backstay
