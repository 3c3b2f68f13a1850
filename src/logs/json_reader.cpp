#include "logs/json_reader.h"

#include <algorithm>

#include "logs/flight_records.h"
#include "logs/journal.h"
#include "logs/marker_entry.h"
#include "logs/redfish.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxDocumentBytes = 64 << 20;

// So that a stray brace in a text log does not swallow the lines after it.
bool could_continue_document(std::string_view text) {
  Header header;
  text = trim(text);
  return text.empty() || text.front() == '"' ||
         (contains("{}[],:-0123456789tfn", text.substr(0, 1)) && !parse_header(text, {}, header));
}

}  // namespace

bool JsonReader::starts_document(std::string_view text) {
  Scanner s{trim(text)};
  const bool in_array = s.skip('[');
  s.skip_spaces();
  if (!s.skip('{')) return in_array && s.rest.empty();
  s.skip_spaces();
  return s.rest.empty() || s.peek() == '"';
}

bool JsonReader::claim(const Line& line) {
  if (document_.size() + line_starts_.size() * sizeof(Start) > kMaxDocumentBytes) {
    warn_of_limit(fmt::format("JSON past a limit: larger than {} MB", kMaxDocumentBytes >> 20));
    end_document();
  }
  if (!document_.empty() && !could_continue_document(line.text)) end_document();
  if (document_.empty() && !starts_document(line.text)) return false;
  // Documents may follow each other on one line, as when pages are joined by cat.
  std::string_view rest = trim_right(line.text);
  do {
    line_starts_.push_back({document_.size(), line.number});
    auto size = track_brackets(rest);
    if (!starts_document(rest.substr(size))) size = rest.size();
    document_.append(rest.substr(0, size)).push_back('\n');
    rest.remove_prefix(size);
    if (closers_.empty()) end_document();
  } while (!rest.empty());
  return true;
}

// Returns how much of the line belongs to the document.
std::size_t JsonReader::track_brackets(std::string_view text) {
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (c == '\\') ++i;
    if (in_string) continue;
    if (c == '{' || c == '[') closers_ += c == '{' ? '}' : ']';
    if ((c != '}' && c != ']') || closers_.empty()) continue;
    closers_.pop_back();
    if (closers_.empty()) return i + 1;
    if (closers_.size() <= 2 && closers_.back() == ']') {
      whole_bytes_ = document_.size() + i + 1;
      whole_closers_.assign(closers_.rbegin(), closers_.rend());
    }
  }
  return text.size();
}

void JsonReader::warn_of_limit(std::string_view limit) {
  if (!std::exchange(past_limit_, true))
    context().sink.warn(fmt::format("line {}: {}", line_starts_.front().number, limit));
}

void JsonReader::end_document() {
  if (closers_.size() > kMaxJsonDepth)
    warn_of_limit(fmt::format("JSON past a limit: nested more than {} deep", kMaxJsonDepth));
  const bool whole = closers_.empty();
  const bool sound = whole && read(document_);
  const bool done = sound || (whole_bytes_ > 0 && read(document_.substr(0, whole_bytes_) + whole_closers_));
  const bool was_log = done || contains(document_, "\"Members") || contains(document_, "@odata.") ||
                       contains(document_, "\"__CURSOR\"") || contains(document_, "\"__REALTIME_TIMESTAMP\"");
  if (was_log && !sound && !past_limit_) {
    context().sink.warn(fmt::format("the JSON that starts at line {} is {}; {}", line_starts_.front().number,
                                    whole ? "damaged" : "truncated",
                                    done ? "its whole entries were read" : "it was read as plain lines"));
  }
  for (std::size_t i = 0; !done && i < line_starts_.size(); ++i) {
    const auto rest = std::string_view(document_).substr(line_starts_[i].offset);
    const auto text = rest.substr(0, rest.find('\n'));
    if (!trim(text).empty()) text_.add_plain({text, line_starts_[i].number});
  }
  document_.clear();
  line_starts_.clear();
  closers_.clear();
  whole_bytes_ = 0;
  past_limit_ = false;
}

bool JsonReader::read(std::string_view document) {
  const auto json = parse_json(document);
  if (!json && is_json_past_limit(json.error())) warn_of_limit(json.error().message);
  if (!json) return false;
  const auto line_of = [&](std::size_t offset) {
    return std::prev(std::ranges::upper_bound(line_starts_, offset, {}, &Start::offset))->number;
  };
  if (const auto dump = read_flight_json(*json)) {
    emit_flight_dump(*dump, "", line_starts_.front().number, context());
    return true;
  }
  for (const Json& entry : (*json)["dmesg"].items)
    read_dmesg_entry(entry, line_of(entry["msg"].offset), text_);
  if ((*json)["dmesg"].kind == Json::Kind::kArray) return true;
  bool is_journal = false;
  for (const Json& entry : json->kind == Json::Kind::kArray ? std::span(json->items) : std::span(&*json, 1)) {
    is_journal |= read_journal_entry(entry, line_of(entry.offset), text_);
  }
  if (is_journal || read_marker_entry(*json, line_starts_.front().number, context())) return true;
  const bool is_redfish = read_redfish(*json, line_of, entries_, context().sink);
  // Entries that come one to a document wait for the rest, to be put in order.
  if (json->has("Members") || entries_.size() >= kMaxHeldEntries) emit_oldest_first(entries_, context());
  return is_redfish;
}

void JsonReader::finish() {
  if (!document_.empty()) end_document();
  emit_oldest_first(entries_, context());
}

}  // namespace backstay
