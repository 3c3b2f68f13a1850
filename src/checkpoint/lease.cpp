#include "checkpoint/lease.h"

#include "base/text.h"

namespace backstay::ckpt {
namespace {

constexpr Duration kRenewal = std::chrono::seconds(30);

// An empty file needs no room on a full disk, and creating it again moves its time.
bool touch(Disk& disk, const std::string& path) { return disk.create(path, 0).has_value(); }

// The file system's own clock, which is the one that dates the leases.
Result<Time> time_in(Disk& disk, const std::string& folder) {
  const std::string path = path_in(folder, "clock." + unique_word());
  if (const auto made = disk.create(path, 0); !made) return fail(made.error());
  const auto facts = disk.look(path);
  std::ignore = disk.remove(path);
  if (!facts) return fail(facts.error());
  if (!*facts) return fail("{}: it vanished", path);
  return (*facts)->modified;
}

std::optional<CheckpointId> parse_lease_name(std::string_view name) {
  const auto words = split(name, '.');
  if (words.size() != 3) return std::nullopt;
  const auto generation = parse_generation_name(words[0]);
  const auto step = parse_step_name(words[1]);
  if (!generation || !step) return std::nullopt;
  return CheckpointId{*generation, *step};
}

}  // namespace

Lease::Lease(Disk& disk, const std::string& root, CheckpointId id) : disk_(disk) {
  const std::string folder = path_in(root, kLeasesName);
  path_ =
      fmt::format("{}/{}.{}.{}", folder, generation_name(id.generation), step_name(id.step), unique_word());
  if (disk_.make_folder(folder) && touch(disk_, path_)) thread_ = std::thread(&Lease::keep_fresh, this);
}

Lease::~Lease() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  changed_.notify_all();
  thread_.join();
  std::ignore = disk_.remove(path_);
}

void Lease::keep_fresh() {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, kRenewal, [&] { return ending_; })) touch(disk_, path_);
}

Result<std::set<CheckpointId>> leased_checkpoints(Disk& disk, const std::string& root) {
  const std::string folder = path_in(root, kLeasesName);
  const auto names = disk.list(folder);
  if (!names) return fail(names.error());
  std::set<CheckpointId> leased;
  if (!*names || (*names)->empty()) return leased;
  // Without a clock, as on a full disk, every lease holds.
  const Time now = time_in(disk, folder).value_or(Time());
  for (const std::string& name : **names) {
    const auto facts = disk.look(path_in(folder, name));
    if (!facts) return fail(facts.error());
    if (!*facts) continue;
    if (now - (*facts)->modified > Lease::kLifetime) {
      std::ignore = disk.remove(path_in(folder, name));
    } else if (const auto id = parse_lease_name(name)) {
      leased.insert(*id);
    }
  }
  return leased;
}

}  // namespace backstay::ckpt
