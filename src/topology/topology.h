#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace backstay::topology {

// kGroup is any other level, such as a zone. Nothing joins the members of a kFlat but an unknown network.
enum class DomainKind : std::uint8_t { kSwitch, kBlock, kNvlink, kGroup, kFlat };
inline constexpr std::array<std::string_view, 5> kDomainKindNames{"switch", "block", "nvlink", "group",
                                                                  "flat"};

inline constexpr std::size_t kMostNodes = 200'000;
inline constexpr std::size_t kMostLevels = 16;

// A switch, or switches that serve the same nodes side by side; a block; an NVLink domain.
struct Domain {
  std::string name;
  DomainKind kind = DomainKind::kSwitch;
  std::optional<std::size_t> parent;  // none for a root. No job can span two roots
  std::vector<std::size_t> children;  // either these or `nodes`: never both, and never neither
  std::vector<std::size_t> nodes;     // in the order in which neighbours should be ranked
  std::vector<std::string> switches;  // all that it stands for, if several; its name is then "first+7"
};

struct Node {
  std::string name;
  std::size_t leaf = 0;
  std::string unavailable;   // why its source says that it takes no job: "cordoned, not Ready"; else empty
  bool lacks_links = false;  // it has fewer than most
};

// A forest, whatever the fabric is: each node is in one leaf, and each domain has at most one parent.
// Numbers are places in these vectors. A domain comes after its children.
struct Topology {
  std::vector<Domain> domains;
  std::vector<Node> nodes;            // no two with one name
  bool slurm_blocks = false;          // from Slurm's block plug-in, under which --nodelist is unsafe
  std::vector<std::string> warnings;  // each names the file
};

}  // namespace backstay::topology
