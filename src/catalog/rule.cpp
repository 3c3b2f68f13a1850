#include "catalog/rule.h"

#include <limits>

#include "base/text.h"
#include "catalog/component.h"
#include "catalog/error_records.h"

namespace backstay {
namespace {

using Captures = std::vector<Pattern::Capture>;

std::string_view group(const Captures& captures, std::string_view name) {
  for (const auto& capture : captures) {
    if (capture.name == name) return capture.text;
  }
  return {};
}

void fill(Match& match, const Captures& captures) {
  match.code = group(captures, "code");
  match.component = canonical_component(group(captures, "component"));
  if (match.component.empty()) match.component = canonical_component(group(captures, "reporter"));
  match.count = parse_u64(group(captures, "count")).value_or(1);
  const auto pid = parse_u64(group(captures, "pid"));
  if (pid && *pid <= std::numeric_limits<std::uint32_t>::max()) match.pid = static_cast<std::uint32_t>(*pid);
  for (const auto& [name, text] : captures) {
    if (name.starts_with(kFactPrefix)) match.facts.emplace_back(name.substr(kFactPrefix.size()), text);
    if (name.starts_with(kValuePrefix)) match.values.add(name.substr(kValuePrefix.size()), text);
  }
}

}  // namespace

std::optional<Match> Rule::apply(std::string_view text, const Glyphs& glyphs,
                                 const NvidiaCodes& codes) const {
  const auto captures = pattern.capture(text);
  if (!captures) return std::nullopt;
  Match match{.glyph = glyph, .cleared = cleared, .detail = detail, .meaning = meaning, .source = source};
  fill(match, *captures);
  const auto number = parse_u64(group(*captures, "number"));
  if (decoder == Decoder::kXid && number) codes.decode_xid(*number, text, match);
  if (decoder == Decoder::kSxid && number) codes.decode_sxid(*number, text, match);
  if (decoder == Decoder::kMachineCheck) decode_machine_check(text, glyphs, match);
  if (decoder == Decoder::kApei) decode_apei(text, glyphs, match);
  return match;
}

std::optional<Message> Rule::forwarded_entry(std::string_view text) const {
  const auto captures = pattern.capture(text);
  if (!captures) return std::nullopt;
  return Message{.text = group(*captures, "entry"), .id = group(*captures, "code"), .from_bmc = true};
}

}  // namespace backstay
