#include <algorithm>
#include <limits>

#include "base/unicode.h"
#include "checkpoint/inventory_views.h"
#include "cli/checkpoint_verbs.h"
#include "os/files.h"
#include "os/machine.h"

namespace backstay {
namespace {

using ckpt::Depth;
using ckpt::Holding;
using ckpt::Inventory;
using ckpt::Reach;
using ckpt::Shelf;
using ckpt::Soundness;

void examine_all(Disk& disk, Inventory& inventory, Depth depth, const Console& console) {
  for (Shelf& shelf : inventory.shelves) {
    for (Holding& holding : shelf.holdings) {
      show_progress(console, "Reading " + holding.path);
      ckpt::examine(disk, holding, depth);
    }
  }
  show_progress(console, "");
}

Result<int> list(DiskWatch& watch, const Arguments& arguments, const Console& console) {
  const std::string path = arguments.one("PATH");
  auto inventory = inventory_of(watch, path, Reach::kInsideOurs);
  if (!inventory) return fail(inventory.error());
  examine_all(watch.disk(), *inventory, Depth::kTrailers, console);
  if (arguments.has(kJsonOption.name)) {
    JsonWriter json;
    json.begin_object().key("schema").string("backstay.checkpoint-list/1");
    ckpt::write_inventory(*inventory, Depth::kTrailers, json);
    console.out(json.end_object().finish());
  } else {
    Page page(console.out_terminal);
    ckpt::write_inventory(*inventory, Depth::kTrailers, wall_clock(), page);
    if (page.text().empty()) page.paragraph(fmt::format("There is no checkpoint in {}.", path));
    console.out(page.text());
  }
  return inventory->unreadable.empty() ? 0 : 2;
}

// Of a root, the newest is the one that a load would try first. Of the others, it is all files of one save.
void select(Shelf& shelf, bool newest, std::optional<std::uint64_t> step) {
  std::erase_if(shelf.holdings, [&](const Holding& holding) {
    return (step && holding.step() != step) || (newest && holding.standing != ckpt::Standing::kCurrent);
  });
  if (!newest || shelf.holdings.empty()) return;
  if (!shelf.holdings.front().foreign) return shelf.holdings.resize(1);
  const ckpt::NamedSave last = shelf.holdings.front().save;
  std::erase_if(shelf.holdings, [&](const Holding& holding) { return holding.save != last; });
}

Result<void> add_path(DiskWatch& watch, const std::string& path, bool newest,
                      std::optional<std::uint64_t> step, Inventory& all) {
  auto inventory = inventory_of(watch, path, Reach::kInsideOurs);
  if (!inventory) return fail(inventory.error());
  all.unreadable.insert(all.unreadable.end(), inventory->unreadable.begin(), inventory->unreadable.end());
  bool any = !inventory->unreadable.empty();
  for (Shelf& shelf : inventory->shelves) {
    // A copy under another name tells its step only in its manifest.
    for (Holding& holding : shelf.holdings) {
      if (step && !holding.foreign && !holding.id) ckpt::examine(watch.disk(), holding, Depth::kTrailers);
    }
    select(shelf, newest, step);
    any = any || !shelf.holdings.empty();
    if (!shelf.holdings.empty() || !shelf.damage.empty() || (!step && shelf.has_none_that_counts()))
      all.shelves.push_back(std::move(shelf));
  }
  if (any) return {};
  if (step) return fail("{}: no checkpoint of step {} is there", path, *step);
  return fail("{}: no checkpoint{} is there", path,
              newest && !inventory->shelves.empty() ? " that counts" : "");
}

Result<int> verify(DiskWatch& watch, const Arguments& arguments, const Console& console) {
  const auto step = step_in(arguments, "--step");
  if (!step) return fail(step.error());
  Inventory all;
  for (const std::string& path : arguments.all("PATH")) {
    const auto added = add_path(watch, path, arguments.has("--newest"), *step, all);
    if (!added) all.unreadable.push_back(added.error());
  }
  examine_all(watch.disk(), all, Depth::kEveryByte, console);
  const Soundness status = ckpt::status_of(all);
  if (arguments.has(kJsonOption.name)) {
    JsonWriter json;
    json.begin_object()
        .key("schema")
        .string("backstay.checkpoint-verify/1")
        .key("status")
        .string(to_word(status));
    ckpt::write_inventory(all, Depth::kEveryByte, json);
    console.out(json.end_object().finish());
  } else if (all.shelves.empty() && all.unreadable.size() == 1) {
    return fail(all.unreadable.front());
  } else {
    Page page(console.out_terminal);
    ckpt::write_inventory(all, Depth::kEveryByte, wall_clock(), page);
    ckpt::write_verdict(all, page);
    console.out(page.text());
  }
  if (status == Soundness::kSound) return 0;
  return status == Soundness::kDamaged ? 1 : 2;
}

}  // namespace

Result<Inventory> inventory_of(DiskWatch& watch, const std::string& path, Reach reach) {
  return ckpt::take_inventory(watch.disk(), path, watch.during(path, {}, [&] { return real_path(path); }),
                              reach);
}

Result<std::optional<std::uint64_t>> step_in(const Arguments& arguments, std::string_view option) {
  if (!arguments.has(option)) return std::nullopt;
  return arguments.number(option, 0, 0, std::numeric_limits<std::int64_t>::max());
}

void show_progress(const Console& console, std::string_view text) {
  if (!console.err_terminal.interactive) return;
  const std::size_t room = console.err_terminal.columns - 1;
  console.err("\r\x1b[K" + printable(text.substr(0, room)));
}

Command checkpoint_list_command() {
  return {.name = "list",
          .summary = "Say which checkpoints there are, and which one a load would take",
          .options = {{.name = "PATH",
                       .help = "A folder of backstay's, DCP's or torch.save's checkpoints",
                       .count = Option::Count::kOne},
                      kJsonOption,
                      kDiskTimeoutOption},
          .examples = "  backstay checkpoint list ckpt",
          .run = watched<list>};
}

Command checkpoint_verify_command() {
  return {.name = "verify",
          .summary = "Read every byte against its checksum",
          .options = {{.name = "PATH",
                       .help = "A checkpoint of backstay, DCP or torch.save, or a folder of them",
                       .count = Option::Count::kAtLeastOne},
                      {.name = "--newest", .help = "Only the one that a load would try first"},
                      {.name = "--step", .value = "N", .help = "Only this step"},
                      kJsonOption,
                      kDiskTimeoutOption},
          .examples =
              "  backstay checkpoint verify ckpt --newest\n"
              "  backstay checkpoint verify outputs/step-4000 model.pt\n\n"
              "Exit 0: sound; 1: damaged; 2: cannot tell.",
          .run = watched<verify>};
}

}  // namespace backstay
