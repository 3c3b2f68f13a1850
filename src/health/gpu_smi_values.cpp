#include "health/gpu_smi_values.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "gpu/keys.h"
#include "health/gpu_capture_file.h"
#include "health/gpu_smi_meanings.h"

namespace backstay::health::gpu {
namespace {

using enum SmiForm;

bool is_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

bool is_no_value(std::string_view text) {
  return text.empty() || contains(text, "deprecated") ||
         is_any(text, {"n/a", "not supported", "function not found"});
}

bool is_error(std::string_view text) {
  return is_any(text,
                {"unknown error", "err!", "gpu is lost", "gpu requires reset", "insufficient permissions"});
}

// In "58 C", "-2 C", "16x" and "P0".
std::optional<double> number_in(std::string_view text) {
  Scanner s{text};
  s.skip('p');
  return parse_double(s.take_while([](char c) { return is_digit(c) || c == '-' || c == '.'; }));
}

std::optional<bool> flag_in(std::string_view text) {
  if (is_any(text, {"yes", "active", "enabled", "true", "1"})) return true;
  if (is_any(text, {"no", "not active", "disabled", "false", "0"})) return false;
  return std::nullopt;
}

std::optional<double> recovery_in(std::string_view text) {
  if (text == "none") return 0;
  if (contains(text, "drain")) return contains(text, "reset") ? 4 : 3;
  if (contains(text, "reboot")) return 2;
  if (contains(text, "reset")) return contains(text, "bus") ? 6 : 1;
  return contains(text, "imex") ? 5 : 99;  // one that has no number yet
}

std::optional<double> stage_in(std::string_view text) {
  if (text.starts_with("complete")) return 3;
  if (text == "in progress") return 2;
  return text == "not started" ? std::optional(1) : std::nullopt;
}

// The value to keep, given what earlier lines made of it.
std::optional<double> convert(const SmiMeaning& meaning, std::string_view text, std::optional<double> known) {
  const auto with_bits = [&](std::uint64_t bits) {
    return static_cast<double>(static_cast<std::uint64_t>(known.value_or(0)) | (bits & 0xFFFFFFFF));
  };
  const auto flag = flag_in(text);
  const auto number = number_in(text);
  switch (meaning.form) {
    case kFlag:
      return flag ? std::optional(with_bits(*flag ? 1 : 0)) : std::nullopt;
    case kReason:
      return flag ? std::optional(with_bits(*flag ? meaning.bit : 0)) : std::nullopt;
    case kReasons: {
      const auto bits = text.starts_with("0x") ? parse_u64(text.substr(2), 16) : std::nullopt;
      return bits ? std::optional(with_bits(*bits)) : std::nullopt;
    }
    case kRecovery:
      return recovery_in(text);
    case kStage:
      return stage_in(text);
    case kChecksum:
      return text == "valid" ? 0 : 1;
    case kSum:
      return number ? std::optional(*number + known.value_or(0)) : std::nullopt;
    case kScaled:
      return number ? std::optional(*number * (contains(text, "kb") ? 1024 : 1024 * 1024)) : std::nullopt;
    default:
      return number && known ? known : number;
  }
}

void add_fabric_health(Reading& reading, std::string_view aspect, const std::string& text) {
  if (is_any(text, {"healthy", "full", "false", "none", "no"})) return;
  std::string words(aspect);
  std::ranges::replace(words, '_', ' ');
  if (flag_in(text) != true) words = aspect == "summary" ? text : fmt::format("{} {}", words, text);
  reading.set(kFabricFault,
              reading.has(kFabricFault) ? fmt::format("{}, {}", reading.text(kFabricFault), words) : words);
}

void add_value(Reading& reading, const SmiMeaning& meaning, const std::string& text,
               std::string_view printed) {
  if (meaning.form == kOutcome && text != "gpu is lost" && text != "insufficient permissions") {
    // It is one of NVML's return codes, so here an error's name is the value.
    if (!contains(text, "success")) reading.set(meaning.key, printed);
  } else if (is_error(text)) {
    reading.set_error(meaning.key, printed);
  } else if (meaning.form == kHealth) {
    add_fabric_health(reading, meaning.aspect, text);
  } else if (const auto value = convert(meaning, text, reading.number(meaning.key))) {
    set_plain_number(reading, meaning.key, *value);
  } else {
    reading.set_error(meaning.key, fmt::format("it reads \"{}\"", printed));
  }
}

// The counters of one kind of ECC error. They are printed by place, and some layouts add a total.
class EccCount {
 public:
  explicit EccCount(Key key) : key_(key) {}

  void add(Reading& reading, const SmiPrinted& printed) {
    const auto count = parse_u64(printed.value);
    if (!count) {
      reading.set_error(key_, printed.value);
      return;
    }
    if (printed.key.ends_with("total")) {
      total_ = count;
    } else {
      // --query-gpu gives one count under several names, so the sum stands only where there is no total.
      sum_ += std::min(*count, ~sum_);
      highest_ = std::max(highest_, *count);
    }
    reading.set_count(key_, total_ ? std::max(*total_, highest_) : sum_);
  }

 private:
  Key key_;
  std::optional<std::uint64_t> total_;
  std::uint64_t sum_ = 0;
  std::uint64_t highest_ = 0;
};

void add_links(Reading& reading, const SmiGpu& gpu) {
  if (!gpu.text(SmiField::kNoLinks).empty()) reading.set(kNvlinksDown, kAllLinks);
  if (gpu.links.empty()) return;
  std::vector<std::string> down;
  for (std::size_t link = 0; link < gpu.links.size(); ++link) {
    if (!gpu.links[link].active) down.push_back(std::to_string(link));
  }
  reading.set_count(kNvlinks, gpu.links.size()).set(kNvlinksDown, join(down, ","));
}

}  // namespace

Reading reading_of_smi(const SmiGpu& gpu) {
  Reading reading{.kind = std::string(kKind), .id = gpu.component()};
  reading.set(kIndex, gpu.text(SmiField::kIndex)).set(kUuid, gpu.text(SmiField::kUuid));
  reading.set(kModel, gpu.text(SmiField::kModel));
  if (const auto mig = flag_in(lower(gpu.text(SmiField::kMigMode)))) reading.set_flag(kMig, *mig);
  if (!gpu.text(SmiField::kLost).empty()) reading.set_flag(kLost, true);
  if (gpu.text(SmiField::kResetRequired) == "Yes") reading.set_flag(kResetRequired, true);
  add_links(reading, gpu);
  EccCount corrected(kEccCorrected);
  EccCount uncorrected(kEccUncorrected);
  EccCount ever(kEccUncorrectedEver);
  for (const SmiPrinted& printed : gpu.printed) {
    const std::string text = lower(printed.value);
    const std::string_view key = printed.key;
    if (is_no_value(text)) continue;
    const auto meaning = meaning_of_smi_key(key);
    const bool is_uncorrected = contains(key, "uncorrect") || contains(key, "double_bit");
    if (contains(text, "corrupt") && contains(key, "inforom")) {
      reading.set_flag(kInforomCorrupt, true);
    } else if (meaning) {
      add_value(reading, *meaning, text, printed.value);
    } else if (contains(key, "volatile")) {
      (is_uncorrected ? uncorrected : corrected).add(reading, printed);
    } else if (contains(key, "aggregate") && is_uncorrected && !contains(key, "sources")) {
      ever.add(reading, printed);
    }
  }
  return reading;
}

}  // namespace backstay::health::gpu
