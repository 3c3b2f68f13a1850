#include "topology/source_kind.h"

#include <algorithm>
#include <initializer_list>

#include "base/text.h"
#include "topology/ib_links.h"
#include "topology/layout_sources.h"
#include "topology/slurm_conf.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

constexpr std::size_t kMostLinesTried = 2000;

bool has_yaml_key(std::string_view line, std::initializer_list<std::string_view> keys) {
  line.remove_prefix(std::min(line.size(), line.find_first_not_of("-{[\"' \t")));
  const auto end = line.find_first_of(":\"'");
  return end != std::string_view::npos && std::ranges::count(keys, trim(line.substr(0, end))) > 0;
}

SourceKind kind_of_line(std::string_view line) {
  if (is_slurm_conf_line(line)) return SourceKind::kSlurmConf;
  if (is_ibnetdiscover_line(line)) return SourceKind::kInfiniBand;
  if (has_yaml_key(line, {"topology", "cluster_default"})) return SourceKind::kSlurmYaml;
  if (has_yaml_key(line, {"apiVersion", "kind", "items", "metadata"})) return SourceKind::kKubernetesYaml;
  return SourceKind::kUnknown;
}

}  // namespace

SourceKind kind_of_source(std::string_view text) {
  const auto start = trim_left(text);
  if (start.starts_with('<')) return SourceKind::kXml;
  const auto opened = start.find_first_not_of("[{ \t\r\n");
  const bool is_json =
      opened > 0 && (opened == std::string_view::npos || contains("\"]}", start.substr(opened, 1)));
  if (is_json && !start.empty())
    return has_yaml_key(start.substr(std::min(opened, start.size())), {"topology", "cluster_default"})
               ? SourceKind::kSlurmYaml
               : SourceKind::kKubernetesJson;
  SourceKind guess = SourceKind::kEmpty;
  TextLines lines(text);
  std::size_t tried = 0;
  for (std::string_view line; tried < kMostLinesTried && lines.next(line);) {
    line = trim(line);
    if (is_matrix_heading(line)) return SourceKind::kGpuMatrix;
    if (line.empty() || line.starts_with('#')) continue;
    if (const auto kind = kind_of_line(line); kind != SourceKind::kUnknown) return kind;
    // The reader of topology.conf can tell of a misspelt key.
    if (tried++ == 0) guess = contains(line, "=") ? SourceKind::kSlurmConf : SourceKind::kUnknown;
  }
  return guess;
}

}  // namespace backstay::topology
