#include "logs/sel_reader.h"
#include "logs/bmc_entry.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "logs/stamps.h"

namespace backstay {
namespace {

using Fields = std::vector<std::string_view>;

// The last two, and quotes, come from a trip through a spreadsheet.
constexpr std::string_view kSeparators = "|,;\t";

std::string_view unquoted(std::string_view field) {
  field = trim(field);
  return field.size() >= 2 && field.front() == '"' && field.back() == '"'
             ? trim(field.substr(1, field.size() - 2))
             : field;
}

// Separators inside parentheses belong to the event: "Uncorrectable ECC (UnCorrectable ECC |  DIMMD7)".
Fields split_row(std::string_view text) {
  const char separator = text[std::min(text.find_first_of(kSeparators, 1), text.size() - 1)];
  Fields fields;
  fields.reserve(8);
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '(') {
      const auto next = text.find_first_of("()", i + 1);
      if (next != std::string_view::npos && text[next] == ')') i = next;
    }
    if (text[i] != separator) continue;
    fields.push_back(unquoted(text.substr(start, i - start)));
    start = i + 1;
  }
  fields.push_back(unquoted(text.substr(start)));
  return fields;
}

// The first two numbers are as written: a month and a day, in either order.
struct Date {
  int first = 0;
  int second = 0;
  int year = 0;
  bool order_known = false;
};

std::optional<Date> parse_date(std::string_view text) {
  Scanner s{text};
  Date date{.order_known = true};
  if (s.number(date.year, 4, 4)) {
    const auto skip_separator = [&] { return s.skip('-') || s.skip('/'); };
    const bool whole =
        skip_separator() && s.number(date.first, 1, 2) && skip_separator() && s.number(date.second, 1, 2);
    return whole ? std::optional(date) : std::nullopt;
  }
  if (!s.number(date.first, 1, 2)) date.first = month_number(s.take_while(is_letter));
  const char separator = s.peek();
  if (date.first == 0 || !contains("/.-", {&separator, 1}) || !s.skip(separator) ||
      !s.number(date.second, 1, 2) || !s.skip(separator) || !s.number(date.year, 2, 4)) {
    return std::nullopt;
  }
  if (date.year < 100) date.year += date.year < 70 ? 2000 : 1900;
  if (separator == '.') std::swap(date.first, date.second);
  date.order_known = separator == '.' || is_letter(text.front());
  return date;
}

bool is_undated(std::string_view field) {
  return field == "Pre-Init" || field == "PostInit" || field == "Unspecified" || field == "N/A" ||
         field.starts_with("S+");
}

Stamp parse_stamp(const Fields& fields, bool day_first) {
  const auto date = parse_date(fields[1]);
  if (!date) {
    const auto seconds = fields.size() > 2 ? parse_u64(fields[2]) : std::nullopt;
    return seconds && *seconds < 0x20000000 ? Stamp{Time(std::chrono::seconds(*seconds)), Clock::kUptime}
                                            : Stamp{};
  }
  Civil civil{.year = date->year, .month = date->first, .day = date->second};
  if (day_first && !date->order_known) std::swap(civil.month, civil.day);
  Scanner s{fields[2]};
  const auto time = scan_time_of_day(s, civil) ? to_time(civil) : std::nullopt;
  if (!time) return {};
  s.skip_spaces();
  const auto zone = scan_zone(s);
  return as_bmc_stamp(zone ? Stamp{*time - *zone, Clock::kExact} : Stamp{*time, Clock::kNoZone});
}

// ipmitool before 1.8.19 always printed "MM/DD/YYYY | HH:MM:SS". Later releases add a zone and follow the
// locale.
bool follows_locale(const Fields& fields) { return fields[1].size() < 10 || fields[2].size() > 8; }

struct Columns {
  std::string sensor;
  std::string event;
  bool cleared = false;
};

Columns ipmitool_columns(const Fields& fields) {
  const std::size_t first =
      fields[1].starts_with("Linux kernel") || fields[1].starts_with("OEM record") ? 1 : 3;
  Columns columns;
  if (fields.size() > first) columns.sensor = fields[first];
  for (std::size_t i = first + 1; i < fields.size(); ++i) {
    columns.cleared |= fields[i] == "Deasserted";
    if (fields[i] == "Asserted" || fields[i] == "Deasserted" || fields[i].empty()) continue;
    columns.event.append(columns.event.empty() ? "" : " ; ").append(fields[i]);
  }
  if (columns.event.empty()) columns.event = columns.sensor;
  return columns;
}

