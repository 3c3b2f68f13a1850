#include "diagnose/job_layout.h"

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "logs/flight_ranks.h"

namespace backstay {
namespace {

constexpr std::uint32_t kMaxRanksPerNode = 256;

// A launcher's note tells of another process than its printer.
bool is_about_a_worker(const Note& note) {
  return note.is_any({"job.exit", "job.teardown", "job.force_kill"});
}

// NCCL prints 0000:9b:00.0 as 9b000.
std::string gpu_of_bus_id(std::string_view text) {
  const auto id = parse_u64(text.starts_with("0x") ? text.substr(2) : text, 16);
  return id && *id > 0xFFF
             ? fmt::format("{:04x}:{:02x}:{:02x}", *id >> 20, (*id >> 12) & 0xFF, (*id >> 4) & 0xFF)
             : "";
}

template <typename Map>
std::string text_at(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? "" : found->second;
}

void fill(Process& process, const Process& from) {
  if (process.host.empty()) process.host = from.host;
  if (!process.rank) process.rank = from.rank;
  if (!process.local_rank) process.local_rank = from.local_rank;
}

bool may_be_same_host(std::string_view a, std::string_view b) { return a.empty() || b.empty() || a == b; }

}  // namespace

bool Process::is_same(const Process& other) const {
  if (rank && other.rank) return rank == other.rank;
  return pid && pid == other.pid && may_be_same_host(host, other.host);
}

JobLayout::JobLayout(const JobFailure& failure, const HostNames& names) : names_(names) {
  // The later word stands, since a restart may move every rank.
  Notes notes = failure.before;
  notes.insert(notes.end(), failure.notes.begin(), failure.notes.end());
  learn_nodes(notes);
  learn_shape(notes);
  for (const Note* note : notes) learn(*note);
  learn_workers(failure.notes);
  place_ranks();
  for (const Note* note : notes) {
    if (note->stream->is_schedulers || note->is_stop()) continue;
    const Process process = process_of(*note);
    if (!process.host.empty()) hosts_.insert(process.host);
    if (process.rank && !is_about_a_worker(*note)) ranks_heard_.insert(*process.rank);
    if (process.rank && !process.host.empty()) host_of_rank_.try_emplace(*process.rank, process.host);
  }
  for (const auto& [rank, gpu] : gpu_of_rank_) ranks_on_host_.emplace(host_of_rank(rank), rank);
  ranks_on_host_.erase("");
  has_all_hosts_ = places_every_rank();
}

std::string JobLayout::host_named(std::string_view name) const {
  const auto alias = aliases_.find(looks_like_address(name) ? std::string(name) : short_host_name(name));
  return alias != aliases_.end() ? alias->second : names_.find(name);
}

void JobLayout::learn_nodes(const Notes& notes) {
  const Note* list = nullptr;
  for (const Note* note : notes) {
    if (!note->nodes().empty()) list = note;
    const std::string node = names_.find(note->text("node"));
    if (!note->text("name").empty() && !node.empty()) aliases_[short_host_name(note->text("name"))] = node;
    // In a container a process knows only its pod's name.
    const auto printer = note->is_stop() || !note->source->host.empty() ? "" : note->text("printer");
    if (!note->stream->host.empty() && !printer.empty())
      aliases_.try_emplace(short_host_name(printer), note->stream->host);
  }
  if (list == nullptr) return;
  for (const auto& node : list->nodes()) node_list_.push_back(host_named(node));
  hosts_.insert(node_list_.begin(), node_list_.end());
  hosts_.erase("");
}

// What holds for the whole job, and is needed to read any one note.
void JobLayout::learn_shape(const Notes& notes) {
  std::uint32_t most_rank = 0;
  std::optional<bool> tasks_differ;
  bool has_launcher = false;
  for (const Note* note : notes) {
    const JobContext& job = note->remark->job;
    if (job.task && job.rank) tasks_differ = tasks_differ.value_or(false) || job.task != job.rank;
    has_launcher |= job.local_rank || note->is_announcement() ||
                    (is_about_a_worker(*note) && (note->id("local_rank") || note->is("job.teardown")));
    most_rank = std::max(most_rank, job.rank.value_or(0));
    const auto peers = note->id("peers");
    world_size_ =
        std::max({world_size_, note->id("world"), note->id("comm_size"), peers ? Id(*peers + 1) : Id()});
  }
  // With no labels on the ranks' own lines, srun's word on its tasks is all there is.
  const auto has_many_tasks = [&](const Note* note) {
    const auto tasks = expand_ranks(note->text("tasks"));
    return tasks.size() > note->hosts().size() || (!tasks.empty() && tasks.back() >= most_rank);
  };
  tasks_are_nodes_ =
      has_launcher || tasks_differ.value_or(most_rank > 0 && std::ranges::none_of(notes, has_many_tasks));
  if (world_size_ && !node_list_.empty() && *world_size_ % node_list_.size() == 0 && *world_size_ > most_rank)
    ranks_per_node_ = *world_size_ / node_list_.size();
}

Process JobLayout::as_printed(const Note& note) const {
  const JobContext& job = note.remark->job;
  Process process{.host = host_named(note.text("host"))};
  // Ray knows its nodes by their addresses alone.
  if (process.host.empty() && note.stream->host.empty() && note.is_cause() &&
      looks_like_address(note.text("host")) && !note.text("host").starts_with("127."))
    process.host = note.text("host");
  if (is_about_a_worker(note)) {
    process.rank = note.id("rank");
    process.local_rank = note.id("local_rank");
    process.pid = note.id("target_pid");
  } else {
    // A timeout's number counts within its group, and a mismatch names the other side.
    const bool names_another = note.is_complaint() || note.is("job.collective.mismatch");
    process.rank = job.rank || names_another ? job.rank : note.id("rank");
    process.local_rank = job.local_rank ? job.local_rank : note.id("local_rank");
    process.pid = job.pid;
    if (!process.rank) process.rank = note.stream->rank;
    if (!process.local_rank) process.local_rank = note.stream->local_rank;
  }
  const auto tasks = expand_ranks(note.text("tasks"));
  const auto& hosts = note.hosts();
  if (!tasks.empty() || !hosts.empty()) {
    if (hosts.size() == 1) process.host = host_named(hosts.front());
    if (tasks.size() == 1 && !tasks_are_nodes_) process.rank = tasks.front();
    return process;
  }
  if (!process.rank && !tasks_are_nodes_ && !note.is("job.host_oom")) process.rank = job.task;
  if (process.host.empty()) process.host = host_named(note.text("printer"));
  if (process.host.empty()) process.host = note.stream->host;
  return process;
}

// NCCL numbers ranks within each communicator, and only the largest is the whole job.
void JobLayout::learn_communicator(const Note& note, Process& process) {
  const auto size = note.id("peers") ? Id(*note.id("peers") + 1) : note.id("comm_size");
  if (!process.rank && size && size == world_size_) process.rank = note.id("comm_rank");
  if (process.rank && size && size == world_size_) ranks_heard_.insert(*process.rank);
  if (const auto gpu = gpu_of_bus_id(note.text("bus")); process.rank && !gpu.empty())
    gpu_of_rank_[*process.rank] = gpu;
  // NCCL's device is the local rank in all but odd set-ups, which is enough to tell where a node's ranks
  // start.
  if (!process.local_rank && process.rank && note.id("comm_rank") == process.rank && note.id("device") > 0U)
    process.local_rank = note.id("device");
}

void JobLayout::learn(const Note& note) {
  const auto tasks = expand_ranks(note.text("tasks"));
  const auto hosts = hosts_of(note);
  if (!hosts.empty() && tasks.size() % hosts.size() == 0) {
    for (std::size_t i = 0; i < tasks.size(); ++i)
      host_of_task_[tasks[i]] = hosts[i / (tasks.size() / hosts.size())];
  }
  if (!note.stream->is_schedulers || !note.text("name").empty()) hosts_.insert(hosts.begin(), hosts.end());
  if (!note.text("name").empty() && !note.text("address").empty())
    aliases_[std::string(note.text("address"))] = host_named(note.text("name"));
  if (note.is_stop() && !note.text("printer").empty()) hosts_.insert(host_named(note.text("printer")));
  if (note.stream->is_schedulers || note.is_stop() || !tasks.empty() || !hosts.empty()) return;

  Process process = as_printed(note);
  learn_communicator(note, process);
  const Id task = note.remark->job.task;
  Launcher& launcher = launchers_[{note.stream, task}];
  if (!process.host.empty()) {
    launcher.hosts.insert(process.host);
    if (task) host_of_task_[*task] = process.host;
    if (process.rank) host_of_rank_[*process.rank] = process.host;
    if (!note.text("address").empty()) aliases_[std::string(note.text("address"))] = process.host;
  }
  if (process.rank) launcher.ranks.insert(*process.rank);
  if (process.local_rank < kMaxRanksPerNode)
    launcher.workers = std::max(launcher.workers, process.local_rank ? *process.local_rank + 1 : 0);
  if (process.rank && process.local_rank && process.local_rank <= process.rank) {
    const std::uint32_t base = *process.rank - *process.local_rank;
    launcher.bases.insert(base);
    if (!process.host.empty()) host_of_rank_.try_emplace(base, process.host);
    if (tasks_are_nodes_ && task > 0U && base > 0 && base % *task == 0) ranks_per_node_ = base / *task;
  }
  if (process.pid && (process.rank || process.local_rank)) fill(by_pid_[*process.pid][process.host], process);
}

// torchrun signals its other workers in the order of their local ranks, just before it names the one that
// failed.
void JobLayout::learn_workers(const Notes& notes) {
  std::map<Label, std::vector<std::uint32_t>> signalled;
  const auto close = [&](const Label& label, Id failed) {
    auto pids = std::exchange(signalled[label], {});
    Launcher& launcher = launchers_[label];
    const auto count = static_cast<std::uint32_t>(pids.size() + (failed ? 1 : 0));
    if (launcher.hosts.size() > 1 || count > kMaxRanksPerNode) return;
    launcher.workers = std::max(launcher.workers, count);
    if (count != launcher.ranks.size()) return;
    for (std::uint32_t i = 0; i < pids.size(); ++i) {
      if (!by_pid_.contains(pids[i])) by_pid_[pids[i]][""].local_rank = failed && i >= *failed ? i + 1 : i;
    }
  };
  for (const Note* note : notes) {
    const Label label{note->stream, note->remark->job.task};
    if (note->is("job.teardown") && note->id("target_pid"))
      signalled[label].push_back(*note->id("target_pid"));
    if (note->is("job.exit") && note->id("local_rank") && !signalled[label].empty())
      close(label, note->id("local_rank"));
  }
  for (const auto& [label, pids] : signalled) close(label, std::nullopt);
}

JobLayout::Id JobLayout::base_of(const Launcher& launcher) const {
  if (!launcher.bases.empty()) return launcher.bases.size() == 1 ? Id(*launcher.bases.begin()) : std::nullopt;
  const std::uint32_t workers = ranks_per_node_.value_or(launcher.workers);
  if (launcher.ranks.empty() || workers == 0 || launcher.hosts.size() > 1) return std::nullopt;
  const std::uint32_t base = *launcher.ranks.begin() / workers * workers;
  return *launcher.ranks.rbegin() < base + workers ? Id(base) : std::nullopt;
}

// Ranks are dealt out in blocks, so each known one places its neighbours.
void JobLayout::place_ranks() {
  for (auto& [label, launcher] : launchers_) {
    const Id task = label.second;
    if (task && host_of_task_.contains(*task)) launcher.hosts = {host_of_task_[*task]};
    if (task && tasks_are_nodes_ && ranks_per_node_ && launcher.bases.empty())
      launcher.bases = {*task * *ranks_per_node_};
    if (launcher.hosts.size() != 1) continue;
    const Id base = base_of(launcher);
    for (std::uint32_t i = 0; base && i < launcher.workers; ++i)
      host_of_rank_.try_emplace(*base + i, *launcher.hosts.begin());
    if (!task) continue;
    for (const auto rank : launcher.ranks) host_of_rank_.try_emplace(rank, *launcher.hosts.begin());
  }
  if (!tasks_are_nodes_) host_of_rank_.insert(host_of_task_.begin(), host_of_task_.end());
  if (ranks_per_node_) return;
  // Where the first ranks of two nodes are as far apart as one node has ranks, all nodes are taken to have
  // that many.
  std::uint32_t most_workers = 0;
  std::set<std::uint32_t> bases;
  for (const auto& [label, launcher] : launchers_) {
    most_workers = std::max(most_workers, launcher.workers);
    bases.insert(launcher.bases.begin(), launcher.bases.end());
  }
  const auto is_next = [&](std::uint32_t base) {
    return base == most_workers || bases.contains(base + most_workers);
  };
  if (most_workers > 0 && std::ranges::any_of(bases, is_next)) ranks_per_node_ = most_workers;
}

// Containers give the same pids on every host, so a pid alone counts only where it is unique.
Process JobLayout::process_with(std::uint32_t pid, const std::string& host) const {
  const auto found = by_pid_.find(pid);
  if (found == by_pid_.end()) return {};
  const auto& on_hosts = found->second;
  const auto unplaced = on_hosts.find("");
  const bool is_unique = on_hosts.size() - (unplaced == on_hosts.end() ? 0 : 1) == 1;
  const auto placed = !host.empty() ? on_hosts.find(host)
                      : is_unique   ? std::prev(on_hosts.end())
                                    : on_hosts.end();
  Process process = placed == on_hosts.end() ? Process() : placed->second;
  if (unplaced != on_hosts.end() && on_hosts.size() <= 2) fill(process, unplaced->second);
  return process;
}

void JobLayout::complete(const Note& note, Process& process) const {
  const Id task = note.remark->job.task;
  if (process.host.empty() && task) process.host = text_at(host_of_task_, *task);
  const Process known = process.pid ? process_with(*process.pid, process.host) : Process();
  if (!process.local_rank || !known.local_rank || process.local_rank == known.local_rank)
    fill(process, known);
  const auto found = launchers_.find({note.stream, task});
  if (found == launchers_.end()) return;
  const Launcher& launcher = found->second;
  const Id base = base_of(launcher);
  if (!process.rank && process.local_rank && base) process.rank = *base + *process.local_rank;
  // Before PyTorch had a prefix, the rank within a group is all that a line gives. It is mostly the global
  // one.
  if (!process.rank)
    process.rank = note.is_complaint() && note.id("rank") ? note.id("rank") : note.id("tag_rank");
  if (!process.rank && note.text("group") == "0") process.rank = note.id("group_rank");
  if (process.host.empty() && process.rank) process.host = host_of_rank(*process.rank);
  if (process.host.empty() && launcher.hosts.size() == 1 &&
      (task || (hosts_.size() <= 1 && !process.rank && (base || launcher.ranks.empty()))))
    process.host = *launcher.hosts.begin();
}

Process JobLayout::process_of(const Note& note) const {
  Process process = as_printed(note);
  if (note.text("tasks").empty() && note.text("hosts").empty()) complete(note, process);
  return process;
}

std::vector<std::string> JobLayout::hosts_of(const Note& note) const {
  auto hosts = note.hosts();
  for (std::string& host : hosts) host = host_named(host);
  std::erase(hosts, "");
  return hosts;
}

std::string JobLayout::host_of_rank(std::uint32_t rank) const {
  const auto after = host_of_rank_.lower_bound(rank);
  if (after != host_of_rank_.end() && after->first == rank) return after->second;
  const auto before = after == host_of_rank_.begin() ? host_of_rank_.end() : std::prev(after);
  const bool has_before = before != host_of_rank_.end();
  if (has_before && after != host_of_rank_.end() && before->second == after->second) return after->second;
  if (node_list_.size() == 1) return node_list_.front();
  if (!ranks_per_node_ || *ranks_per_node_ == 0) return {};
  const std::uint32_t node = rank / *ranks_per_node_;
  if (has_before && before->first / *ranks_per_node_ == node) return before->second;
  if (after != host_of_rank_.end() && after->first / *ranks_per_node_ == node) return after->second;
  if (tasks_are_nodes_ && host_of_task_.contains(node)) return host_of_task_.at(node);
  return node < node_list_.size() ? node_list_[node] : "";
}

std::string JobLayout::host_of_peer(std::string_view name_or_address) const {
  // An interface's name is often its host's with an ending: "n1-ib0".
  const std::string host = host_named(name_or_address);
  const auto start = known_start(host, hosts_);
  return start.empty() || hosts_.contains(host) ? host : std::string(start);
}

std::string JobLayout::gpu_of_rank(std::uint32_t rank) const { return text_at(gpu_of_rank_, rank); }

std::optional<std::uint32_t> JobLayout::rank_of_gpu(const std::string& host, std::string_view address) const {
  for (auto [known, end] = ranks_on_host_.equal_range(host); known != end && !address.empty(); ++known) {
    if (may_be_same_component(gpu_of_rank(known->second), address)) return known->second;
  }
  return std::nullopt;
}

bool JobLayout::places_every_rank() const {
  if (!node_list_.empty()) return true;
  if (!world_size_ || *world_size_ > kMaxRanks) return false;
  for (std::uint32_t rank = 0; rank < *world_size_; ++rank) {
    if (host_of_rank(rank).empty()) return false;
  }
  return true;
}

}  // namespace backstay
