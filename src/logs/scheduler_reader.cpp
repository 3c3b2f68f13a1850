#include "logs/scheduler_reader.h"

#include <algorithm>

#include "logs/scanner.h"
#include "logs/scheduler_entry.h"

namespace backstay {
namespace {

constexpr auto kNone = std::string_view::npos;
constexpr std::size_t kMaxFields = 200;
constexpr std::size_t kMaxHeadingBytes = 4096;

// The words of a line, each with where it starts.
std::vector<std::pair<std::string_view, std::size_t>> words_of(std::string_view text) {
  std::vector<std::pair<std::string_view, std::size_t>> words;
  Scanner s{text};
  for (s.skip_spaces(); !s.rest.empty() && words.size() < kMaxFields; s.skip_spaces()) {
    const std::size_t start = text.size() - s.rest.size();
    words.emplace_back(s.take_while([](char c) { return c != ' ' && c != '\t'; }), start);
  }
  return words;
}

// sacct takes any --delimiter, and quotes nothing; a spreadsheet may. A comma within a host list parts
// nothing.
std::vector<std::string_view> split_cells(std::string_view text, char separator) {
  std::vector<std::string_view> cells;
  for (Scanner s{text};;) {
    if (s.skip('"')) {
      cells.push_back(s.take(s.rest.find('"')));
      s.take(s.rest.find(separator));
    } else {
      bool in_list = false;
      cells.push_back(s.take_while([&](char c) {
        in_list = separator == ',' && (c == '[' || (in_list && c != ']'));
        return c != separator || in_list;
      }));
    }
    if (!s.skip(separator)) return cells;
  }
}

bool is_heading(std::string_view text) {
  if (text.size() > kMaxHeadingBytes || text.find_first_of(":=") != kNone) return false;
  const auto has = [&](std::string_view word) { return contains(text, word); };
  return (has("JobID") && has("State")) || (has("JOBID") && has("NODELIST")) ||
         (has("REASON") && has("NODELIST")) || (has("NodeName") && has("Reason")) ||
         (has("NAME") && has("STATUS") && has("RESTARTS"));
}

bool starts_pairs(std::string_view text) {
  return (text.starts_with("JobId=") && contains(text, " JobName=")) ||
         (text.starts_with("NodeName=") && contains(text, " CoresPerSocket="));
}

bool starts_description(std::string_view text) {
  return text.starts_with("Name:    ") && words_of(text).size() == 2;
}

bool is_rule(std::string_view text) {
  return text.starts_with("--") && text.find_first_not_of("- \r") == kNone;
}

}  // namespace

bool SchedulerReader::recognises(std::string_view text) {
  return is_heading(text) || starts_pairs(text) || starts_description(text);
}

bool SchedulerReader::claim(const Line& line) {
  if (trim(line.text).empty()) return false;
  if (recognises(line.text)) return start(line);
  if (layout_ == Layout::kNone) return false;
  if (layout_ == Layout::kSeparated || layout_ == Layout::kAligned) return read_row(line);
  if (layout_ == Layout::kPairs ? read_pairs(line) : read_description(line)) return true;
  finish();
  return false;
}

bool SchedulerReader::start(const Line& line) {
  finish();
  if (starts_pairs(line.text)) {
    layout_ = Layout::kPairs;
    return read_pairs(line);
  }
  if (starts_description(line.text)) {
    layout_ = Layout::kDescription;
    return read_description(line);
  }
  columns_.clear();
  separator_ = Scanner{line.text}.peek(line.text.find_first_of("|;,\t"));
  layout_ = separator_ != 0 ? Layout::kSeparated : Layout::kAligned;
  if (layout_ == Layout::kSeparated) {
    for (const auto name : split_cells(line.text, separator_)) columns_.push_back({lower(trim(name))});
  } else {
    for (const auto& [name, start] : words_of(line.text)) columns_.push_back({lower(name), start});
  }
  // So that a table with no rows is not taken for an empty file.
  emit_scheduler_entry(line, {}, context());
  return true;
}

std::vector<std::string_view> SchedulerReader::separated_cells(std::string_view text) const {
  auto cells = split_cells(text, separator_);
  if (cells.size() <= columns_.size()) return cells;
  // A reason may hold the separator.
  cells.resize(columns_.size());
  cells.back() = text.substr(static_cast<std::size_t>(cells.back().data() - text.data()));
  return cells;
}

// By the columns, since a cell may be empty or hold spaces; or by words, where the columns would cut through
// one.
std::vector<std::string_view> SchedulerReader::aligned_cells(std::string_view text) const {
  const auto cuts_a_word = [&](const Column& column) {
    return column.start > 0 && column.start < text.size() && text[column.start - 1] != ' ';
  };
  const auto words = words_of(text);
  const bool by_words = words.size() == columns_.size() && std::ranges::any_of(columns_, cuts_a_word);
  std::vector<std::string_view> cells;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::size_t size = i + 1 < columns_.size() ? columns_[i + 1].start - columns_[i].start : kNone;
    cells.push_back(by_words ? words[i].first : text.substr(std::min(columns_[i].start, text.size()), size));
  }
  return cells;
}

