#include "topology/node_layout.h"

#include "topology/layout_sources.h"
#include "topology/source_kind.h"
#include "topology/source_text.h"

namespace backstay::topology {

Result<NodeLayout> read_node_layout(const std::string& path) {
  const auto text = read_source_text(path);
  if (!text) return fail(text.error());
  return parse_node_layout(*text, path);
}

Result<NodeLayout> parse_node_layout(std::string_view text, const std::string& path) {
  switch (kind_of_source(text)) {
    case SourceKind::kXml:
      return parse_hwloc_layout(text, path);
    case SourceKind::kGpuMatrix:
      return parse_gpu_matrix(text, path);
    case SourceKind::kEmpty:
      return fail("{}: is empty", path);
    default:
      return fail("{}: expected the output of `lstopo --of xml` or `nvidia-smi topo -m`", path);
  }
}

}  // namespace backstay::topology
