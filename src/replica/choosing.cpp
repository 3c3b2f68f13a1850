#include "replica/choosing.h"

#include <algorithm>

namespace backstay::replica {

StoreLease::StoreLease(Store& store, Format format, CheckpointId id)
    : store_(store), path_(lease_prefix(format, id) + unique_word()) {
  if (store_.write(path_, "")) {
    renewal_.emplace(std::chrono::minutes(1), [this] { std::ignore = store_.write(path_, ""); });
  }
}

StoreLease::~StoreLease() {
  if (!renewal_) return;
  renewal_.reset();
  std::ignore = store_.remove_files({path_});
}

Chooser::Chooser(Disk& disk, const FailoverRequest& request, Progress progress)
    : disk_(disk),
      request_(request),
      progress_(std::move(progress)),
      own_store_(folder_store(disk, request.folder)) {}

Result<const Fetched*> Chooser::choose(Scene& scene) {
  for (const ckpt::Listed& listed : scene.merged.checkpoints) {
    if (listed.standing != ckpt::Standing::kCurrent) continue;
    if (chosen_ && chosen_->copy.id == listed.id) return &*chosen_;
    auto found = try_own(scene, listed.id);
    if (found && !*found) found = try_far(scene, listed.id);
    if (!found) return fail(found.error());
    if (*found) return &*chosen_;
  }
  return nullptr;
}

Result<bool> Chooser::try_own(const Scene& scene, CheckpointId id) {
  const Original* original = scene.own.find(id);
  if (original == nullptr || damaged_own_.contains(id) || is_too_late(original->copy)) return false;
  if (!request_.dry_run) {
    request_.note(fmt::format("verifying {}", own_store_->name(original->copy.name)));
    auto lease = std::make_unique<StoreLease>(*own_store_, scene.format, id);
    if (const auto flaw = first_flaw(disk_, request_.folder, *original)) {
      if (!flaw->is_damage && (scene.is_one_folder || !scene.far_has(id))) return fail(Error{flaw->message});
      damaged_own_.insert(id);
      pass_over(flaw->message, scene.is_one_folder && scene.far_has(id));
      return false;
    }
    lease_ = std::move(lease);
  }
  chosen_ = Fetched{original->copy};
  return true;
}

Result<bool> Chooser::try_far(Scene& scene, CheckpointId id) {
  const bool is_tried = damaged_far_.contains(id) || (scene.is_one_folder && damaged_own_.contains(id));
  if (is_tried || !scene.far_has(id)) return false;
  const auto copy = scene.far.copy(id);
  if (!copy) return fail(copy.error());
  if (*copy && is_too_late(**copy)) return false;
  Result<ckpt::Checked<Fetched>> fetched =
      copy->map([](const Copy& whole) { return Fetched{whole, whole.file_names()}; });
  std::unique_ptr<StoreLease> lease;
  if (*copy && !request_.dry_run) {
    request_.note(fmt::format("fetching {}", scene.far.store().name((*copy)->name)));
    lease = std::make_unique<StoreLease>(scene.far.store(), scene.format, id);
    fetched = fetch_copy(disk_, scene.far, id, request_.folder, progress_);
  }
  if (!fetched) return fail(fetched.error());
  if (!*fetched) {
    damaged_far_.insert(id);
    pass_over(fetched->error().message, !scene.far_is_primary());
    return false;
  }
  chosen_ = std::move(**fetched);
  lease_ = std::move(lease);
  return true;
}

bool Chooser::is_too_late(const Copy& copy) {
  const bool is_late = request_.latest_step && (!copy.step || *copy.step > *request_.latest_step);
  met_later_step_ = met_later_step_ || is_late;
  return is_late;
}

void Chooser::pass_over(const std::string& message, bool is_in_replica) {
  constexpr std::string_view kRemedy =
      ". If the primary still lives and is not fenced yet, 'backstay checkpoint replicate --once --recheck' "
      "there mends it";
  damage_.push_back(message);
  request_.warn(fmt::format("{}; passing over this copy{}", message, is_in_replica ? kRemedy : ""));
}

Result<Loss> measure_loss(Scene& scene, const Copy& resumed, Time now) {
  Loss loss{.at_most = std::max(now - resumed.written, Duration(0))};
  Status newest{.newest = resumed.name, .step = resumed.step, .written = resumed.written};
  const auto consider = [&](const Status& other) {
    if (std::tie(other.written, other.step) > std::tie(newest.written, newest.step)) newest = other;
  };
  const std::uint64_t last_epoch = epoch_of(scene.far.survey().newest_generation());
  for (const auto& [path, file] : scene.far.files()) {
    const auto epoch = epoch_of_status(path);
    if (!epoch || *epoch < epoch_of(resumed.id.generation) || *epoch > last_epoch) continue;
    const auto text = scene.far.store().read(path);
    if (!text) return fail(text.error());
    const auto status = parse_status(*text);
    if (!status) continue;
    consider(*status);
    if (*epoch == epoch_of(resumed.id.generation)) loss.last_heard = status->seen;
  }
  for (const ckpt::Listed& listed : scene.merged.checkpoints) {
    if (listed.id <= resumed.id) break;
    if (listed.standing != ckpt::Standing::kCurrent) continue;
    const Original* own = scene.own.find(listed.id);
    const auto copy = own != nullptr ? ckpt::Checked<Copy>(own->copy) : scene.far.copy(listed.id);
    if (copy && *copy)
      consider({.newest = (*copy)->name, .step = (*copy)->step, .written = (*copy)->written});
  }
  if (newest.step && resumed.step) loss.steps = *newest.step - std::min(*newest.step, *resumed.step);
  loss.time = newest.written - resumed.written;
  loss.newest = newest.newest;
  return loss;
}

}  // namespace backstay::replica
