#pragma once

#include "base/text.h"
#include "cli/command.h"
#include "topology/reading.h"

namespace backstay {

inline constexpr Option kTopologyNameOption{
    .name = "--topology-name",
    .value = "NAME",
    .help = "Which entry of a topology.yaml to read (default: the cluster's default)"};
inline constexpr Option kTopologyLabelsOption{
    .name = "--topology-labels",
    .value = "KEY,KEY",
    .help = "The Kubernetes labels that give the levels, widest first (default: the well-known ones)"};

inline topology::ReadOptions topology_options(const Arguments& arguments) {
  topology::ReadOptions options{.name = arguments.one(kTopologyNameOption.name)};
  const std::string labels = arguments.one(kTopologyLabelsOption.name);
  for (const auto key : split(labels, ',')) {
    if (!trim(key).empty()) options.labels.emplace_back(trim(key));
  }
  return options;
}

}  // namespace backstay
