#include "logs/stream_reader.h"

#include <algorithm>

#include "base/hosts.h"
#include "logs/first_words.h"

namespace backstay {
namespace {

// Leaves room for the boots within each part of a file.
constexpr std::uint32_t kSectionsPerPart = 1 << 12;
constexpr std::uint32_t kMaxParts = 500;
constexpr std::size_t kRuleLength = 44;

// What the tools that fetch logs print when they cannot. Read as a log, it would pass for a healthy one.
bool is_failure_to_collect(std::string_view text) {
  constexpr std::string_view kStarts[] = {"dmesg: ",
                                          "sudo: ",
                                          "ssh: ",
                                          "bash: ",
                                          "sh: ",
                                          "cat: ",
                                          "curl: ",
                                          "Could not open device",
                                          "Error: Unable to establish",
                                          "Permission denied",
                                          "No journal files were",
                                          "Hint: You are currently not seeing",
                                          "ERROR: Unable to connect",
                                          "ipmi_ctx_",
                                          "<!DOCTYPE",
                                          "<!doctype",
                                          "<html"};
  return std::ranges::any_of(kStarts, [&](auto start) { return text.starts_with(start); });
}

}  // namespace

void StreamReader::start_with(const Line& line) {
  if (trim(line.text).empty()) return;
  const Reader* refused = std::exchange(last_, nullptr);
  for (Reader* reader : readers_) {
    if (reader == refused || !reader->claim(line)) continue;
    last_ = reader;
    state_ = State::kReading;
    return;
  }
  if (state_ == State::kNew && is_failure_to_collect(line.text)) {
    context_.sink.warn(fmt::format("{}holds an error from collecting it: {}",
                                   context_.host.empty() ? "" : context_.host + ": ",
                                   first_words(line.text)));
    state_ = State::kFailed;
  }
  if (state_ == State::kFailed) return;
  state_ = State::kReading;
  if (!is_bug_report_heading(line.text)) text_.add_plain(line);
}

void StreamReader::finish() {
  for (Reader* reader : readers_) reader->finish();
}

bool StreamReader::is_structured(std::string_view text) {
  Header header;
  return parse_header(text, {}, header) || is_capture(text) || JobReader::recognises(text);
}

bool StreamReader::is_capture(std::string_view text) {
  return SelReader::is_row(text) || LspciReader::is_device_line(text) || JsonReader::starts_document(text) ||
         RacadmReader::starts_entry(text) || JournalExportReader::starts_entry(text) ||
         CollectionReader::recognises(text) || NvidiaSmiReader::recognises(text) ||
         FabricReader::recognises(text) || SchedulerReader::recognises(text);
}

// nvidia-bug-report.log quotes the same kernel messages from kern.log, the journal and dmesg. Each copy
// becomes a section of its own, so that they are merged as duplicates and not added up.
bool StreamReader::is_bug_report_heading(std::string_view text) {
  text = trim(text);
  if (Scanner s{text}; s.skip("uname: Linux ") && context_.host.empty()) {
    if (const auto host = s.word(); is_host_name(host)) context_.host = host;
  }
  const bool is_rule = text.size() == kRuleLength && text.find_first_not_of('_') == std::string_view::npos;
  const bool names_a_log =
      text.ends_with(':') && (text.starts_with("/var/log/") || text.starts_with("journalctl -b") ||
                              text == "dmesg:" || text.starts_with("Scanning kernel log"));
  if (!is_rule && !names_a_log && !text.starts_with("*** /")) return false;
  finish();
  text_.forget_previous_line();
  context_.section = std::min(context_.section + kSectionsPerPart, kMaxParts * kSectionsPerPart);
  return true;
}

}  // namespace backstay
