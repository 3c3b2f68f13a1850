#pragma once

#include <cstdint>
#include <string_view>

namespace backstay::topology {

enum class SourceKind : std::uint8_t {
  kEmpty,  // or only comments
  kUnknown,
  kSlurmConf,
  kSlurmYaml,
  kInfiniBand,
  kKubernetesJson,
  kKubernetesYaml,
  kXml,
  kGpuMatrix
};

// By the first line that tells. A prompt or a tool's warnings may come before it.
SourceKind kind_of_source(std::string_view text);

// Whether it describes the inside of one node, and not a network.
inline bool is_node_layout(SourceKind kind) {
  return kind == SourceKind::kXml || kind == SourceKind::kGpuMatrix;
}

}  // namespace backstay::topology
