#include "checkpoint/records.h"

#include "base/text.h"
#include "checkpoint/checksum.h"
#include "formats/json_writer.h"

namespace backstay::ckpt {
namespace {

constexpr std::string_view kClaimSchema = "backstay.checkpoint-claim/1";
constexpr std::string_view kRevocationSchema = "backstay.checkpoint-revocation/1";

std::optional<Claim> claim_from(const Json& body) {
  const auto generation = whole_number(body["generation"]);
  const auto time = stored_time(body["time_us"]);
  if (!generation || !time) return std::nullopt;
  Claim claim{*generation, body["run"].text, body["writer"].text, *time};
  for (const Json& entry : body["inherits"].items) {
    const auto earlier = parse_u64(entry.key);
    const auto step = whole_number(entry);
    if (!earlier || !step) return std::nullopt;
    claim.inherits[*earlier] = *step;
  }
  return claim;
}

}  // namespace

bool Claim::accepts(CheckpointId id) const {
  if (id.generation >= generation) return true;
  const auto last = inherits.find(id.generation);
  return last != inherits.end() && id.step <= last->second;
}

std::string to_text(const Claim& claim) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("schema").string(kClaimSchema).key("generation").integer(claim.generation);
  json.key("run").string(claim.run).key("writer").string(claim.writer);
  json.key("time_us").integer(claim.time.time_since_epoch().count()).key("inherits").begin_object();
  for (const auto& [generation, step] : claim.inherits) json.key(std::to_string(generation)).integer(step);
  const std::string line = seal(json.end_object().end_object().finish());
  return line + line;
}

Result<ParsedClaim> parse_claim(std::string_view text, const std::string& path) {
  const std::string_view first = text.substr(0, text.find('\n') + 1);
  const std::string_view second = text.substr(text.size() / 2);
  auto body = unseal(first);
  const bool intact = body && first == second && text.size() == 2 * first.size();
  if (!body) body = unseal(second);
  if (!body) return ParsedClaim{.intact = false};
  if (const std::string& schema = (*body)["schema"].text; schema != kClaimSchema) {
    return fail("{}: its format is \"{}\"; upgrade backstay to use this folder", path, schema);
  }
  auto claim = claim_from(*body);
  const bool whole = claim.has_value();
  return ParsedClaim{std::move(claim), intact && whole};
}

std::string name_of(const Revocation& revocation) {
  return fmt::format("{}-from-{}.json", generation_name(revocation.generation),
                     step_name(revocation.from_step));
}

std::optional<Revocation> parse_revocation_name(std::string_view name) {
  const auto words = split(name.substr(0, name.find('.')), '-');
  if (words.size() != 5) return std::nullopt;
  Revocation revocation{parse_u64(words[1]).value_or(0), parse_u64(words[4]).value_or(0)};
  if (name_of(revocation) != name) return std::nullopt;
  return revocation;
}

std::string to_text(const Revocation& revocation) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("schema").string(kRevocationSchema).key("reason").string(revocation.reason);
  return seal(json.end_object().finish());
}

std::optional<std::string> parse_revocation_reason(std::string_view text) {
  const auto body = unseal(text);
  if (!body) return std::nullopt;
  return (*body)["reason"].text;
}

}  // namespace backstay::ckpt
