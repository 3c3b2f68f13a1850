#include "logs/joiner.h"

#include "logs/scanner.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxLines = 200;
constexpr std::size_t kMaxLineBytes = 4096;  // the kernel's are shorter
constexpr std::string_view kHardwareError = "[Hardware Error]:";

// The "{3}" that all lines of one APEI record start with.
std::string_view apei_number(std::string_view message) {
  Scanner s{message};
  int number = 0;
  if (!(s.skip('{') && s.number(number, 1, 9) && s.skip('}') && s.rest.starts_with(kHardwareError)))
    return {};
  return message.substr(0, message.size() - s.rest.size());
}

// What follows "mce: [Hardware Error]: ", or nothing.
std::string_view machine_check_text(std::string_view message) {
  Scanner s{message};
  s.skip("mce: ");
  return s.skip(kHardwareError) ? trim_left(s.rest) : std::string_view();
}

// In "pcieport 0000:97:00.0: AER: text", the part up to the address, and the text.
std::pair<std::string_view, std::string_view> split_device_line(std::string_view message) {
  Scanner s{message};
  s.word();
  s.skip(' ');
  const auto address = s.word();
  if (address.size() < 13 || address.back() != ':') return {};
  const auto device = message.substr(0, message.size() - s.rest.size());
  s.skip(" AER:");
  return {device, trim_left(s.rest)};
}

// This runs on every line, so the quick tests come first.
Joiner::Kind kind_started_by(std::string_view message) {
  if (message.size() < 24) return Joiner::Kind::kNone;
  const auto start = first_eight(message);
  if (message.front() == '{' && !apei_number(message).empty()) return Joiner::Kind::kApei;
  if (start == load_eight("NVRM: Th") && message.starts_with("NVRM: The NVIDIA GPU ") && message.size() < 36)
    return Joiner::Kind::kNvidia;
  if (start == load_eight("mce: [Ha") || start == load_eight("[Hardwar")) {
    const auto text = machine_check_text(message);
    if (text.starts_with("CPU ") && contains(text, "Machine Check")) return Joiner::Kind::kMachineCheck;
  }
  // The second colon of the address in "pcieport 0000:97:00.0: ".
  const auto colon = std::min(find_near(message, ' '), message.size()) + 8;
  const bool is_aer = colon < message.size() && message[colon] == ':' &&
                      split_device_line(message).second.starts_with("PCIe Bus Error:");
  return is_aer ? Joiner::Kind::kAer : Joiner::Kind::kNone;
}

// The wall clock that a machine check quotes as "TIME 1749212011".
std::optional<Time> quoted_time(std::string_view message) {
  const auto at = message.find(" TIME ");
  std::int64_t seconds = 0;
  if (at == std::string_view::npos || !Scanner{message.substr(at + 6)}.number(seconds, 10, 10))
    return std::nullopt;
  return Time(std::chrono::seconds(seconds));
}

}  // namespace

void Joiner::add(Record& record, const StreamContext& context) {
  if (kind_ != Kind::kNone && !continues(record.message)) flush(context);
  if (kind_ == Kind::kNone) {
    kind_ = kind_started_by(record.message);
    if (kind_ == Kind::kNone) return context.emit(record);
    first_ = record;
    host_ = record.host;
    text_ = record.line.text;
  }
  lines_.push_back({record.line.number, std::string(trim(record.message).substr(0, kMaxLineBytes))});
}

bool Joiner::continues(std::string_view message) const {
  const std::string_view first = lines_.front().message;
  if (lines_.size() >= kMaxLines) return false;
  if (kind_ == Kind::kApei) return apei_number(message) == apei_number(first);
  if (kind_ == Kind::kNvidia) {
    return lines_.size() < 3 && (contains(message, "(PCI ID") || contains(message, "NVRM: fallen off"));
  }
  if (kind_ == Kind::kMachineCheck) {
    const auto text = machine_check_text(message);
    return text.starts_with("RIP") || text.starts_with("TSC") || text.starts_with("PROCESSOR");
  }
  const auto [device, text] = split_device_line(message);
  return device == split_device_line(first).first &&
         (text.starts_with("device [") || text.starts_with('[') || text.starts_with("TLP Header") ||
          text.starts_with("Error of this Agent"));
}

void Joiner::flush(const StreamContext& context) {
  if (kind_ == Kind::kNone) return;
  std::string message = lines_.front().message;
  for (const RecordLine& line : std::span(lines_).subspan(1)) message.append(" ").append(line.message);
  first_.host = host_;
  first_.program = {};
  first_.line.text = text_;
  first_.message = message;
  first_.lines = lines_;
  if (kind_ == Kind::kMachineCheck && first_.clock == Clock::kUptime) first_.true_time = quoted_time(message);
  context.emit(first_);
  kind_ = Kind::kNone;
  lines_.clear();
}

}  // namespace backstay