bool SchedulerReader::read_row(const Line& line) {
  if (is_rule(line.text)) {
    // sacct's headings are set right, and only the rule under them shows where the columns start.
    const auto rules = words_of(line.text);
    for (std::size_t i = 0; rules.size() == columns_.size() && i < rules.size(); ++i)
      columns_[i].start = rules[i].second;
    return rules.size() == columns_.size();
  }
  const auto cells = layout_ == Layout::kSeparated ? separated_cells(line.text) : aligned_cells(line.text);
  if (cells.size() != columns_.size()) return false;
  Values row;
  for (std::size_t i = 0; i < columns_.size(); ++i) row.add(columns_[i].name, trim(cells[i]));
  if (!is_scheduler_entry(row)) return false;
  emit_scheduler_entry(line, row, context());
  return true;
}

// "   JobState=FAILED Reason=NonZeroExitCode". A node's reason is the rest of its line.
bool SchedulerReader::read_pairs(const Line& line) {
  const auto words = words_of(line.text);
  const bool goes_on = entry_.items.empty() || line.text.starts_with("   ");
  if (!goes_on || !contains(words.front().first, "=")) return false;
  for (const auto& [word, start] : words) {
    const auto equals = word.find('=');
    if (equals == kNone || entry_.items.size() >= kMaxFields) continue;
    const std::string name = lower(word.substr(0, equals));
    const bool is_reason = name == "reason" && !entry_.text("nodename").empty();
    entry_.add(name, is_reason ? trim(line.text.substr(start + equals + 1)) : word.substr(equals + 1));
    keep(line, is_reason || name == "jobstate");
  }
  return true;
}

// "Node:   n1/10.0.0.1", and further in "Reason:  OOMKilled".
bool SchedulerReader::read_description(const Line& line) {
  Scanner s{trim(line.text)};
  const std::string name = lower(s.take_while([](char c) { return is_letter(c) || c == ' ' || c == '-'; }));
  const bool is_field = s.skip(':') && (s.rest.empty() || s.skip("  ")) && is_upper(trim(line.text).front());
  if (!is_field) return line.text.starts_with("  ");
  const auto value = trim(s.rest);
  if (entry_.items.size() >= kMaxFields) return true;
  const bool is_ending = name == "reason" && (value == "OOMKilled" || value == "Evicted" ||
                                              value == "Error" || value == "NodeLost");
  if (is_ending) entry_.add("status", value);
  if (name == "name" || name == "ip" || name == "exit code" || name == "finished") entry_.add(name, value);
  if (name == "node") entry_.add(name, value.substr(0, value.find('/')));
  keep(line, is_ending);
  return true;
}

void SchedulerReader::keep(const Line& line, bool is_headline) {
  if (is_headline || headline_.message.empty()) headline_ = {line.number, std::string(line.text)};
}

void SchedulerReader::finish() {
  if (!entry_.items.empty()) emit_scheduler_entry({headline_.message, headline_.number}, entry_, context());
  entry_ = {};
  headline_ = {};
  layout_ = Layout::kNone;
}

}  // namespace backstay