Columns freeipmi_columns(const Fields& fields, std::vector<std::string> headings) {
  if (headings.empty()) {
    headings = {"ID", "Date", "Time", "Name", "Type", "Event"};
    if (fields.size() > 6 && (fields[5] == "Nominal" || fields[5] == "Warning" || fields[5] == "Critical")) {
      headings.insert(headings.end() - 1, "State");
    }
  }
  const auto index = [&](std::string_view name) -> std::size_t {
    return std::ranges::find(headings, name) - headings.begin();
  };
  const auto field = [&](std::string_view name) {
    return index(name) < std::min(headings.size(), fields.size()) ? fields[index(name)] : std::string_view();
  };
  Columns columns{.sensor = std::string(trim(fmt::format("{} {}", field("Type"), field("Name")))),
                  .cleared = field("Event Direction").starts_with("Deassert")};
  for (auto i = index("Event"); i < fields.size(); ++i) {
    columns.event.append(columns.event.empty() ? "" : ", ").append(fields[i]);
  }
  return columns;
}

}  // namespace

bool SelReader::is_row(std::string_view text) {
  const auto end = text.substr(0, 16).find_first_of(kSeparators, 1);
  const auto id = end == std::string_view::npos ? std::string_view() : unquoted(text.substr(0, end));
  if (id.size() > 5 || !parse_u64(id, 16)) return false;
  const Fields fields = split_row(text);
  if (fields.size() < 2) return false;
  if (fields[1].starts_with("Linux kernel panic") || fields[1].starts_with("OEM record")) return true;
  Civil civil;
  Scanner time{fields.size() > 3 ? fields[2] : ""};
  return fields.size() > 3 &&
         (is_undated(fields[1]) || (parse_date(fields[1]) && scan_time_of_day(time, civil)));
}

bool SelReader::claim(const Line& line) {
  if (read_heading(line.text) || trim(line.text) == "SEL has no entries") return true;
  if (!is_row(line.text)) return false;
  if (const auto date = order_ ? std::nullopt : parse_date(split_row(line.text)[1]);
      date && !date->order_known) {
    if (date->first > 12) order_ = DateOrder::kDayFirst;
    if (date->second > 12) order_ = DateOrder::kMonthFirst;
  }
  undecided_.push_back({std::string(line.text), line.number});
  if (order_ || undecided_.size() >= kMaxHeldEntries) finish();
  return true;
}

void SelReader::finish() {
  const DateOrder order = order_ ? *order_ : guess_order();
  for (const Row& row : undecided_) deliver({row.text, row.number}, order);
  undecided_.clear();
}

bool SelReader::read_heading(std::string_view text) {
  if (!text.starts_with("ID")) return false;
  const Fields fields = split_row(text);
  if (fields.size() < 5 || fields[0] != "ID" || fields[1] != "Date") return false;
  headings_.assign(fields.begin(), fields.end());
  return true;
}

// No number is above 12. Of the two readings, take the one in which the log covers less time.
SelReader::DateOrder SelReader::guess_order() const {
  std::array<Duration, 2> covered{};
  std::array<Time, 2> previous{};
  bool ambiguous = false;
  for (const Row& row : undecided_) {
    const Fields fields = split_row(row.text);
    if (fields.size() < 3 || !follows_locale(fields)) continue;
    const std::array times{parse_stamp(fields, false).time, parse_stamp(fields, true).time};
    ambiguous |= times[0] != times[1];
    for (std::size_t i = 0; i < 2; ++i) {
      if (previous[i] != Time())
        covered[i] += std::chrono::abs(times[i] - std::exchange(previous[i], times[i]));
      previous[i] = times[i];
    }
  }
  const bool day_first = covered[1] < covered[0];
  if (ambiguous) {
    context().sink.warn(fmt::format("no date shows whether the day or the month comes first; read as {}",
                                    day_first ? "day/month" : "month/day"));
  }
  return day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

void SelReader::deliver(const Line& line, DateOrder order) const {
  const Fields fields = split_row(line.text);
  const bool freeipmi =
      !headings_.empty() || fields[1] == "PostInit" || month_number(fields[1].substr(0, 3)) != 0;
  const Columns columns = freeipmi ? freeipmi_columns(fields, headings_) : ipmitool_columns(fields);
  const Stamp stamp = parse_stamp(fields, order == DateOrder::kDayFirst);
  Record record{.line = line,
                .message = columns.event,
                .sensor = columns.sensor,
                .time = stamp.time,
                .clock = stamp.clock,
                .channel = Channel::kBmc,
                .cleared = columns.cleared};
  context().emit(record);
}

}  // namespace backstay
