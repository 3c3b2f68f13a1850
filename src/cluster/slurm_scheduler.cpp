#include "cluster/slurm_scheduler.h"

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"
#include "cluster/slurm_client.h"
#include "cluster/slurm_features.h"
#include "os/machine.h"
#include "os/threads.h"

namespace backstay::fleet {
namespace slurm {
namespace {

constexpr Duration kLookLimit = std::chrono::seconds(30);
constexpr Duration kReconcileLimit = std::chrono::seconds(60);
// No node needs more than two moves, each of which may be tried twice. More means that someone undoes them.
constexpr int kMostRounds = 5;
constexpr std::size_t kBatchFrom = 8;
constexpr std::size_t kJobsAtOnce = 32;
constexpr std::size_t kMostJobsNamed = 20;
// In the comment of a job that moves off a failed node by itself. A requeue would only throw its spares away.
constexpr std::string_view kMovesItself = "backstay:moves-itself";

// Makes the reservation hold these nodes and no others.
Result<void> reserve(const Client& client, const Cluster& cluster, const Names& nodes) {
  const std::string name = fmt::format("ReservationName={}", kRetestReservation);
  const std::string list = "Nodes=" + host_list({nodes.begin(), nodes.end()});
  const auto tell = [&](const Words& command) { return client.tell_each(std::span(&command, 1)).front(); };
  if (const Reservation* ours = cluster.retest()) {
    if (ours->active && !nodes.empty()) return tell({"update", name, list});
    if (auto deleted = tell({"delete", name}); !deleted || nodes.empty()) return deleted;
  }
  // FLEX lets a probe take its peers from outside.
  return tell({"create", "reservation", name, list, fmt::format("Users={}", own_user_id()), "StartTime=now",
               "Duration=INFINITE", "Flags=IGNORE_JOBS,OVERLAP,FLEX"});
}

// One call of reconcile(). Slurm cannot make an update depend on the state, so each round looks, and then at
// once makes one move for each node.
class Reconciliation {
 public:
  Reconciliation(const SlurmSettings& settings, const Client& client, std::span<const WantedNode> wanted)
      : settings_(settings), client_(client) {
    for (const WantedNode& one : wanted) nodes_.push_back({.wanted = &one, .result = {.name = one.name}});
  }

  Result<void> bring_about_holds() {
    std::vector<std::string> names;
    names.reserve(nodes_.size());
    for (const Pending& node : nodes_) names.push_back(node.wanted->name);
    for (int round = 0;; ++round) {
      auto cluster = client_.cluster(names);
      if (!cluster) return fail(cluster.error());
      cluster_ = std::move(*cluster);
      std::vector<Pending*> moving;
      for (Pending& node : nodes_) {
        if (plan(node, round == kMostRounds)) moving.push_back(&node);
      }
      if (moving.empty()) return {};
      update_nodes(moving);
      update_reservation(moving);
    }
  }

  // After the drain, so that a job cannot start again where it was.
  void evict(const Work& work) {
    NodesByJob by_job;
    for (Pending& node : nodes_) {
      if (!node.wanted->evict || !is_drained(node)) continue;
      for (const Job* job : work.on(node.wanted->name)) {
        if (job->state != "RUNNING" && job->state != "SUSPENDED") {
          obstruct(node, fmt::format("job {} is still {}", job->id, lower(job->state)));
        } else if (settings_.requeue && job->may_requeue) {
          // A heterogeneous job is requeued whole, by its first component.
          by_job[job->id.substr(0, job->id.find('+'))].push_back(&node);
        } else {
          obstruct(node,
                   fmt::format("job {} stays until it ends or is cancelled, since {}", job->id,
                               settings_.requeue ? "it does not allow a requeue" : "slurm.requeue is off"));
        }
      }
    }
    requeue_in_batches(std::move(by_job));
  }

  void describe(const Work& work, const Topology& topology) {
    for (Pending& node : nodes_) {
      const Host* host = host_of(node);
      if (host == nullptr) continue;
      SeenNode& seen = node.result.seen.emplace(seen_of(*host, cluster_, work));
      seen.labels = labels_of(*host, topology);
      if (node.wanted->hold == Hold::kNone) continue;
      for (const Job* job : work.on(host->name)) {
        if (node.result.work.size() < kMostJobsNamed) node.result.work.push_back("job " + job->id);
      }
    }
  }

