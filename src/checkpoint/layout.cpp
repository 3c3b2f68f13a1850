#include "checkpoint/layout.h"

#include <fmt/format.h>

#include "base/text.h"

namespace backstay::ckpt {
namespace {

std::optional<std::uint64_t> number_spelled(std::string_view name, std::string (*spell)(std::uint64_t)) {
  const auto number = parse_u64(name.substr(name.find('-') + 1));
  return number && spell(*number) == name ? number : std::nullopt;
}

}  // namespace

std::string generation_name(std::uint64_t generation) { return fmt::format("gen-{:06}", generation); }
std::string step_name(std::uint64_t step) { return fmt::format("step-{:09}", step); }
std::string part_name(std::uint64_t rank) { return fmt::format("rank-{:05}.part", rank); }
std::string name_of(CheckpointId id) { return path_in(generation_name(id.generation), step_name(id.step)); }

std::optional<std::uint64_t> parse_generation_name(std::string_view name) {
  return number_spelled(name, generation_name);
}
std::optional<std::uint64_t> parse_step_name(std::string_view name) {
  return number_spelled(name, step_name);
}

std::string path_in(std::string_view folder, std::string_view name) {
  return fmt::format("{}{}{}", folder, folder.empty() || folder.ends_with('/') ? "" : "/", name);
}

}  // namespace backstay::ckpt
