#include "fuzz/topology.h"

#include "fuzz/parts.h"
#include "topology/outline.h"
#include "topology/reading.h"
#include "topology/views.h"
#include "topology/writing.h"

namespace backstay {

void fuzz_topology(std::string_view bytes) {
  const auto read = topology::parse_topology(bytes, "fuzz");
  require(read || read.error().message.starts_with("fuzz:"), "an error names the file");
  if (!read) return;
  require(topology::is_sound(*read), "a topology is a forest");
  if (read->nodes.size() > 1000) return;
  Page page({});
  topology::write_page(page, *read);
  const auto again = topology::parse_topology(topology::tree_conf(*read), "tree");
  require(again && topology::bare_outline(*again) == topology::bare_outline(*read),
          "a tree can be read back");
  require(topology::parse_topology(topology::block_conf(*read).text, "blocks").has_value(),
          "blocks can be read back");
}

void fuzz_node_layout(std::string_view bytes) {
  const auto layout = topology::parse_node_layout(bytes, "fuzz");
  if (!layout) return;
  for (const auto& gpu : layout->gpus) {
    require(
        gpu.gpu_distances.size() == layout->gpus.size() && gpu.nic_distances.size() == layout->nics.size(),
        "a GPU has a distance to each device");
    require(!gpu.numa || *gpu.numa < layout->numas.size(), "a GPU's NUMA node is listed");
  }
  Page page({});
  topology::write_page(page, *layout);
}

}  // namespace backstay