  void give_up(const Error& error) {
    for (Pending& node : nodes_) {
      if (node.tried && node.outcome) node.result.did.push_back(node.move.text);
      obstruct(node, error.message);
    }
  }

  std::vector<Reconciled> results() && {
    std::vector<Reconciled> all;
    all.reserve(nodes_.size());
    for (Pending& node : nodes_) all.push_back(std::move(node.result));
    return all;
  }

 private:
  struct Pending {
    const WantedNode* wanted = nullptr;
    Reconciled result;
    Move move;
    bool tried = false;    // the move was sent, and we have not looked since
    bool batched = false;  // with others, so the outcome may be theirs
    bool again = false;    // a batch did not bring it about
    Result<void> outcome;
  };
  using NodesByJob = std::map<std::string, std::vector<Pending*>>;

  static void obstruct(Pending& node, std::string why) {
    if (node.result.obstacle.empty()) node.result.obstacle = std::move(why);
  }

  const Host* host_of(const Pending& node) const {
    const auto found = cluster_.hosts.find(node.wanted->name);
    return found != cluster_.hosts.end() && is_in(found->second, settings_.partitions) ? &found->second
                                                                                       : nullptr;
  }

  bool is_drained(const Pending& node) const {
    const Host* host = host_of(node);
    return host != nullptr && node.wanted->hold == Hold::kOut && node.move.kind != Move::Kind::kBlocked &&
           holder_of(*host) == Holder::kUs;
  }

  // Judges the last move by what Slurm now shows, and returns whether there is another to make.
  bool plan(Pending& node, bool is_last_round) {
    if (!node.result.obstacle.empty()) return false;
    const Host* host = host_of(node);
    Move next = host != nullptr ? next_move(*node.wanted, *host, cluster_)
                                : Move{.kind = Move::Kind::kBlocked,
                                       .text = "Slurm has no such node in the partitions that we manage"};
    const bool tried = std::exchange(node.tried, false);
    const bool is_blocked = next.kind == Move::Kind::kBlocked;
    node.again = tried && next.kind == node.move.kind;
    if (tried && !node.again && (node.outcome || !is_blocked)) node.result.did.push_back(node.move.text);
    node.move = std::move(next);
    if (node.move.kind == Move::Kind::kNone) return false;
    if (is_blocked) obstruct(node, node.move.text);
    if ((node.again && !node.batched) || is_last_round)
      obstruct(node,
               node.outcome ? "Slurm took the change, but does not show it" : node.outcome.error().message);
    return node.result.obstacle.empty();
  }

  void update_nodes(const std::vector<Pending*>& moving) {
    std::vector<Pending*> nodes;
    std::vector<Words> commands;
    for (Pending* node : moving) {
      if (node->move.command.empty()) continue;
      nodes.push_back(node);
      commands.push_back(node->move.command);
    }
    const bool batched = nodes.size() >= kBatchFrom && std::ranges::none_of(nodes, &Pending::again);
    const auto outcomes =
        batched ? std::vector(nodes.size(), client_.tell_at_once(commands)) : client_.tell_each(commands);
    for (std::size_t index = 0; index < nodes.size(); ++index) sent(*nodes[index], outcomes[index], batched);
  }

  void update_reservation(const std::vector<Pending*>& moving) {
    const Reservation* ours = cluster_.retest();
    Names members = ours != nullptr && ours->active ? ours->nodes : Names();
    std::vector<Pending*> nodes;
    for (Pending* node : moving) {
      if (node->move.kind == Move::Kind::kReserve) members.insert(node->wanted->name);
      if (node->move.kind == Move::Kind::kUnreserve) members.erase(node->wanted->name);
      if (node->move.command.empty()) nodes.push_back(node);
    }
    if (nodes.empty()) return;
    const auto outcome = reserve(client_, cluster_, members);
    for (Pending* node : nodes) sent(*node, outcome, false);
  }

  static void sent(Pending& node, const Result<void>& outcome, bool batched) {
    node.tried = true;
    node.batched = batched;
    node.outcome = outcome;
  }

  // A comment is free text, so each is asked for alone: in a list, one could pose as another job's row.
  NodesByJob without_those_that_move(const NodesByJob& by_job) {
    std::vector<Words> commands;
    commands.reserve(by_job.size());
    for (const auto& [id, nodes] : by_job)
      commands.push_back({"squeue", "--all", "--noheader", "--jobs=" + id, "--format=%k"});
    const auto comments = client_.ask_each(commands);
    NodesByJob left;
    auto next = comments.begin();
    for (const auto& [id, nodes] : by_job) {
      const auto& comment = *next++;
      if (comment && !contains(*comment, kMovesItself)) left[id] = nodes;
      if (comment) continue;
      for (Pending* node : nodes)
        obstruct(*node, fmt::format("cannot read the comment of job {}: {}", id, comment.error().message));
    }
    return left;
  }

