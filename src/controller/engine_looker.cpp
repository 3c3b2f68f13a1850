#include "controller/engine_looker.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/secret_columns.h"
#include "os/file_status.h"
#include "os/files.h"
#include "os/interrupt.h"

namespace backstay::fleet::engine {
namespace {

constexpr Duration kDoubtFor = std::chrono::minutes(10);

// Differs once any of the files does.
std::string stamp_of(const std::vector<std::string>& roots) {
  std::string stamp;
  for (const std::string& root : roots) {
    const FileList files = list_files(root).value_or(FileList{});
    for (const std::string& path : files.paths) {
      stamp += fmt::format("{} {} {}\n", path, file_size(path).value_or(0),
                           modified_time(path).value_or(Time{}).time_since_epoch().count());
    }
  }
  return stamp;
}

}  // namespace

Result<void> Looker::refresh_inventory() {
  const std::vector<std::string>& paths = ties_.settings.inventory;
  const std::string stamp = stamp_of(paths);
  // Mending its permissions would not change the stamp.
  if (std::exchange(inventory_stamp_, stamp) == stamp && inventory_error_.empty()) return {};
  std::vector<std::string> hosts;
  core_.read([&](const Fleet& fleet, const Vitals&) {
    for (const auto& entry : fleet.state().nodes) hosts.push_back(entry.first);
  });
  auto inventory = read_inventory(paths, hosts);
  if (!inventory) return fail(inventory.error());
  drop_secret_columns(*inventory);  // any reader may see a label
  for (const std::string& warning : inventory->warnings) ties_.log(warning);
  ties_.inbox.put(News{.labels = std::make_shared<SiteLabels>(*inventory)});
  return {};
}

Duration Looker::turn() {
  const auto read = refresh_inventory();
  const std::string error = read ? "" : read.error().message;
  if (std::exchange(inventory_error_, error) != error) {
    core_.note_inventory(error);
    ties_.log(read ? "the inventory can be read again" : "keeping the inventory as it was: " + error);
  }
  if (scheduler_ != nullptr) look();
  has_looked_ = true;
  return ties_.settings.look_every;
}

void Looker::look() {
  const Ticket began = ties_.inbox.ticket();
  const Duration began_at = ties_.clock.steady();
  auto nodes = scheduler_->look();
  if (interrupted()) return;
  if (!nodes) return note(nodes.error().message);
  Look look{.began = began, .began_at = began_at, .nodes = std::move(*nodes)};
  const std::string doubt = doubt_about(look);
  look.is_whole = doubt.empty();
  ties_.inbox.put(News{.look = std::move(look)});
  if (publisher_.is_active())
    publisher_.put({.began = began, .standings = scheduler_->standings(), .is_whole = doubt.empty()});
  note(doubt);
}

// A scheduler that has just lost its state, or a mistaken selector, lists few nodes or none.
std::string Looker::doubt_about(const Look& look) {
  std::size_t known = 0;
  core_.read([&](const Fleet& fleet, const Vitals&) {
    known = std::ranges::count_if(fleet.state().nodes,
                                  [](const auto& entry) { return entry.second.seen.has_value(); });
  });
  if (2 * look.nodes.size() >= known) {
    shrunk_since_.reset();
    return "";
  }
  const Duration now = ties_.clock.steady();
  shrunk_since_ = shrunk_since_.value_or(now);
  if (now - *shrunk_since_ >= kDoubtFor) return "";
  return fmt::format("it lists {} where there were {}; the others count as gone once that has lasted {}",
                     counted(look.nodes.size(), "node"), with_commas(known), format_duration(kDoubtFor));
}

void Looker::note(const std::string& error) {
  core_.note_look(error);
  const bool was_failing = !std::exchange(error_, error).empty();
  if (!error.empty() && !was_failing) ties_.log(fmt::format("{}: {}", scheduler_->name(), error));
  if (!error.empty() || !was_failing) return;
  ties_.log(fmt::format("{} answers again", scheduler_->name()));
  ties_.reconciler.retry_now();
}

}  // namespace backstay::fleet::engine
