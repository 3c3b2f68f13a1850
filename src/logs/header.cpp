#include "logs/header.h"

#include "base/hosts.h"
#include "base/unicode.h"
#include "logs/fabric_reader.h"

namespace backstay {
namespace {

// "<6>"
bool skip_priority(Scanner& scanner) {
  Scanner s = scanner;
  int priority = 0;
  if (!(s.skip('<') && s.number(priority, 1, 3) && s.skip('>'))) return false;
  scanner = s;
  return true;
}

// "kern  :warn  : " from dmesg -x: two fields of six columns.
bool skip_facility_and_level(Scanner& scanner) {
  if (scanner.peek(6) != ':' || scanner.peek(13) != ':' || scanner.peek(14) != ' ') return false;
  const auto level = trim_right(scanner.rest.substr(7, 6));
  for (const auto* known : {"emerg", "alert", "crit", "err", "warn", "notice", "info", "debug"}) {
    if (level == known) return !scanner.take(15).empty();
  }
  return false;
}

// "Jan14 05:26", which dmesg -H prints once a minute.
std::optional<Stamp> scan_minute_stamp(Scanner& s) {
  Civil civil{.year = kPlaceholderYear, .month = month_number(s.take_while(is_letter))};
  s.skip(' ');
  if (!(s.number(civil.day, 1, 2) && s.skip(' ') && s.number(civil.hour, 2, 2) && s.skip(':') &&
        s.number(civil.minute, 2, 2))) {
    return std::nullopt;
  }
  const auto time = to_time(civil);
  return time ? std::optional(Stamp{*time, Clock::kNoYear}) : std::nullopt;
}

bool scan_bracket_content(Scanner& s, Header& header) {
  s.skip_spaces();
  if (s.skip('+')) return (header.delta = scan_seconds(s)).has_value();
  header.uptime = scan_seconds(s);
  if (header.uptime) return true;
  auto stamp = scan_iso_stamp(s);
  if (!stamp) stamp = scan_named_month_stamp(s);
  if (!stamp) stamp = scan_minute_stamp(s);
  if (stamp) header.stamp = *stamp;
  return stamp.has_value();
}

// "<    0.000013>", from dmesg -d and journalctl -o short-delta.
std::optional<Duration> scan_delta(Scanner& scanner) {
  Scanner s = scanner;
  s.skip_spaces();
  if (!s.skip('<')) return std::nullopt;
  s.skip_spaces();
  const auto delta = scan_seconds(s);
  if (!delta || !s.skip('>')) return std::nullopt;
  scanner = s;
  return delta;
}

// "[ T1234]", the caller that some kernels print after the stamp.
std::string_view after_caller(std::string_view text) {
  Scanner s{text};
  int id = 0;
  if (!s.skip('[')) return text;
  s.skip_spaces();
  return (s.skip('T') || s.skip('C')) && s.number(id, 1, 9) && s.skip(']') ? s.rest : text;
}

// dmesg's stamp in brackets, in any of its forms.
bool scan_brackets(Scanner& scanner, Header& header) {
  Scanner s = scanner;
  if (!s.skip('[')) return false;
  header.delta = scan_delta(s);
  if (!header.delta) {
    if (!scan_bracket_content(s, header)) return false;
    scan_delta(s);
  }
  s.skip_spaces();
  if (!s.skip(']')) return false;
  s.rest = after_caller(s.rest);
  s.skip(' ');
  scanner = s;
  return true;
}

// kern.log keeps the kernel's own stamp after "kernel: ", as "[  123.456789]". Returns the text after it.
std::string_view after_inner_uptime(std::string_view text, Header& header) {
  if (!text.starts_with('[')) return text;
  // Up to eight places of seconds, which is three years. Setting a bit turns the spaces before them into
  // zeros.
  const std::size_t end = find_near(text.substr(1), ']');
  if (end < 8 || end > 15 || text[end - 6] != '.') return text;
  const std::uint64_t zeros = kEachByte * '0';
  const std::uint64_t seconds = ((load_eight(text.data() + 1) | kEachByte * 0x10) ^ zeros)
                                << (8 * (15 - end));
  const std::uint64_t fraction = (load_eight(text.data() + end - 7) ^ zeros) >> 16 << 16;
  if (!bytes_within(seconds, kEachByte * 9) || !bytes_within(fraction, kEachByte * 9)) return text;
  header.uptime = std::chrono::seconds(eight_digits(seconds)) + Duration(eight_digits(fraction));
  text.remove_prefix(end + 2);
  if (text.starts_with('[')) text = after_caller(text);
  return text.substr(text.starts_with(' ') ? 1 : 0);
}

// The length of a leading "sshd[123]: " or "kernel: ", or 0. A device such as "0000:96:01.0: " is not one.
inline std::size_t program_bytes(std::string_view text) {
  const std::size_t size = std::min(find_near(text, ' '), text.size());
  return size < 2 || text[size - 1] != ':' || is_digit(text.front()) ? 0 : std::min(size + 1, text.size());
}

// In "2026-03-03 10:00:00 ERROR main: ..." the second word is no host.
bool could_be_host(std::string_view word) {
  for (const auto* level :
       {"trace", "debug", "info", "notice", "warn", "warning", "error", "critical", "fatal"}) {
    if (word.size() <= 8 && equal_ignoring_case(word, level)) return false;
  }
  return is_host_name(word) && word != "EDAC";
}

// "host program[pid]: ". Leaves the scanner alone if that is not what follows.
void scan_host_and_program(Scanner& scanner, std::string_view likely_host, Header& header) {
  Scanner s = scanner;
  const bool expected =
      !likely_host.empty() && s.peek(likely_host.size()) == ' ' && s.rest.starts_with(likely_host);
  auto host = expected ? s.take(likely_host.size()) : s.word();
  if (!expected) host = host.substr(host.find_first_of("/@") + 1);  // syslog-ng's "source@host", "host/host"
  if (!expected && !could_be_host(host)) return;
  s.skip(' ');
  const auto program = s.take(program_bytes(s.rest));
  if (program.empty() && !expected && !s.rest.starts_with("last message repeated")) return;
  header.host = host;
  header.program = program;
  scanner = s;
}

// After a dmesg stamp only "kernel:" or "program[pid]:" shows that a host came first (journalctl's monotonic
// form).
bool plainly_has_host(Scanner s) {
  s.word();
  s.skip(' ');
  const auto program = s.word();
  return program == "kernel:" || (program.ends_with("]:") && is_letter(program[0]) && contains(program, "["));
}

void skip_structured_data(Scanner& s) {
  if (s.skip('-')) return;
  while (s.skip('[')) {
    for (bool quoted = false; !s.rest.empty() && (quoted || s.peek() != ']'); s.take(1)) {
      if (s.peek() == '"') quoted = !quoted;
      if (s.peek() == '\\') s.take(1);
    }
    s.skip(']');
  }
}

// "1 time host app pid msgid [data] text"
bool scan_rfc5424(Scanner& scanner, Header& header) {
  Scanner s = scanner;
  if (!s.skip("1 ")) return false;
  const auto stamp = s.skip('-') ? Stamp{} : scan_iso_stamp(s);
  if (!stamp || !s.skip(' ')) return false;
  header.stamp = *stamp;
  header.host = s.word();
  if (header.host == "-") header.host = {};
  s.skip(' ');
  header.program = s.word();
  for (int field = 0; field < 2 && s.skip(' '); ++field) s.word();
  s.skip(' ');
  skip_structured_data(s);
  s.skip(' ');
  s.skip(kByteOrderMark);
  scanner = s;
  return true;
}

// "6,3964,206764307,-;"
bool scan_kmsg(Scanner& scanner, Header& header) {
  Scanner s = scanner;
  std::int64_t field = 0;
  if (!(s.number(field, 1, 4) && s.skip(',') && s.number(field, 1, 18) && s.skip(',') &&
        s.number(field, 1, 16) && s.skip(',') && (s.peek() == '-' || s.peek() == '+' || s.peek() == 'c'))) {
    return false;
  }
  s.take_while([](char c) { return c != ';' && c != ' '; });
  if (!s.skip(';')) return false;
  header.uptime = Duration(field);
  scanner = s;
  return true;
}

// journalctl -o short-full ("Tue 2026-03-03 10:00:00 UTC") and short-unix ("1772532000.400000").
std::optional<Stamp> scan_journal_stamp(Scanner& scanner) {
  Scanner s = scanner;
  if (const auto seconds = scan_seconds(s)) {
    if (*seconds < std::chrono::seconds(1'000'000'000) || s.peek() != ' ') return std::nullopt;
    scanner = s;
    return Stamp{Time(*seconds), Clock::kExact};
  }
  if (s.take_while(is_letter).size() != 3 || !s.skip(' ')) return std::nullopt;
  auto stamp = scan_iso_stamp(s);
  if (!stamp || !s.skip(' ')) return std::nullopt;
  if (const auto zone = scan_zone(s)) stamp = Stamp{stamp->time - *zone, Clock::kExact};
  s.word();
  scanner = s;
  return stamp;
}

bool scan_syslog(Scanner& s, std::string_view likely_host, Header& header) {
  // Only dmesg puts a comma in an ISO stamp, and it prints no host.
  const bool from_dmesg = s.peek(10) == 'T' && s.peek(19) == ',';
  // "2026-03-03 10:00:00,123 Training loss: 0.3"
  const bool from_program = s.peek(4) == '-' && s.peek(10) == ' ';
  auto stamp = scan_iso_stamp(s);
  if (!stamp) stamp = scan_named_month_stamp(s);
  if (!stamp) stamp = scan_journal_stamp(s);
  if (!stamp) return false;
  header.stamp = *stamp;
  s.skip(' ');
  // These have readers of their own: OpenSM's log, and the date above the table of nvidia-smi.
  if (is_opensm_tail(s.rest) || (s.peek() == ' ' && stamp->clock == Clock::kNoZone && trim(s.rest).empty()))
    return false;
  if (from_dmesg || s.skip("kernel: ")) return true;
  const auto word = Scanner(s).word();
  if (!from_program || word == likely_host || plainly_has_host(s))
    scan_host_and_program(s, likely_host, header);
  return true;
}

}  // namespace

void parse_after_host(std::string_view rest, Header& header) {
  header.program = rest.substr(0, program_bytes(rest));
  rest.remove_prefix(header.program.size());
  header.message = after_inner_uptime(rest, header);
}

bool parse_header(std::string_view line, std::string_view likely_host, Header& header) {
  Scanner s{line};
  const bool has_prefix = skip_priority(s) || skip_facility_and_level(s);
  if (s.peek() == '[' && scan_brackets(s, header)) {
    if (s.peek() == '[' && is_fabric_manager_tail(s.rest)) return false;
    if (header.uptime && plainly_has_host(s)) scan_host_and_program(s, likely_host, header);
  } else if (scan_syslog(s, likely_host, header) || scan_rfc5424(s, header)) {
    s.rest = after_inner_uptime(s.rest, header);
  } else {
    header = {};
    if (!scan_kmsg(s, header) && !has_prefix) return false;
  }
  header.message = s.rest;
  return true;
}

}  // namespace backstay