  // A few at a time, so that a slow slurmctld cannot use up the whole pass before the first requeue.
  void requeue_in_batches(NodesByJob by_job) {
    while (!by_job.empty()) {
      NodesByJob batch;
      while (!by_job.empty() && batch.size() < kJobsAtOnce) batch.insert(by_job.extract(by_job.begin()));
      requeue(without_those_that_move(batch));
    }
  }

  void requeue(const NodesByJob& by_job) {
    std::vector<Words> commands;
    commands.reserve(by_job.size());
    // A plain requeue would run a job again that has finished, or been cancelled, since we looked.
    for (const auto& [id, nodes] : by_job) commands.push_back({"requeue", "Incomplete", id});
    const auto outcomes = client_.tell_each(commands);
    auto outcome = outcomes.begin();
    for (const auto& [id, nodes] : by_job) {
      for (Pending* node : nodes) {
        if (*outcome) node->result.did.push_back("requeued job " + id);
        if (!*outcome)
          obstruct(*node, fmt::format("cannot requeue job {}: {}", id, outcome->error().message));
      }
      ++outcome;
    }
  }

  const SlurmSettings& settings_;
  const Client& client_;
  std::vector<Pending> nodes_;
  Cluster cluster_;
};

class SlurmScheduler final : public Scheduler {
 public:
  SlurmScheduler(SlurmSettings settings, SlurmTools tools)
      : settings_(std::move(settings)), tools_(std::move(tools)) {}

  std::string_view name() const override { return "slurm"; }

  Result<std::vector<SeenNode>> look() override {
    const Client client(tools_, kLookLimit);
    Result<Cluster> cluster;
    Result<Work> work;
    for_each_index(3, 3, [&](std::size_t index, unsigned) {
      if (index == 0) cluster = client.cluster();
      if (index == 1) work = client.work();
      if (index == 2) read_topology(client);
    });
    if (!cluster) return fail(cluster.error());
    if (!work) return fail(work.error());
    std::vector<SeenNode> nodes;
    standings_.clear();
    for (const auto& [name, host] : cluster->hosts) {
      if (!is_in(host, settings_.partitions)) continue;
      nodes.emplace_back(seen_of(host, *cluster, *work)).labels = labels_of(host, topology_);
      standings_.emplace(name, standing_in(host));
    }
    if (nodes.empty() && !settings_.partitions.empty())
      return fail("Slurm has no node in {}; correct slurm.partitions", join(settings_.partitions, " or "));
    return nodes;
  }

  std::vector<Reconciled> reconcile(std::span<const WantedNode> wanted) override {
    if (wanted.empty()) return {};
    const Client client(tools_, kReconcileLimit);
    Reconciliation reconciliation(settings_, client, wanted);
    if (const auto work = reconciliation.bring_about_holds().and_then([&] { return client.work(); })) {
      reconciliation.evict(*work);
      if (!asked_for_topology_) read_topology(client);
      reconciliation.describe(*work, topology_);
    } else {
      reconciliation.give_up(work.error());
    }
    return std::move(reconciliation).results();
  }

  Standings standings() const override { return standings_; }

  Refusals publish(const Standings& wanted) override {
    return publish_features(Client(tools_, kReconcileLimit), wanted);
  }

 private:
  // It fails where there is none. A passing failure must not change every node's labels.
  void read_topology(const Client& client) {
    asked_for_topology_ = true;
    if (auto topology = client.topology()) topology_ = std::move(*topology);
  }

  SlurmSettings settings_;
  SlurmTools tools_;
  Topology topology_;
  Standings standings_;
  bool asked_for_topology_ = false;
};

}  // namespace
}  // namespace slurm

Result<std::unique_ptr<Scheduler>> slurm_scheduler(const SlurmSettings& settings, SlurmTools tools) {
  for (const std::string& name : settings.partitions) {
    if (name.empty() || name.find_first_of(", ") != std::string::npos)
      return fail("slurm.partitions: \"{}\" is not the name of one partition", printable(name));
  }
  return std::make_unique<slurm::SlurmScheduler>(settings, std::move(tools));
}

}  // namespace backstay::fleet
