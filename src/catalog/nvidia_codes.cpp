#include "catalog/nvidia_codes.h"

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/pattern.h"

namespace backstay {
namespace {

constexpr std::uint64_t kFirstNvlink5Xid = 144;
constexpr std::uint64_t kLastNvlink5Xid = 150;
constexpr std::uint64_t kRecoveryActionXid = 154;
constexpr std::uint64_t kThermalEventEndSxid = 10005;

// Whether the driver called the error fatal. An SXid's follow-up line says it as "Severity 1".
std::optional<bool> called_fatal(std::string_view text) {
  const std::string words = lower(text);
  if (contains(words, "non-fatal") || contains(words, "nonfatal") || contains(words, "severity 0"))
    return false;
  if (contains(words, "fatal") || contains(words, "severity 1")) return true;
  return std::nullopt;
}

// The first character of `bits` is bit 31, and '-' is either value.
bool fits(std::uint64_t value, std::string_view bits) {
  for (std::size_t i = 0; i < bits.size(); ++i) {
    const bool set = (value >> (bits.size() - 1 - i) & 1) != 0;
    if (bits[i] != '-' && set != (bits[i] == '1')) return false;
  }
  return !bits.empty();
}

}  // namespace

NvidiaCodes::NvidiaCodes(const Glyphs& glyphs)
    : glyphs_(glyphs), nvlink5_(built_in_table("xid_nvlink5.tsv")) {
  for (const Row& row : built_in_table("xid.tsv")) {
    xids_[parse_u64(row[0]).value()] = {.glyph = built_in_glyph(glyphs, row[1]),
                                        .meaning = row[2],
                                        .advice = row[3],
                                        .source = citation(row[4])};
  }
  for (const Row& row : built_in_table("sxid.tsv")) {
    sxids_[parse_u64(row[0]).value()] = {.glyph = built_in_glyph(glyphs, row[1]),
                                         .kind = row[2],
                                         .meaning = row[3],
                                         .source = citation(row[4])};
  }
}

void NvidiaCodes::decode_xid(std::uint64_t number, std::string_view text, Match& match) const {
  match.code = "Xid " + std::to_string(number);
  const auto found = xids_.find(number);
  if (found == xids_.end()) {
    match.glyph = built_in_glyph(glyphs_, "gpu.xid");
    return;
  }
  match.glyph = found->second.glyph;
  match.meaning = found->second.meaning;
  match.advice = found->second.advice;
  match.source = found->second.source;
  if (number == kRecoveryActionXid) match.cleared = contains(text, "to 0x0 (None)");
  if (number >= kFirstNvlink5Xid && number <= kLastNvlink5Xid) decode_nvlink5(number, text, match);
}

// The line's own word decides, unless the table knows the two registers: it also knows of fatal link events
// that need no action.
void NvidiaCodes::decode_nvlink5(std::uint64_t number, std::string_view text, Match& match) const {
  static const Pattern registers_pattern(
      R"(\(0x(?P<intrinfo>[[:xdigit:]]{1,8}) 0x(?P<status>[[:xdigit:]]{1,8}))");
  if (called_fatal(text) == false) match.glyph = built_in_glyph(glyphs_, "nvlink.nonfatal");
  const auto registers = registers_pattern.capture(text);
  if (!registers) return;
  const std::uint64_t intrinfo = parse_u64((*registers)[0].text, 16).value();
  const auto status = parse_u64((*registers)[1].text, 16);
  for (const Row& row : nvlink5_) {
    if (parse_u64(row[0]) != number || parse_u64(row[3], 16) != status) continue;
    if (!fits(intrinfo, row[1]) && !fits(intrinfo, row[2])) continue;
    match.glyph = built_in_glyph(glyphs_, row[4]);
    match.meaning = row[5];
    match.advice = row[6];
    return;
  }
}

void NvidiaCodes::decode_sxid(std::uint64_t number, std::string_view text, Match& match) const {
  match.code = "SXid " + std::to_string(number);
  const auto found = sxids_.find(number);
  const Code code = found != sxids_.end() ? found->second
                                          : Code{.glyph = built_in_glyph(glyphs_, "gpu.sxid"),
                                                 .kind = "unclassified",
                                                 .source = match.source};
  match.glyph = code.glyph;
  match.meaning = code.meaning;
  match.source = code.source;
  match.cleared = number == kThermalEventEndSxid;
  if (code.kind == "always-fatal") match.advice = "Restart the host.";
  if (code.kind == "always-fatal" || code.kind == "fixed") return;
  if (const auto fatal = called_fatal(text)) {
    match.glyph = built_in_glyph(glyphs_, *fatal ? "nvswitch.fatal" : "nvswitch.nonfatal");
  } else if (match.detail && code.kind == "potentially-fatal") {
    match.glyph = built_in_glyph(glyphs_, "gpu.sxid");  // a line of data must not outrank its own event
  }
}

}  // namespace backstay
