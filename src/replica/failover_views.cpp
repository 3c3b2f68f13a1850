#include "replica/failover_views.h"

#include <algorithm>

#include "base/hosts.h"
#include "base/sizes.h"
#include "base/text.h"
#include "checkpoint/inventory_views.h"
#include "replica/view_parts.h"
#include "view/page.h"

namespace backstay::replica {

namespace {

constexpr std::size_t kMostNodesShown = 10;

std::string hosts_text(const std::vector<std::string>& hosts) { return join(compress_host_list(hosts), ","); }

std::pair<std::string, Style> headline(const FailoverRequest& request, const Failover& failover) {
  const std::string_view fence = failover.had_taken_over
                                     ? "The old primary stays fenced by the earlier failover."
                                     : "The old primary was not fenced.";
  switch (failover.outcome) {
    case Failover::Outcome::kPlanned:
      return {"Dry run: nothing was changed or run, and no data was verified.", Style::kBold};
    case Failover::Outcome::kNoSoundCopy:
      return {fmt::format("No failover: there is no sound copy that counts{}. {}",
                          failover.met_later_step
                              ? fmt::format(" at or before step {} (--step)", request.latest_step.value_or(0))
                              : "",
                          fence),
              Style::kAlarm};
    case Failover::Outcome::kPowerOnFailed:
      return {fmt::format("No failover: the power-on command failed. {}", fence), Style::kAlarm};
    case Failover::Outcome::kTooFewNodes:
      return {fmt::format("No failover: {} good, of the {} needed (--min-nodes). {}",
                          counted(good_nodes(failover.nodes).size(), "node"), request.nodes.least, fence),
              Style::kAlarm};
    case Failover::Outcome::kResumeFailed:
      return {"Failed over, but the resume command failed. Mend it and run this again.", Style::kAlarm};
    case Failover::Outcome::kDone:
      break;
  }
  return {fmt::format("Failed over to {} in {}.", request.folder, brief(failover.took)), Style::kGood};
}

void show_loss(Page& page, const Loss& loss) {
  if (loss.time == Duration(0) && loss.steps.value_or(0) == 0) {
    page.field("Lost",
               fmt::format("At most {} of training. No newer checkpoint is known.", brief(loss.at_most)));
  } else {
    page.field("Lost",
               fmt::format("At least {}{} of training, up to {}, and at most {}.",
                           loss.steps ? counted(*loss.steps, "step") + " and " : "", brief(loss.time),
                           loss.newest, brief(loss.at_most)),
               Style::kCaution);
  }
  page.field("", loss.last_heard ? "The primary was last heard of at " + to_the_second(*loss.last_heard) + "."
                                 : "The primary left no status.");
}

void show_nodes(Page& page, const std::vector<Node>& nodes) {
  const auto good = good_nodes(nodes);
  page.field("Nodes", fmt::format("{} of {} good{}{}", good.size(), nodes.size(), good.empty() ? "" : ": ",
                                  hosts_text(good)));
  std::size_t shown = 0;
  for (const Node& node : nodes) {
    if (node.state == Node::State::kGood || shown++ >= kMostNodesShown) continue;
    page.field("", fmt::format("{} is {}: {}", node.name, to_word(node.state), node.detail), Style::kCaution);
  }
  if (shown > kMostNodesShown)
    page.field("", fmt::format("and {} more; see --json", shown - kMostNodesShown));
}

void show_plan(Page& page, const FailoverRequest& request) {
  if (!request.power_on.empty()) page.field("Power on", request.power_on);
  if (!request.nodes.names.empty()) {
    page.field("Nodes",
               fmt::format("{} of {} must pass: {}", request.nodes.least, hosts_text(request.nodes.names),
                           request.nodes.check.empty() ? "backstay check, over ssh" : request.nodes.check));
  }
  if (!request.resume.empty()) page.field("Resume", request.resume);
}

std::string resume_text(const Failover& failover) {
  const Detached& started = *failover.started;
  std::string state = fmt::format("running as process {}", started.pid);
  if (started.status) state = fmt::format("ended with status {}", *started.status);
  if (started.was_running) state = "not started again, since it still runs";
  return fmt::format("{}; its output is in {}", state, failover.log);
}

}  // namespace

std::string fetch_line(std::uint64_t bytes) { return fmt::format("{} fetched", format_size(bytes)); }

std::string failover_text(const std::string& replica, const FailoverRequest& request,
                          const Failover& failover, Terminal terminal) {
  Page page(terminal);
  const auto [text, style] = headline(request, failover);
  page.paragraph(text, style);
  page.blank_line();
  if (const auto& copy = failover.resumed) {
    page.field("Checkpoint", fmt::format("{}, written at {}", copy->name, to_the_second(copy->written)));
    page.field("", fmt::format("{}; {} {} from {}", format_size(copy->size_bytes()),
                               format_size(failover.fetched_bytes), request.dry_run ? "to fetch" : "fetched",
                               replica));
  }
  for (const std::string& damage : failover.damage) page.field("Damaged", damage, Style::kCaution);
  if (!failover.abandoned.empty()) {
    page.field("Abandoned",
               join(failover.abandoned, ", ") + ": still in the folder, and not to be resumed from",
               Style::kCaution);
  }
  if (failover.loss) show_loss(page, *failover.loss);
  if (request.dry_run) show_plan(page, request);
  if (!failover.nodes.empty()) show_nodes(page, failover.nodes);
  if (failover.fenced || failover.outcome == Failover::Outcome::kPlanned) {
    const std::string_view how = request.dry_run ? "to be claimed" : "claimed";
    page.field("Fence", fmt::format("generation {}, {} in {}", failover.generation,
                                    failover.was_fenced ? "claimed earlier" : how, replica));
    if (!failover.fenced_file.empty()) {
      page.field("",
                 fmt::format("{} {}, since a trainer saves into that folder", failover.fenced_file,
                             request.dry_run ? "is to be written" : "was written"),
                 Style::kCaution);
    }
  }
  if (failover.started) page.field("Resume", resume_text(failover));
  std::vector<std::string> stages;
  stages.reserve(failover.stages.size());
  for (const Stage& stage : failover.stages) {
    stages.push_back(fmt::format("{} {}", replace_all(stage.name, "_", " "), brief(stage.took)));
  }
  if (!stages.empty()) page.field("Time", join(stages, ", "));
  return page.text();
}

std::string failover_json(const std::string& replica, const FailoverRequest& request,
                          const Failover& failover) {
  JsonWriter json;
  json.begin_object()
      .key("schema")
      .string("backstay.failover/1")
      .key("outcome")
      .string(to_word(failover.outcome));
  json.key("replica")
      .string(replica)
      .key("folder")
      .string(request.folder)
      .key("dry_run")
      .boolean(request.dry_run);
  add_copy(json, "checkpoint", failover.resumed);
  json.key("path").string_or_null(failover.path).key("fetched_bytes").integer(failover.fetched_bytes);
  json.key("damaged").strings(failover.damage).key("abandoned").strings(failover.abandoned).key("lost");
  if (const auto& loss = failover.loss) {
    ckpt::add_count(json.begin_object(), "steps", loss->steps);
    json.key("time_s").number(in_seconds(loss->time)).key("at_most_s").number(in_seconds(loss->at_most));
    json.key("newest_known").string(loss->newest);
    json.key("last_heard")
        .string_or_null(loss->last_heard ? format_time(*loss->last_heard) : "")
        .end_object();
  } else {
    json.null();
  }
  json.key("nodes").begin_array();
  for (const Node& node : failover.nodes) {
    json.begin_object().key("name").string(node.name).key("state").string(to_word(node.state));
    json.key("detail").string_or_null(node.detail).end_object();
  }
  json.end_array()
      .key("generation")
      .integer(failover.generation)
      .key("fenced")
      .boolean(failover.fenced)
      .key("fenced_file")
      .string_or_null(failover.fenced_file)
      .key("resume");
  if (const auto& started = failover.started) {
    json.begin_object().key("was_running").boolean(started->was_running).key("log").string(failover.log);
    ckpt::add_count(json, "pid",
                    started->was_running ? std::nullopt : std::optional<std::uint64_t>(started->pid));
    ckpt::add_count(json, "status", started->status);
    json.end_object();
  } else {
    json.null();
  }
  json.key("stages_s").begin_object();
  for (const Stage& stage : failover.stages) json.key(stage.name).number(in_seconds(stage.took));
  return json.end_object().key("took_s").number(in_seconds(failover.took)).end_object().finish();
}

}  // namespace backstay::replica
