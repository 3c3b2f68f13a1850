#include <algorithm>
#include <utility>

#include "base/sizes.h"
#include "base/text.h"
#include "checkpoint/export.h"
#include "checkpoint/inventory_views.h"
#include "checkpoint/lease.h"
#include "cli/checkpoint_verbs.h"
#include "os/durable_file.h"
#include "os/interrupt.h"

namespace backstay {
namespace {

using ckpt::Checked;
using ckpt::ExportPlan;
using ckpt::Holding;

constexpr std::uint64_t kSlowestBytesPerSecond = 20 << 20;

struct Candidates {
  std::vector<Holding> holdings;  // in the order in which to try them
  bool is_named = false;
};

Result<Candidates> candidates_in(DiskWatch& watch, const std::string& path,
                                 std::optional<std::uint64_t> step) {
  auto inventory = inventory_of(watch, path, ckpt::Reach::kUpToOurs);
  if (!inventory) return fail(inventory.error());
  if (!inventory->unreadable.empty()) return fail(inventory->unreadable.front());
  auto& shelves = inventory->shelves;
  const auto others = std::erase_if(shelves, [](const ckpt::Shelf& shelf) {
    return std::ranges::any_of(shelf.holdings,
                               [](const Holding& holding) { return holding.foreign.has_value(); });
  });
  if (shelves.size() > 1)
    return fail("{}: several runs are there; name one, such as {}", path, shelves.front().path);
  if (shelves.empty() || shelves.front().holdings.empty()) {
    return fail("{}: {}", path,
                others > 0 ? "only backstay's own format can be exported" : "no checkpoint is there");
  }
  auto& all = shelves.front().holdings;
  const bool is_folder = all.front().path == shelves.front().path;
  for (Holding& holding : all) {
    if (step && !holding.id) ckpt::examine(watch.disk(), holding, ckpt::Depth::kTrailers);
  }
  std::erase_if(all, [&](const Holding& holding) { return step && holding.step() != step; });
  if (all.empty()) return fail("{}: no checkpoint of step {} is there", path, step.value_or(0));
  const Holding newest = all.front();
  std::erase_if(all, [&](const Holding& holding) {
    return !is_folder && holding.standing != ckpt::Standing::kCurrent;
  });
  if (all.empty())
    return fail("{}: {}. To export it all the same, name that folder", newest.path, newest.why);
  return Candidates{std::move(all), is_folder || step.has_value()};
}

Result<void> check_free(Disk& disk, const Arguments& arguments) {
  const std::string out = arguments.one("--out");
  if (out == "-" || out.empty()) return fail("--out: name a file");
  const auto facts = disk.look(out);
  if (!facts) return fail(facts.error());
  if (*facts && (*facts)->is_folder) return fail("{} is a folder; name a file", out);
  if (*facts && !arguments.has("--force")) return fail("{} is there already; --force replaces it", out);
  return {};
}

// A file whose every call is watched.
class Output {
 public:
  Output(DiskWatch& watch, std::string path) : watch_(watch), path_(std::move(path)) {}
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() {
    watch_.during(path_, allowance(), [&] { return std::exchange(file_, nullptr) != nullptr; });
  }

  Result<void> write(std::string_view bytes) {
    if (interrupted()) return fail("interrupted; {} was not written", path_);
    return watch_.during(path_, {}, [&]() -> Result<void> {
      if (!file_) {
        auto made = DurableFile::create(path_);
        if (!made) return fail(made.error());
        file_ = std::make_unique<DurableFile>(std::move(*made));
      }
      size_ += bytes.size();
      return file_->write(bytes);
    });
  }

  Result<void> commit(bool replace) {
    return watch_.during(path_, allowance(),
                         [&] { return replace ? file_->commit() : file_->commit_if_new(); });
  }

  std::uint64_t size() const { return size_; }

 private:
  // One call syncs all that is still in the page cache.
  Duration allowance() const { return std::chrono::seconds(size_ / kSlowestBytesPerSecond); }

