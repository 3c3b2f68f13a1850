#include "records/fault_history_columns.h"

#include <algorithm>

#include "base/text.h"
#include "base/words.h"
#include "logs/stamps.h"
#include "records/fault_history_times.h"

namespace backstay {
namespace {

// Each is a list of stems (see stem_of), the likeliest first.
constexpr std::string_view kHostStems =
    "hostname host nodename node nodeid fqdn servername nodes nodelist hosts server machine instance "
    "instanceid hostid serverid machineid machinename name system device";
constexpr std::string_view kStartStems =
    "start started starts begin began fault failure failed fail downsince downfrom wentdown occurred "
    "detected opened open since from onset event timestamp ts epoch when created down . reported";
constexpr std::string_view kEndStems =
    "end ended ends repaired fixed resolved recovered restored returned back backup upagain up closed close "
    "cleared finish finished stop stopped until to recovery repair resolution backservice returnedtoservice "
    "returntoservice";
// Of a time of day beside a column of dates. 02:30 under "down" or "repair" may well be a length.
constexpr std::string_view kStartClockStems =
    "start started starts begin began from since fault failure failed occurred detected opened wentdown .";
constexpr std::string_view kDurationStems =
    "duration downtime outage repair torepair ttr mttr length elapsed down repairduration recovery . lasted";
constexpr std::string_view kKindStems =
    "kind type cause rootcause category class reason glyph component error description desc fault failure";
constexpr std::string_view kInjectedStems = "injected isinjected drill isdrill synthetic simulated";
constexpr std::string_view kEventStems = "eventtype event action transition state newstate status type";

bool is_listed(std::string_view word, std::string_view list) {
  const auto words = split(list, ' ');
  return std::ranges::find(words, word) != words.end();
}

std::string in_capitals(std::string word) {
  for (char& c : word) c = is_letter(c) && !is_upper(c) ? static_cast<char>(c - 'a' + 'A') : c;
  return word;
}

bool is_zone_name(const std::string& word) {
  const std::string name = in_capitals(word);
  Scanner scanner{name};
  return scan_zone(scanner).has_value();
}

// The abbreviation of a time zone, if it has one.
std::string zone_in(std::string_view heading) {
  for (const std::string& word : heading_words(heading)) {
    if (is_zone_name(word)) return in_capitals(word);
  }
  return "";
}

// "Start (Europe/Berlin)" says no more than "Start", but "Time (start)" says more than "Time".
std::string_view without_aside(std::string_view heading) {
  const auto opens = heading.find_first_of("([");
  if (opens == 0 || opens == std::string_view::npos) return heading;
  const std::string aside = join(heading_words(heading.substr(opens)), "");
  const bool has_role =
      is_listed(aside, kStartStems) || is_listed(aside, kEndStems) || is_listed(aside, kDurationStems);
  return has_role ? heading : heading.substr(0, opens);
}

// A heading without its units and padding: "Fault start time (UTC)" gives "start", and "Date" gives ".".
std::string stem_of(std::string_view heading) {
  auto words = heading_words(without_aside(heading));
  if (words.empty()) return "";
  // "Repair day" is when, and "repair days" how long.
  if (words.size() == 2 && is_listed(words[0], "repair recovery") && is_listed(words[1], "day at"))
    return "end";
  std::erase_if(words, [](const std::string& word) {
    return time_unit_named(word) || is_zone_name(word) ||
           is_listed(word, "time date datetime at on of in local unix iso cst ist et pt");
  });
  if (words.size() > 1)
    std::erase_if(words, [](const auto& word) { return is_listed(word, "epoch ts timestamp"); });
  if (words.size() > 1 && is_listed(words.front(), "fault failure failed outage incident downtime"))
    words.erase(words.begin());
  std::string stem = join(words, "");
  if (stem != "downtime" && (stem.ends_with("time") || stem.ends_with("date"))) stem.erase(stem.size() - 4);
  return stem.empty() ? "." : stem;
}

std::optional<Duration> unit_in(std::string_view heading) {
  for (const std::string& word : heading_words(heading)) {
    if (const auto unit = time_unit_named(word)) return unit;
  }
  return std::nullopt;
}

// Gives each column to one role at most.
class ColumnFinder {
 public:
  explicit ColumnFinder(const Table& table) : table_(table) {
    for (const std::string& heading : table.columns) stems_.push_back(stem_of(heading));
  }

  std::optional<std::size_t> take(std::string_view stems) {
    return take_column(stems, [](std::size_t) { return true; });
  }

  // One of which `fits` accepts half the filled cells or more.
  template <typename Fits>
  std::optional<std::size_t> take(std::string_view stems, Fits fits) {
    return take_column(stems, [&](std::size_t place) { return mostly(place, fits); });
  }

  // One that has both starts and ends. A list of faults that are all "repaired" has none.
  std::optional<std::size_t> take_event() {
    return take_column(kEventStems, [&](std::size_t place) {
      const auto says = [&](const auto& row) { return starts_fault(row[place]); };
      return std::ranges::count(table_.rows, std::optional(true), says) > 0 &&
             std::ranges::count(table_.rows, std::optional(false), says) > 0;
    });
  }

  std::optional<FaultColumns::Timed> take_time(std::string_view stems) {
    const auto place = take(stems, [](std::string_view cell) {
      return has_digit(cell) && !is_time_of_day(cell) && looks_timed(cell);
    });
    if (!place) return std::nullopt;
    const std::string& heading = table_.columns[*place];
    FaultColumns::Timed timed{.place = *place, .unit = unit_in(heading), .zone = zone_in(heading)};
    take_clock(stem_of(heading), timed);
    return timed;
  }

