#include "logs/text_reader.h"

#include <algorithm>

#include "logs/job_reader.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

// Each boot is folded apart, at a cost in memory.
constexpr std::uint32_t kMaxBoots = 64;

bool may_tell_of_repeats(std::string_view message) {
  return message.size() > 8 &&
         (first_eight(message) == load_eight("message ") || first_eight(message) == load_eight("last mes"));
}

// Undoes a syslog daemon's folding of repeats.
void unfold_repeats(Record& record) {
  Scanner s{record.message};
  const bool of_previous = s.skip("last ");
  std::uint64_t count = 0;
  if (!(s.skip("message repeated ") && s.number(count, 1, 9) && s.skip(" time"))) return;
  if (of_previous) {
    record.repeats_previous = true;
  } else if (s.skip("s: [")) {
    if (s.rest.ends_with(']')) s.rest.remove_suffix(1);
    Header inner;
    record.message = parse_header(trim(s.rest), {}, inner) ? inner.message : trim(s.rest);
  } else {
    return;
  }
  record.count = count;
}

// /dev/kmsg follows a record with lines such as " SUBSYSTEM=pci".
bool is_kmsg_property(std::string_view text) {
  return text.starts_with(" SUBSYSTEM=") || text.starts_with(" DEVICE=");
}

}  // namespace

bool TextReader::claim(const Line& line) {
  Header header;
  if (!form_.parse(line.text, header)) {
    if (!parse_header(line.text, current_ != nullptr ? current_->first : std::string_view(), header))
      return false;
    const bool may_be_a_jobs = (header.host.empty() && !header.uptime) || has_container_stamp(line.text);
    if (may_be_a_jobs && JobReader::recognises(line.text)) return false;
    // Where hosts take turns, a form would be used for no second line.
    if (current_ != nullptr && current_->first == header.host) form_.learn(line.text, header);
  }
  add(line, header);
  return true;
}

void TextReader::add(const Line& line, const Header& header) {
  if (current_ == nullptr || !same_text(current_->first, header.host)) {
    auto found = hosts_.find(header.host);
    if (found == hosts_.end()) found = hosts_.emplace(header.host, Host()).first;
    current_ = &*found;
  }
  previous_ = complete(header, current_->second);
  deliver(line, header);
}

void TextReader::add_plain(const Line& line) {
  if (is_kmsg_property(line.text) || is_marker(line.text)) return;
  if (current_ == nullptr) current_ = &*hosts_.try_emplace("").first;
  deliver(line, {.message = line.text});
}

void TextReader::forget_previous_line() {
  finish();
  hosts_.clear();
  current_ = nullptr;
  previous_ = {};
}

void TextReader::finish() {
  for (auto& [name, host] : hosts_) host.joiner.flush(context());
}

Stamp TextReader::complete(const Header& header, Host& host) {
  if (header.stamp.clock == Clock::kNoYear) return {dated(header.stamp.time, host), Clock::kNoYear};
  if (header.stamp.clock != Clock::kNone) return header.stamp;
  if (header.delta) return {previous_.time + *header.delta, std::max(previous_.clock, Clock::kUptime)};
  if (!header.uptime) return {};
  // Lines can be slightly out of order, and pstore's parts come in any order. Otherwise a step back is a
  // reboot.
  if (host.last_uptime && *header.uptime < *host.last_uptime - 10s && !in_pstore_) {
    host.boots = std::min(host.boots + 1, kMaxBoots);
  }
  host.last_uptime = header.uptime;
  return {Time(*header.uptime), Clock::kUptime};
}

Time TextReader::dated(Time stamp, Host& host) const {
  // Calendar arithmetic is slow, and within one day the shift is the same.
  const auto day = [](Time time) { return std::chrono::floor<std::chrono::days>(time); };
  if (!host.last_dated || day(stamp + host.year_shift) != day(*host.last_dated)) {
    host.year_shift = with_year(stamp, host.last_dated, context().modified) - stamp;
  }
  host.last_dated = stamp + host.year_shift;
  return *host.last_dated;
}

// Lines that journalctl and pstore add between records.
bool TextReader::is_marker(std::string_view text) {
  if ((text.starts_with("Panic#") || text.starts_with("Oops#")) && contains(text, " Part")) {
    in_pstore_ = true;
    return true;
  }
  if (text.starts_with("dmesg-") && text.ends_with(':') && !contains(text, " ")) return true;
  if (!text.starts_with("-- ") || !text.ends_with(" --")) return false;
  return std::ranges::any_of(std::array{"Boot ", "Reboot", "Logs begin", "Journal begins", "No entries"},
                             [&](const char* start) { return text.substr(3).starts_with(start); });
}

void TextReader::deliver(const Line& line, const Header& header) {
  Host& host = current_->second;
  Record record{.line = line,
                .host = current_->first,
                .program = header.program,
                .message = trim(header.message),
                .time = previous_.time,
                .uptime = header.uptime,
                .clock = previous_.clock,
                .section = previous_.clock == Clock::kUptime ? host.boots : 0};
  if (may_tell_of_repeats(record.message)) unfold_repeats(record);
  host.joiner.add(record, context());
}

}  // namespace backstay