  DiskWatch& watch_;
  std::string path_;
  std::unique_ptr<DurableFile> file_;
  std::uint64_t size_ = 0;
};

Checked<ExportPlan> export_one(DiskWatch& watch, const Holding& holding, const Arguments& arguments,
                               const Console& console) {
  std::optional<ckpt::Lease> lease;
  if (holding.id && !holding.root.empty()) lease.emplace(watch.disk(), holding.root, *holding.id);
  show_progress(console, "Reading " + holding.path);
  auto plan = ckpt::plan_export(watch.disk(), holding.path, holding.id, arguments.one("--only"));
  if (!plan) return plan;
  // From the first write on, Ctrl-C must not leave the unfinished file behind.
  std::optional<InterruptGuard> guard;
  Output output(watch, arguments.one("--out"));
  const auto written = ckpt::write_export(watch.disk(), *plan, [&](std::string_view bytes) {
    if (!guard) guard.emplace();
    show_progress(console,
                  fmt::format("Wrote {} of {}", format_size(output.size()), format_size(plan->size_bytes())));
    return output.write(bytes);
  });
  if (!written) return tl::unexpected(written.error());
  const auto committed =
      check_free(watch.disk(), arguments).and_then([&] { return output.commit(arguments.has("--force")); });
  if (!committed) return ckpt::unreadable(committed.error());
  return plan;
}

std::vector<std::string> differing_by_rank(const ExportPlan& plan) {
  std::vector<std::string> names;
  for (const ckpt::ExportedTensor& exported : plan.tensors) {
    if (exported.tensor.differs_by_rank) names.push_back(exported.tensor.name);
  }
  return names;
}

std::string exported_json(const ExportPlan& plan, const std::string& from, const std::string& out,
                          const std::vector<std::string>& skipped) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.checkpoint-export/1").key("path").string(out);
  json.key("from")
      .string(from)
      .key("generation")
      .integer(plan.id.generation)
      .key("step")
      .integer(plan.id.step);
  json.key("tensors").integer(plan.tensors.size()).key("size_bytes").integer(plan.size_bytes());
  json.key("skipped")
      .strings(skipped)
      .key("per_rank")
      .strings(differing_by_rank(plan))
      .key("left_out")
      .begin_array();
  for (const ckpt::LeftOut& left : plan.left_out) {
    json.begin_object().key("name").string(left.name).key("why").string(left.why).end_object();
  }
  return json.end_array().end_object().finish();
}

void write_exported(const ExportPlan& plan, const std::string& from, const std::string& out, Page& page) {
  page.paragraph(fmt::format("Wrote {}: {} of step {}, {}.", out, counted(plan.tensors.size(), "tensor"),
                             plan.id.step, format_size(plan.size_bytes())));
  page.field("From", from + ", verified in full");
  if (auto names = differing_by_rank(plan); !names.empty()) {
    const std::string more = names.size() > 5 ? fmt::format(" and {} more", names.size() - 5) : "";
    names.resize(std::min<std::size_t>(names.size(), 5));
    page.field("Per rank", fmt::format("the lowest rank's value was taken of {}{}", join(names, ", "), more));
  }
}

Result<int> run_export(DiskWatch& watch, const Arguments& arguments, const Console& console) {
  const auto step = step_in(arguments, "--step");
  if (!step) return fail(step.error());
  if (const auto free = check_free(watch.disk(), arguments); !free) return fail(free.error());
  const auto candidates = candidates_in(watch, arguments.one("PATH"), *step);
  if (!candidates) return fail(candidates.error());
  std::vector<std::string> skipped;
  for (const Holding& holding : candidates->holdings) {
    const auto plan = export_one(watch, holding, arguments, console);
    show_progress(console, "");
    if (!plan && (candidates->is_named || !plan.error().is_damage)) return fail(Error{plan.error().message});
    if (!plan) {
      console.warn(plan.error().message + "; trying the checkpoint before it");
      skipped.push_back(holding.path);
      continue;
    }
    if (!holding.why.empty()) console.warn(fmt::format("{}: {}", holding.path, holding.why));
    for (const ckpt::LeftOut& left : plan->left_out)
      console.warn(fmt::format("left out {}: {}", left.name, left.why));
    const std::string out = arguments.one("--out");
    Page page(console.out_terminal);
    write_exported(*plan, holding.path, out, page);
    console.out(arguments.has(kJsonOption.name) ? exported_json(*plan, holding.path, out, skipped)
                                                : page.text());
    return 0;
  }
  return fail("{}: no checkpoint is sound", arguments.one("PATH"));
}

}  // namespace

Command checkpoint_export_command() {
  return {.name = "export",
          .summary = "Write a checkpoint's tensors, whole, as one safetensors file",
          .options =
              {{.name = "PATH",
                .help = "A folder of checkpoints, of which the newest sound one is taken; or one of them",
                .count = Option::Count::kOne},
               {.name = "--out", .value = "FILE", .help = "The file to write", .count = Option::Count::kOne},
               {.name = "--step", .value = "N", .help = "This step, and no other"},
               {.name = "--only",
                .value = "PREFIX",
                .help = "Only the tensors below this key, which is stripped from their names"},
               {.name = "--force", .help = "Replace the file if it is there"},
               kJsonOption,
               kDiskTimeoutOption},
          .examples =
              "  backstay checkpoint export ckpt --only model -o model.safetensors\n"
              "  backstay checkpoint export ckpt --step 4000 -o all.safetensors",
          .run = watched<run_export>};
}

}  // namespace backstay