  // Whether it found a column with the time of day.
  bool take_clock(std::string_view stems, FaultColumns::Timed& timed) {
    timed.clock = take(stems, is_time_of_day);
    if (timed.clock && timed.zone.empty()) timed.zone = zone_in(table_.columns[*timed.clock]);
    return timed.clock.has_value();
  }

  bool lacks_clock(const FaultColumns::Timed& timed) const {
    return !timed.clock && mostly(timed.place, [](std::string_view cell) {
      return !contains(cell, ":") && (!parse_double(cell) || (parse_u64(cell) && cell.size() <= 8));
    });
  }

 private:
  template <typename Accepts>
  std::optional<std::size_t> take_column(std::string_view stems, Accepts accepts) {
    for (const auto stem : split(stems, ' ')) {
      for (std::size_t place = 0; place < stems_.size(); ++place) {
        if (stems_[place] != stem || !accepts(place)) continue;
        stems_[place].clear();
        return place;
      }
    }
    return std::nullopt;
  }

  // "Xid 79" under "Fault" is no time. A damaged date is, so that its row is named.
  static bool looks_timed(std::string_view cell) {
    return is_digit(cell.front()) || cell.front() == '-' || parse_time_cell(cell, {}, DateOrder::kUnclear);
  }

  template <typename Fits>
  bool mostly(std::size_t place, Fits fits) const {
    std::ptrdiff_t balance = 0;
    for (const auto& row : table_.rows) {
      if (!is_blank_cell(row[place]) && !is_open_end(row[place])) balance += fits(row[place]) ? 1 : -1;
    }
    return balance >= 0;
  }

  const Table& table_;
  std::vector<std::string> stems_;  // empty once taken
};

std::vector<std::size_t> take_kind(ColumnFinder& finder) {
  std::vector<std::size_t> parts;
  // The trace's own, once flattened.
  for (const auto* stem : {"typelevel", "typeclass", "typedesc"}) {
    if (const auto place = finder.take(stem)) parts.push_back(*place);
  }
  const auto place = parts.empty() ? finder.take(kKindStems) : std::nullopt;
  return place ? std::vector{*place} : parts;
}

// "date, start, end", where the last two are times of day.
void take_start_clock(ColumnFinder& finder, FaultColumns::Timed& start) {
  if (!finder.lacks_clock(start)) return;
  const bool has_up = ColumnFinder(finder).take("up", is_time_of_day).has_value();
  finder.take_clock(has_up ? kStartStems : kStartClockStems, start);
}

Result<void> take_end_clock(ColumnFinder& finder, const Table& table, FaultColumns& columns) {
  FaultColumns::Timed end{.place = columns.start.place};
  if (!finder.take_clock(kEndStems, end)) return {};
  if (!columns.start.clock)
    return fail("the column \"{:.40}\" has times of day; give them their dates",
                table.columns[end.clock.value_or(0)]);
  columns.end = end;
  return {};
}

FaultColumns::Pairing pairing_of(const Table& table, std::size_t event, bool has_traces_kinds) {
  const auto says = [&](std::string_view words) {
    return std::ranges::any_of(table.rows,
                               [&](const auto& row) { return is_listed(heading_key(row[event]), words); });
  };
  using enum FaultColumns::Pairing;
  if (says("faultend end")) return has_traces_kinds ? kTrace : kBrackets;
  return says("up") ? kStates : kDoubtful;
}

}  // namespace

std::string FaultColumns::Timed::cell_of(const std::vector<std::string>& row) const {
  const bool has_clock = clock && !is_blank_cell(row[*clock]) && !is_blank_cell(row[place]);
  const std::string cell = has_clock ? row[place] + " " + row[*clock] : row[place];
  // Spreadsheets and browsers put unbreakable spaces before "PM" and before units.
  return replace_all(replace_all(cell, "\u00A0", " "), "\u202F", " ");
}

Result<FaultColumns> find_fault_columns(const Table& table) {
  ColumnFinder finder(table);
  const auto host = finder.take(kHostStems);
  const auto start = finder.take_time(kStartStems);
  if (!host || !start) {
    return fail("found no column of {}, headed such as \"{}\", among: {:.200}", host ? "times" : "hosts",
                host ? "start" : "host", join(table.columns, ", "));
  }
  FaultColumns columns{.host = *host, .start = *start, .injected = finder.take(kInjectedStems)};
  take_start_clock(finder, columns.start);
  // "Repair time" and "Recovery" may be either, and a length is never a date.
  const auto is_length = [](std::string_view cell) {
    return has_digit(cell) &&
           parse_time_cell(cell, {}, DateOrder::kUnclear).value_or(Time()) < Time(std::chrono::years(20));
  };
  if (const auto place = finder.take(kDurationStems, is_length))
    columns.duration = {.place = *place, .unit = unit_in(table.columns[*place])};
  columns.end = finder.take_time(kEndStems);
  if (!columns.end && !columns.duration) {
    if (const auto taken = take_end_clock(finder, table, columns); !taken) return fail(taken.error());
    if (!columns.end) columns.event = finder.take_event();
  }
  columns.kind = take_kind(finder);
  if (columns.event) columns.pairing = pairing_of(table, *columns.event, columns.kind.size() > 1);
  return columns;
}

std::optional<bool> starts_fault(std::string_view cell) {
  const std::string key = heading_key(cell);
  if (is_listed(key, "faultstart start begin down fail failed failure fault")) return true;
  if (is_listed(key, "faultend end up repair repaired recovered recovery restored")) return false;
  return std::nullopt;
}

bool is_open_end(std::string_view cell) {
  return cell.starts_with("9999") ||
         is_listed(heading_key(cell), "open ongoing pending stilldown never none na nat tbd");
}

}  // namespace backstay
