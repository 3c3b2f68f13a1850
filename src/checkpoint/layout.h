#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The names in a folder of checkpoints; see docs/checkpoint-format.md.
namespace backstay::ckpt {

// Of two checkpoints, the greater is the newer.
struct CheckpointId {
  std::uint64_t generation = 0;
  std::uint64_t step = 0;

  auto operator<=>(const CheckpointId&) const = default;
};

// In the root.
inline constexpr std::string_view kFencedName = "fenced";
inline constexpr std::string_view kRevokedName = "revoked";
inline constexpr std::string_view kLeasesName = "leases";
// In a generation's folder.
inline constexpr std::string_view kClaimName = "claim.json";
inline constexpr std::string_view kWithdrawnName = "withdrawn";
inline constexpr std::string_view kFailurePrefix = "failed-";
// In a checkpoint's folder.
inline constexpr std::string_view kManifestName = "manifest.json";
// After the name of a checkpoint's folder that is none yet, or no more.
inline constexpr std::string_view kPartialSuffix = ".partial";
inline constexpr std::string_view kRemovingSuffix = ".removing";

std::string generation_name(std::uint64_t generation);  // "gen-000007"
std::string step_name(std::uint64_t step);              // "step-000001200"
std::string part_name(std::uint64_t rank);              // "rank-00003.part"
std::string name_of(CheckpointId id);                   // "gen-000007/step-000001200"

// Only the very spellings above are understood.
std::optional<std::uint64_t> parse_generation_name(std::string_view name);
std::optional<std::uint64_t> parse_step_name(std::string_view name);

std::string path_in(std::string_view folder, std::string_view name);

}  // namespace backstay::ckpt
