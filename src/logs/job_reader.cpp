#include "logs/job_reader.h"

#include <algorithm>

#include "logs/header.h"

namespace backstay {
namespace {

constexpr auto kNone = std::string_view::npos;
// A progress bar that never ends its line can grow to many megabytes, of which only the end says anything.
constexpr std::size_t kMaxBytesRead = 1 << 16;
constexpr std::size_t kMaxPieces = 256;

// From a paste that went through a browser or a chat.
constexpr std::string_view kHardSpace = "\xC2\xA0";

std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  for (Scanner s{text}; !s.rest.empty();) {
    plain += s.take(s.rest.find(kHardSpace));
    if (s.skip(kHardSpace)) plain += ' ';
  }
  return plain;
}

// A line of syslog or dmesg, as against one that a program stamped itself.
bool is_system_line(std::string_view text) {
  Header header;
  if (has_container_stamp(text) || !parse_header(text, {}, header)) return false;
  if (header.uptime || header.delta) return true;
  Scanner s{text};
  s.skip('[');
  if (!scan_iso_stamp(s)) return true;
  const bool is_from_dmesg = Scanner{text}.peek(10) == 'T' && Scanner{text}.peek(19) == ',';
  return !header.host.empty() || is_from_dmesg;
}

bool is_bar(std::string_view part) {
  return contains(part, "%|") || contains(part, "it/s") || contains(part, "s/it");
}

// Trainers draw theirs with no label, or with this one. Any other is as often of loading or saving.
bool is_bar_of_training(std::string_view message) {
  Scanner s{trim(message)};
  if (s.skip("Train") || s.skip("train")) s.take_while([](char c) { return !is_digit(c); });
  return !s.take_while(is_digit).empty() && s.skip("%|") && !contains(s.rest, "?it/s");
}

// The last drawing of each progress bar, and whatever else a carriage return would hide.
std::vector<std::string_view> visible_parts(std::string_view message) {
  std::vector<std::string_view> parts;
  for (const auto part : split(message, '\r')) {
    if (trim(part).empty()) continue;
    if (!parts.empty() && is_bar(part) && is_bar(parts.back()) && find_glued_line(parts.back()) == kNone)
      parts.pop_back();
    parts.push_back(part);
  }
  return parts;
}

// The launcher's labels stand once on a line, and hold for all that is on it.
JobLine peel_within(std::string_view text, const JobLine& whole) {
  JobLine piece = peel_prefixes(text);
  if (whole.job.task) piece.job.task = whole.job.task;
  if (!piece.job.local_rank) piece.job.local_rank = whole.job.local_rank;
  if (piece.printer.empty() && !whole.job.pid) piece.printer = whole.printer;
  if (whole.stamp.clock == Clock::kExact) piece.stamp = whole.stamp;
  return piece;
}

// The 3 of "[Rank 3] NCCL watchdog thread terminated".
std::string_view rank_in_tag(std::string_view message) {
  Scanner s{message.substr(std::min(message.substr(0, 80).find("[Rank "), message.size()))};
  const auto digits = s.skip("[Rank ") ? s.take_while(is_digit) : "";
  return s.skip(']') ? digits : "";
}

struct Field {
  std::string_view name;
  std::string_view value;
};

// "  exitcode  : -9 (pid: 90418)"
std::optional<Field> summary_field(std::string_view message) {
  Scanner s{trim(message)};
  const auto name = s.take_while([](char c) { return is_letter(c) || c == '_'; });
  const bool padded = s.skip_spaces() || name == "error_file";
  if (!padded || !s.skip(':')) return std::nullopt;
  return Field{name, trim(s.rest)};
}

// The two numbers of "-9 (pid: 90418)".
void add_pair(std::string_view text, std::string_view first, std::string_view second, Values& values) {
  Scanner s{text};
  values.add(first, s.word());
  s.take_while([](char c) { return !is_digit(c); });
  values.add(second, s.take_while(is_digit));
}

// "2025-05-21_15:43:03"
std::optional<Stamp> summary_stamp(std::string_view text) {
  std::string spaced(text.substr(0, 40));
  std::ranges::replace(spaced, '_', ' ');
  Scanner s{spaced};
  return scan_iso_stamp(s);
}

}  // namespace

bool JobReader::recognises(std::string_view text) {
  const JobLine line = peel_prefixes(text.substr(0, kMaxBytesRead));
  return (line.is_marked || find_glued_line(line.message) != kNone) && !is_system_line(text);
}

bool JobReader::claim(const Line& line) {
  if (trim(line.text).empty()) return false;
  if (contains(line.text, kHardSpace)) return claim({with_plain_spaces(line.text), line.number});
  JobLine peeled = peel_prefixes(line.text);
  if (peeled.message.size() > kMaxBytesRead) {
    const auto end = peeled.message.substr(peeled.message.size() - kMaxBytesRead);
    peeled.message =
        contains(end, "\r") ? end.substr(end.find('\r')) : peeled.message.substr(0, kMaxBytesRead);
  }
  if (!is_own(line, peeled)) return false;
  started_ = true;
  read_pieces(line, std::move(peeled));
  return true;
}

