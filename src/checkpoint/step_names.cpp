#include "checkpoint/step_names.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "base/text.h"

namespace backstay::ckpt {
namespace {

using Step = std::optional<std::uint64_t>;

constexpr std::string_view kDigits = "0123456789";
constexpr std::array<std::string_view, 6> kWords{"step", "iteration", "iter", "checkpoint", "ckpt", "epoch"};
// In a file's name, the number after one of the later words may be a rank.
constexpr std::size_t kSureWords = 3;

Step number_after(std::span<const std::string_view> words, std::string_view name) {
  const std::string lowered = lower(name);
  for (const std::string_view word : words) {
    if (const auto number = number_after_word(lowered, word)) return number;
  }
  return std::nullopt;
}

Step last_number(std::string_view name) {
  name = name.substr(0, name.find_last_of(kDigits) + 1);
  return parse_u64(name.substr(name.find_last_not_of(kDigits) + 1));
}

// The innermost name decides, since a run's folder may be named after the step that it began from.
Step step_of(std::span<const std::string_view> folders, std::string_view file) {
  Step step = number_after(std::span(kWords).first(kSureWords), file);
  for (auto name = folders.rbegin(); !step && name != folders.rend(); ++name)
    step = number_after(kWords, *name);
  // A folder that is only a number may be a job's.
  if (number_after(kWords, file)) return step;
  for (auto name = folders.rbegin(); !step && name != folders.rend(); ++name) step = parse_u64(*name);
  return step;
}

}  // namespace

std::optional<std::uint64_t> number_after_word(std::string_view name, std::string_view word) {
  const auto at = name.rfind(word);
  if (at == std::string_view::npos) return std::nullopt;
  name.remove_prefix(at + word.size());
  if (name.find_first_of("-_=") == 0) name.remove_prefix(1);
  return parse_u64(name.substr(0, name.find_first_not_of(kDigits)));
}

NamedSave save_named_by(std::string_view path, bool is_folder) {
  const std::vector<std::string_view> names = split(path, '/');
  if (names.empty()) return {};
  const auto folders = std::span(names).first(names.size() - (is_folder ? 0 : 1));
  const Step step = step_of(folders, is_folder ? "" : names.back());
  if (!step) return {std::string(path), last_number(names.back())};
  NamedSave save{.step = step};
  for (const std::string_view name : folders) {
    save.place.append(name).push_back('/');
    if (number_after(kWords, name) == step || parse_u64(name) == step) break;
  }
  return save;
}

}  // namespace backstay::ckpt
