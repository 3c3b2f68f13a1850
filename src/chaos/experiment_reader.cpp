#include "chaos/experiment_reader.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/duration.h"
#include "base/text.h"
#include "os/file_status.h"

namespace backstay::chaos {
namespace {

// Reads one member with Fields, whatever the other keys are.
template <typename Read>
void read_member(ExperimentReader& reader, const Yaml& map, std::string_view key, Read read) {
  const Yaml* member = map.find(key);
  if (member == nullptr) return;
  const Yaml alone{.kind = Yaml::Kind::kMap, .items = {*member}};
  Fields fields(reader.file(), alone, {key});
  read(fields);
  reader.note(fields);
}

}  // namespace

void ExperimentReader::keys(const Yaml& map, const std::vector<std::string_view>& known,
                            const std::vector<std::string_view>& required, std::string_view remedy) {
  note(Fields(file(), map, known));
  std::vector<std::string_view> missing;
  std::ranges::copy_if(required, std::back_inserter(missing),
                       [&](std::string_view key) { return map.find(key) == nullptr; });
  if (missing.empty()) return;
  refuse(map.place,
         fmt::format("{} lacks {}{}", map.key.empty() ? "this" : map.key, fmt::join(missing, ", "), remedy));
}

std::optional<std::size_t> ExperimentReader::one_of(const Yaml& map,
                                                    const std::vector<std::string_view>& choices) {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (map.find(choices[i]) == nullptr) continue;
    if (found) refuse_key(map, choices[i], fmt::format("give this or {}, not both", choices[*found]));
    found = i;
  }
  return found;
}

std::string ExperimentReader::text(const Yaml& map, std::string_view key) {
  std::string value;
  read_member(*this, map, key, [&](Fields& fields) { fields.text(key, value); });
  return value;
}

std::string ExperimentReader::path(const Yaml& map, std::string_view key) { return absolute(text(map, key)); }

std::vector<std::string> ExperimentReader::command(const Yaml& map, std::string_view key) {
  const Yaml* member = map.find(key);
  if (member == nullptr) return {};
  auto found = command_words(*member, "[sh, job.sh]");
  if (found.size() == 1 && contains(found.front(), " ") && !can_run(found.front()) &&
      !can_run(absolute(found.front())))
    refuse_key(map, key, "no shell reads a command, so give each word apart, as in [cat, steps]");
  return found;
}

bool ExperimentReader::flag(const Yaml& map, std::string_view key) {
  bool value = false;
  read_member(*this, map, key, [&](Fields& fields) { fields.flag(key, value); });
  return value;
}

std::size_t ExperimentReader::count(const Yaml& map, std::string_view key) {
  std::uint64_t value = 0;
  read_member(*this, map, key, [&](Fields& fields) { fields.number(key, value); });
  return value;
}

std::optional<double> ExperimentReader::number(const Yaml& map, std::string_view key, std::string_view unit) {
  if (map.find(key) == nullptr) return std::nullopt;
  const std::string given = text(map, key);
  const auto value =
      parse_double(trim(given.substr(0, given.size() - (given.ends_with(unit) ? unit.size() : 0))));
  if (value && std::isfinite(*value)) return value;
  refuse_key(map, key, fmt::format("expected a number such as 80{}, found \"{}\"", unit, given));
  return std::nullopt;
}

std::optional<Duration> ExperimentReader::length(const Yaml& map, std::string_view key) {
  const Yaml* member = map.find(key);
  if (member == nullptr) return std::nullopt;
  if (parse_double(trim(member->text)))
    refuse_key(map, key, fmt::format("{0} has no unit; write such as {0}s or {0}m", member->text));
  return duration(*member, std::chrono::milliseconds(1));
}

std::size_t ExperimentReader::choice(const Yaml& map, std::string_view key,
                                     std::span<const std::string_view> names) {
  std::size_t index = 0;
  read_member(*this, map, key, [&](Fields& fields) { fields.choice(key, names, index); });
  return index;
}

std::string ExperimentReader::absolute(const std::string& path) const {
  if (path.empty() || path.front() == '/') return path;
  return (std::filesystem::path(setting_.folder) / path).lexically_normal().string();
}

// No standard distribution, whose results differ between libraries.
std::size_t ExperimentReader::draw(std::size_t size) {
  has_drawn_ = has_drawn_ || size > 1;
  return dice_() % size;
}

void ExperimentReader::refuse_key(const Yaml& map, std::string_view key, std::string_view message) {
  const Yaml* member = map.find(key);
  refuse(member != nullptr ? member->place : map.place, fmt::format("{}: {}", key, message));
}

}  // namespace backstay::chaos