bool JobReader::is_own(const Line& line, const JobLine& peeled) const {
  if (is_system_line(line.text)) return false;
  if (peeled.is_marked || peeled.job.task) return true;
  return started_ ? !is_foreign_(line.text) : find_glued_line(peeled.message) != kNone;
}

void JobReader::read_pieces(const Line& line, JobLine peeled) {
  if (!contains(peeled.message, "\r") && find_glued_line(peeled.message) == kNone)
    return read_piece(line, std::move(peeled));
  std::size_t count = 0;
  for (const auto part : visible_parts(peeled.message)) {
    JobLine piece = part.data() == peeled.message.data() ? peeled : peel_within(part, peeled);
    if (part.data() == peeled.message.data()) piece.message = part;
    std::string_view text = part;
    for (auto at = find_glued_line(piece.message); at != kNone && ++count < kMaxPieces;
         at = find_glued_line(piece.message)) {
      const auto rest = piece.message.substr(at);
      piece.message = piece.message.substr(0, at);
      read_piece({text.substr(0, text.size() - rest.size()), line.number}, std::move(piece));
      piece = peel_within(text = rest, peeled);
    }
    read_piece({text, line.number}, std::move(piece));
  }
}

void JobReader::read_piece(const Line& line, JobLine piece) {
  if (read_summary(line, piece)) return;
  auto verdict = tracebacks_.read(piece);
  Reading reading{.glyph = verdict.is_frame ? "job.traceback" : "",
                  .otherwise = verdict.otherwise,
                  .job = std::move(piece.job)};
  if (reading.otherwise.empty() && is_bar_of_training(piece.message)) reading.otherwise = "job.progress";
  reading.values.add("printer", piece.printer).add("address", piece.address).add("place", verdict.place);
  if (!reading.job.rank) reading.values.add("tag_rank", rank_in_tag(piece.message));
  emit(line, trim(piece.message), piece.stamp, std::move(reading), {});
}

bool JobReader::read_summary(const Line& line, JobLine& piece) {
  const auto field = summary_field(piece.message);
  const auto stamp = field && field->name == "time" ? summary_stamp(field->value) : std::nullopt;
  if (stamp) {
    Summary& summary = summaries_[piece.job.task];
    emit_summary(summary);
    summary = {.reading = {.glyph = "job.exit", .job = piece.job},
               .stamp = piece.stamp.clock == Clock::kExact ? piece.stamp : *stamp};
    summary.reading.values.add("summary", 1).add("printer", piece.printer);
  }
  const auto found = summaries_.find(piece.job.task);
  if (found == summaries_.end() || (piece.job.rank && !field)) return false;
  Summary& summary = found->second;
  Values& values = summary.reading.values;
  if (summary.in_traceback) {
    const auto rank = values.number("rank");
    if (!piece.message.starts_with("  ") && !trim(piece.message).empty())
      summaries_.erase(found);
    else if (rank && *rank >= 0)
      piece.job.rank = static_cast<std::uint32_t>(*rank);
    if (piece.job.rank && piece.message.starts_with("  ")) piece.message.remove_prefix(2);
    return false;
  }
  if (!field) return false;
  if (field->name == "host") values.add("host", field->value);
  if (field->name == "rank") add_pair(field->value, "rank", "local_rank", values);
  if (field->name == "exitcode") {
    add_pair(field->value, "code", "target_pid", values);
    summary.headline = line.text;
    summary.headline_number = line.number;
  }
  summary.lines.push_back({line.number, std::string(trim(piece.message))});
  if (field->name != "traceback" && summary.lines.size() < 8) return true;
  emit_summary(summary);
  summary.in_traceback = true;
  return true;
}

void JobReader::emit_summary(Summary& summary) {
  if (summary.lines.empty()) return;
  if (summary.headline.empty()) {
    summary.reading.glyph = "job.aftermath";
    summary.headline = summary.lines.front().message;
    summary.headline_number = summary.lines.front().number;
  }
  // Its stamp is that of the failure, and says nothing of the lines after it.
  const Stamp before = last_stamp_;
  emit({summary.headline, summary.headline_number}, trim(summary.headline), summary.stamp, summary.reading,
       summary.lines);
  last_stamp_ = before.clock == Clock::kNone ? last_stamp_ : before;
  summary.lines.clear();
}

void JobReader::finish() {
  for (auto& [task, summary] : summaries_) emit_summary(summary);
  summaries_.clear();
}

void JobReader::emit(const Line& line, std::string_view message, Stamp stamp, Reading reading,
                     std::span<const RecordLine> lines) {
  reading.stamped = stamp.clock != Clock::kNone;
  if (stamp.clock == Clock::kNoYear) stamp.time = with_year(stamp.time, std::nullopt, context().modified);
  if (reading.stamped) last_stamp_ = stamp;
  Record record{.line = line,
                .message = message,
                .lines = lines,
                .reading = &reading,
                .time = last_stamp_.time,
                .clock = last_stamp_.clock,
                .channel = Channel::kJob};
  context().emit(record);
}

}  // namespace backstay
