#include "topology/reading.h"

#include "topology/forest.h"
#include "topology/slurm_conf.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

Result<Topology> parse(std::string_view text, const std::string& path, const IncludeReader& read_included) {
  auto draft = draft_slurm_conf(text, path, read_included);
  if (!draft) return draft;
  return finish_forest(std::move(*draft), path);
}

}  // namespace

Result<Topology> read_topology(const std::string& path, const ReadOptions&) {
  const auto text = read_source_text(path);
  if (!text) return fail(text.error());
  return parse(*text, path, read_source_text);
}

Result<Topology> parse_topology(std::string_view text, const std::string& path, const ReadOptions&) {
  return parse(text, path, [](const std::string& name) -> Result<std::string> {
    return fail("{}: only a file can include another", name);
  });
}

}  // namespace backstay::topology
