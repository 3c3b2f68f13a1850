#include "logs/racadm_reader.h"

#include <algorithm>

namespace backstay {
namespace {

struct Field {
  std::string_view key;
  std::string_view value;
};

std::optional<Field> split_field(std::string_view text) {
  Scanner s{trim(text)};
  const auto key = s.take_while([](char c) { return is_alnum(c) || c == ' ' || c == '/'; });
  if (key.empty() || !is_upper(key.front()) || key.size() > 24 || !(s.skip(':') || s.skip('=')))
    return std::nullopt;
  return Field{trim_right(key), trim_left(s.rest)};
}

bool is_rule(std::string_view text) {
  return text.size() > 20 && trim(text).find_first_not_of('-') == text.npos;
}

// "03/03/2026 10:00:01", "2026-03-03 10:00:01" or "2026-03-03T10:00:01-0500"
Stamp parse_stamp(std::string_view text) {
  Scanner s{text};
  if (const auto stamp = scan_iso_stamp(s)) return as_bmc_stamp(*stamp);
  Civil civil;
  if (!(s.number(civil.month, 1, 2) && s.skip('/') && s.number(civil.day, 1, 2) && s.skip('/') &&
        s.number(civil.year, 4, 4) && s.skip_spaces() && scan_time_of_day(s, civil))) {
    return {};
  }
  const auto time = to_time(civil);
  return time ? as_bmc_stamp({*time, Clock::kNoZone}) : Stamp{};
}

}  // namespace

bool RacadmReader::starts_entry(std::string_view text) {
  if (!text.starts_with("Record") && !text.starts_with("SeqNumber")) return false;
  const auto field = split_field(text);
  return field && (field->key == "Record" || field->key == "SeqNumber") && parse_u64(field->value);
}

bool RacadmReader::claim(const Line& line) {
  if (starts_entry(line.text)) {
    if (entries_.size() >= kMaxHeldEntries) emit_oldest_first(entries_, context());
    entries_.push_back({.line = line.number, .sequence = *parse_u64(split_field(line.text)->value)});
    return in_entry_ = true;
  }
  if (!entries_.empty() && is_rule(line.text)) {
    in_entry_ = false;
    return true;
  }
  const auto field = in_entry_ ? split_field(line.text) : std::nullopt;
  if (!field) return in_entry_ = false;
  BmcEntry& entry = entries_.back();
  if (field->key == "Date/Time" || field->key == "Timestamp") entry.stamp = parse_stamp(field->value);
  if (field->key == "Message ID") entry.id = field->value;
  if (field->key == "Description" || field->key == "Message") {
    entry.message = field->value;
    entry.line = line.number;
  }
  return true;
}

}  // namespace backstay
