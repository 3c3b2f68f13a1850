#include <algorithm>

#include "base/sizes.h"
#include "base/text.h"
#include "checkpoint/fence.h"
#include "checkpoint/inventory_views.h"
#include "checkpoint/pruning.h"
#include "cli/checkpoint_verbs.h"

namespace backstay {
namespace {

using ckpt::CheckpointId;
using ckpt::Fate;
using ckpt::Holding;

constexpr Option kRootOption{
    .name = "PATH", .help = "The folder that the Checkpointer was given", .count = Option::Count::kOne};
constexpr Option kDryRunOption{.name = "--dry-run", .help = "Only say what would happen"};

CheckpointId id_of(const Holding& holding) { return holding.id.value_or(CheckpointId()); }

// Leaves the object open.
JsonWriter& begin_checkpoint(const Holding& holding, JsonWriter& json) {
  json.begin_object().key("path").string(holding.path);
  return json.key("generation").integer(id_of(holding).generation).key("step").integer(id_of(holding).step);
}

std::uint64_t freed_by(const ckpt::Pruned& pruned) {
  std::uint64_t bytes = 0;
  for (const Fate& fate : pruned.fates) bytes += fate.goes ? fate.holding.size_bytes.value_or(0) : 0;
  return bytes;
}

std::string pruned_json(const ckpt::Pruned& pruned, bool dry_run) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.checkpoint-prune/1").key("dry_run").boolean(dry_run);
  for (const bool goes : {true, false}) {
    json.key(goes ? "removed" : "kept").begin_array();
    for (const Fate& fate : pruned.fates) {
      if (fate.goes == goes) begin_checkpoint(fate.holding, json).key("why").string(fate.why).end_object();
    }
    json.end_array();
  }
  json.key("leftovers").strings(pruned.leftovers).key("freed_bytes").integer(freed_by(pruned));
  return json.end_object().finish();
}

void write_pruned(const ckpt::Pruned& pruned, bool dry_run, Page& page) {
  const std::string_view goes = dry_run ? "would go" : "removed";
  std::vector<std::vector<std::string>> rows{{"GEN", "STEP", "FATE", "WHY"}};
  for (const Fate& fate : pruned.fates) {
    const CheckpointId id = id_of(fate.holding);
    rows.push_back({std::to_string(id.generation), std::to_string(id.step),
                    std::string(fate.goes ? goes : "kept"), fate.why});
  }
  if (!pruned.fates.empty()) page.table(rows);
  page.blank_line();
  const std::size_t leftovers = pruned.leftovers.size();
  page.paragraph(fmt::format("{} {} ({}){}.", dry_run ? "Would remove" : "Removed",
                             counted(std::ranges::count_if(pruned.fates, &Fate::goes), "checkpoint"),
                             format_size(freed_by(pruned)),
                             leftovers == 0 ? "" : " and " + counted(leftovers, "leftover")));
}

Result<int> prune(DiskWatch& watch, const Arguments& arguments, const Console& console) {
  const auto keep = arguments.number("--keep", 1, 1, 1'000'000);
  if (!keep) return fail(keep.error());
  const auto every = arguments.number("--keep-every", 0, 1, 1'000'000'000'000);
  if (!every) return fail(every.error());
  const bool dry_run = arguments.has(kDryRunOption.name);
  const auto pruned =
      ckpt::prune(watch.disk(), arguments.one("PATH"), {*keep, *every}, dry_run,
                  [&](const Holding& holding) { show_progress(console, "Reading " + holding.path); });
  show_progress(console, "");
  if (!pruned) return fail(pruned.error());
  for (const Fate& fate : pruned->fates) {
    if (!fate.holding.flaws.empty()) console.warn(fate.holding.flaws.front().message);
  }
  Page page(console.out_terminal);
  write_pruned(*pruned, dry_run, page);
  console.out(arguments.has(kJsonOption.name) ? pruned_json(*pruned, dry_run) : page.text());
  if (pruned->failure) return fail(*pruned->failure);
  return 0;
}

struct Revoked {
  ckpt::Revocation revocation;
  std::vector<Holding> hit;
  std::optional<Holding> next;  // that a load would take
};

Revoked effect_of(Disk& disk, const ckpt::Revocation& revocation, const ckpt::Shelf& before) {
  Revoked revoked{revocation};
  for (Holding holding : before.holdings) {
    if (holding.standing != ckpt::Standing::kCurrent) continue;
    if (revocation.covers(id_of(holding))) {
      revoked.hit.push_back(holding);
    } else if (!revoked.next) {
      ckpt::examine(disk, holding, ckpt::Depth::kTrailers);
      if (holding.flaws.empty() && !holding.is_gone) revoked.next = holding;
    }
  }
  return revoked;
}

std::string revoked_json(const Revoked& revoked, bool dry_run) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.checkpoint-revoke/1").key("dry_run").boolean(dry_run);
  json.key("generation")
      .integer(revoked.revocation.generation)
      .key("from_step")
      .integer(revoked.revocation.from_step);
  json.key("reason").string(revoked.revocation.reason).key("revoked").begin_array();
  for (const Holding& holding : revoked.hit) begin_checkpoint(holding, json).end_object();
  json.end_array().key("load");
  revoked.next ? begin_checkpoint(*revoked.next, json).end_object() : json.null();
  return json.end_object().finish();
}

