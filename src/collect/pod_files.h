#pragma once

#include <string>
#include <vector>

#include "cluster/kubernetes.h"
#include "collect/bundle.h"
#include "collect/note.h"

namespace backstay {

// Saves the tables of pods and events under job-NAME/. Returns what it could not get.
std::vector<std::string> collect_pod_tables(const KubernetesJob& job, Bundle& bundle);

// Saves the logs of the job's pods on this node, under NODE/pods/.
HostNote collect_pod_logs(const KubernetesJob& job, const std::string& node, Duration time_limit,
                          Bundle& bundle);

// Saves the node's system log through its kubelet, for where ssh does not get in.
void collect_node_log(const std::string& node, Duration time_limit, Bundle& bundle, HostNote& note);

}  // namespace backstay
