#include "collect/pod_files.h"

#include <span>

#include "os/deadline.h"

namespace backstay {
namespace {

struct Saved {
  std::string_view outcome;
  std::string detail;
};

Saved save_output(Program program, const Deadline& deadline, Bundle& bundle, std::string name) {
  Bundle::File file(bundle, std::move(name));
  program.time_limit = deadline.left();
  program.on_output = [&](std::string_view bytes) {
    file.write(bytes);
    return true;
  };
  const auto finished = run_program(program);
  if (!finished) return {kFailed, finished.error().message};
  if (finished->succeeded()) return {kOk, ""};
  const auto failure = contains(finished->errors, "Forbidden") ? kDenied : kFailed;
  return {file.size_bytes() > 0 ? kCut : failure, finished->complaint()};
}

}  // namespace

std::vector<std::string> collect_pod_tables(const KubernetesJob& job, Bundle& bundle) {
  std::vector<std::string> gaps;
  for (const auto& [name, table] :
       {std::pair("jobs", pod_table(job)), std::pair("events", event_table(job))}) {
    if (table) bundle.write(fmt::format("job-{}/kubectl-{}.txt", job.name, name), *table);
    if (!table) gaps.push_back("could not get a table of the job: " + table.error().message);
  }
  return gaps;
}

HostNote collect_pod_logs(const KubernetesJob& job, const std::string& node, Duration time_limit,
                          Bundle& bundle) {
  const Deadline deadline(time_limit);
  HostNote note;
  for (const Pod& pod : job.pods) {
    for (const auto& container :
         pod.node == node ? std::span(pod.containers) : std::span<const Pod::Container>()) {
      const std::string stem =
          &container == pod.containers.data() ? pod.name : pod.name + "." + container.name;
      const auto save = [&](bool previous) {
        const std::string file = as_file_name(stem + (previous ? ".previous.log" : ".log"));
        const Saved saved = save_output(pod_log_program(job, pod, container.name, previous), deadline, bundle,
                                        fmt::format("{}/pods/{}", node, file));
        note.probe("pod-log", saved.outcome, saved.detail.empty() ? file : file + ": " + saved.detail);
      };
      if (container.restarted) save(true);
      save(false);
    }
  }
  return note;
}

void collect_node_log(const std::string& node, Duration time_limit, Bundle& bundle, HostNote& note) {
  const Deadline deadline(time_limit);
  Saved saved;
  for (const auto* file : {"kern.log", "messages", "syslog"}) {
    saved =
        save_output(node_log_program(node, file), deadline, bundle, fmt::format("{}/kubelet-{}", node, file));
    if (!contains(saved.detail, "NotFound")) break;
  }
  note.probe("node-log", saved.outcome, saved.detail);
}

}  // namespace backstay