void write_revoked(const Revoked& revoked, const std::string& root, bool dry_run, Page& page) {
  const ckpt::Revocation& revocation = revoked.revocation;
  page.paragraph(
      fmt::format("{} step {} and all later ones, up to generation {}.", dry_run ? "Would revoke" : "Revoked",
                  revocation.from_step, revocation.generation),
      Style::kBold);
  std::vector<std::string> names;
  names.reserve(revoked.hit.size());
  for (const Holding& holding : revoked.hit) names.push_back(name_of(id_of(holding)));
  page.field("Hits", names.empty() ? "no checkpoint that counted so far" : join(names, ", "));
  if (revoked.next) {
    page.field("Load",
               fmt::format("{} {}", dry_run ? "would take" : "now takes", name_of(id_of(*revoked.next))),
               Style::kGood);
  } else {
    page.field("Load", "has no checkpoint left to take", Style::kAlarm);
  }
  page.field("Trainer", "restart it if it still runs: what it saves from that step on is revoked too");
  if (!dry_run)
    page.field("Undo",
               "remove " + ckpt::path_in(ckpt::path_in(root, ckpt::kRevokedName), name_of(revocation)));
}

Result<int> revoke(DiskWatch& watch, const Arguments& arguments, const Console& console) {
  const auto from = step_in(arguments, "--from");
  if (!from) return fail(from.error());
  const auto shelf = ckpt::open_root(watch.disk(), arguments.one("PATH"));
  if (!shelf) return fail(shelf.error());
  const auto generations = shelf->survey.value_or(ckpt::Survey()).generations;
  const bool dry_run = arguments.has(kDryRunOption.name);
  Result<ckpt::Revocation> revocation = ckpt::Revocation{generations.empty() ? 0 : generations.back().number,
                                                         from->value_or(0), arguments.one("--reason")};
  if (!dry_run)
    revocation = ckpt::revoke_steps(watch.disk(), shelf->root, revocation->from_step, revocation->reason);
  if (!revocation) return fail(revocation.error());
  const Revoked revoked = effect_of(watch.disk(), *revocation, *shelf);
  if (!revoked.next && !shelf->holdings.empty()) {
    console.warn(fmt::format("no checkpoint {} left to resume from, so a load of {} {} fail",
                             dry_run ? "would be" : "is", shelf->root, dry_run ? "would" : "will"));
  }
  Page page(console.out_terminal);
  write_revoked(revoked, shelf->root, dry_run, page);
  console.out(arguments.has(kJsonOption.name) ? revoked_json(revoked, dry_run) : page.text());
  return 0;
}

}  // namespace

Command checkpoint_prune_command() {
  return {.name = "prune",
          .summary = "Remove old checkpoints, once those that are kept have been verified",
          .options = {kRootOption,
                      {.name = "--keep",
                       .value = "N",
                       .help = "Keep this many of the newest sound ones",
                       .count = Option::Count::kOne},
                      {.name = "--keep-every",
                       .value = "N",
                       .help = "Also keep the steps that are a multiple of this"},
                      kDryRunOption,
                      kJsonOption,
                      kDiskTimeoutOption},
          .examples = "  backstay checkpoint prune ckpt --keep 3 --keep-every 10000 --dry-run",
          .run = watched<prune>};
}

Command checkpoint_revoke_command() {
  return {.name = "revoke",
          .summary = "Mark steps whose numbers are wrong, so that no load takes them",
          .options = {kRootOption,
                      {.name = "--from",
                       .value = "STEP",
                       .help = "The first wrong step; all later ones go with it",
                       .count = Option::Count::kOne},
                      {.name = "--reason", .value = "TEXT", .help = "Why, for those who list or load later"},
                      kDryRunOption,
                      kJsonOption,
                      kDiskTimeoutOption},
          .examples = "  backstay checkpoint revoke ckpt --from 41200 --reason 'n017 computed wrongly'",
          .run = watched<revoke>};
}

}  // namespace backstay
