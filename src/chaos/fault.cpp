#include "chaos/fault.h"

#include <algorithm>
#include <cmath>

#include "base/duration.h"
#include "base/sizes.h"
#include "base/text.h"

namespace backstay::chaos {
namespace {

std::optional<double> parse_amount(std::string_view text) {
  const auto number = parse_double(trim(text));
  return number && std::isfinite(*number) && *number >= 0 ? number : std::nullopt;
}

std::optional<double> parse_percentage(std::string_view text) {
  const auto percent = text.ends_with('%') ? parse_amount(text.substr(0, text.size() - 1)) : std::nullopt;
  return percent && *percent <= 100 ? std::optional(*percent / 100) : std::nullopt;
}

// Empty if the word is such a value.
std::string_view expected_of(Parameter::Type type, const std::string& word) {
  using enum Parameter::Type;
  if (type == kCount && !parse_u64(word)) return "a whole number";
  if (type == kShare && !parse_percentage(word)) return "a share such as 30%";
  if (type == kDuration && (!parse_duration(word) || !is_letter(word.back())))
    return "a duration with its unit, such as 50ms or 2m";
  if (type == kBytes && !parse_size(word)) return "a size such as 512MiB";
  if (type == kFlag && word != "true" && word != "false") return "true or false";
  return word.empty() && type != kWords ? "a value" : "";
}

}  // namespace

Result<void> check_value(const Parameter& parameter, const std::vector<std::string>& words) {
  if (words.empty()) return fail("expected a value");
  if (words.size() > 1 && parameter.type != Parameter::Type::kWords)
    return fail("expected one value, not a list");
  for (const std::string& word : words) {
    if (const auto expected = expected_of(parameter.type, word); !expected.empty())
      return fail("expected {}, found \"{}\"", expected, word);
    if (!parameter.choices.empty() && std::ranges::count(parameter.choices, word) == 0)
      return fail("expected one of {}, found \"{}\"", fmt::join(parameter.choices, ", "), word);
  }
  return {};
}

std::vector<std::string> Fault::words(std::string_view name) const {
  const auto found = parameters.find(name);
  return found == parameters.end() ? std::vector<std::string>() : found->second;
}

std::string Fault::text(std::string_view name) const { return join(words(name), " "); }
std::uint64_t Fault::count(std::string_view name) const { return parse_u64(text(name)).value_or(0); }
double Fault::share(std::string_view name) const { return parse_percentage(text(name)).value_or(0); }
Duration Fault::length(std::string_view name) const {
  return parse_duration(text(name)).value_or(Duration());
}
std::uint64_t Fault::bytes(std::string_view name) const { return parse_size(text(name)).value_or(0); }
bool Fault::flag(std::string_view name) const { return text(name) == "true"; }

}  // namespace backstay::chaos
