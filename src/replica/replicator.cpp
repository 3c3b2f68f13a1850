#include "replica/replicator.h"

#include <algorithm>
#include <ranges>

#include "os/interrupt.h"
#include "os/machine.h"
#include "replica/ticker.h"

namespace backstay::replica {
namespace {

using namespace std::chrono_literals;

constexpr Duration kAvoidDamageFor = 10min;  // it may have been a bad read
constexpr int kMostRepeats = 3;
constexpr Duration kTrustVerificationFor = 1h;

CheckpointId newest_in(const Source& source) {
  return source.originals.empty() ? CheckpointId() : source.originals.front().copy.id;
}

// The copy would lose its name at once to one that is newer.
bool is_replaced(const View& view, const Copy& copy) {
  return std::any_of(view.held.upper_bound(copy.id), view.held.end(),
                     [&](const auto& newer) { return newer.second.name == copy.name; });
}

}  // namespace

Replicator::Replicator(Disk& disk, Store& store, ReplicationRequest request)
    : disk_(disk),
      store_(store),
      request_(std::move(request)),
      lookout_(disk, store, request_.source, request_.retention.keep.value_or(1)) {}

ReplicationState Replicator::state() const {
  const std::lock_guard lock(mutex_);
  ReplicationState state = state_;
  state.position = lookout_.position();
  state.sent_bytes = sent_bytes_;
  state.activity_bytes = activity_bytes_;
  return state;
}

Result<void> Replicator::run() {
  const Ticker watch(request_.interval, [this] { keep_watch(); });
  unsigned failures = 0;
  std::optional<Deadline> patience;
  while (!interrupted()) {
    busy_ = true;
    const auto worked = take_step();
    begin("", {});
    const Verdict verdict = lookout_.position().verdict;
    if (verdict.kind == Verdict::Kind::kRefused) return fail("{}: {}", store_.name(""), verdict.why);
    if (verdict.kind == Verdict::Kind::kFenced || interrupted()) break;
    if (worked) {
      failures = 0;
      patience.reset();
      if (*worked) continue;
      if (request_.once) break;
      busy_ = false;
      pause_for(request_.interval);
      continue;
    }
    const Duration pause = back_off(++failures);
    if (request_.once && !patience) patience.emplace(*request_.once);
    if (patience && patience->left() < pause) return fail(worked.error());
    request_.tell(
        {.message = fmt::format("{}; trying again in {}", worked.error().message, format_duration(pause))});
    {
      const std::lock_guard lock(mutex_);
      ++state_.failures;
    }
    // A far end that takes small files and no large ones still gets the records.
    busy_ = lookout_.position().reachable;
    pause_for(pause);
  }
  prepared_.reset();
  return {};
}

// False if there was nothing to do.
Result<bool> Replicator::take_step() {
  dropping_ = false;
  auto view = look();
  if (!view) return fail(view.error());
  if (!view->source.format) return false;
  tell_of_revocations(*view);
  const auto missing = missing_in(*view);
  if (auto changed = tidy(*view, missing); !changed || *changed) return changed;
  if (!missing.empty()) return copy(*view, *view->source.find(missing.front())).map([] { return true; });
  prepared_.reset();
  if (!request_.recheck) return false;
  for (const auto& [id, held] : view->held | std::views::reverse) {
    if (!verified_.contains(id) && !unverifiable_.contains(id))
      return recheck(*view, id).map([](bool) { return true; });
  }
  return false;
}

void Replicator::keep_watch() {
  if (!busy_) return;
  const auto view = look();
  if (lookout_.position().has_ended()) dropping_ = true;
  const std::lock_guard lock(mutex_);
  if (!view || !in_flight_) return;
  // The newest is always finished, or a slow link would never bring anything. An older one makes way.
  const bool is_backlog = !view->held.empty() && view->held.rbegin()->first > *in_flight_;
  if (!counts_in(view->far.survey(), *in_flight_) ||
      (is_backlog && newest_in(view->source) > newest_when_begun_))
    dropping_ = true;
}

Result<View> Replicator::look() {
  auto view = lookout_.look();
  const std::lock_guard lock(mutex_);
  if (view) std::erase_if(view->held, [&](const auto& entry) { return spoiled_.contains(entry.first); });
  return view;
}

ckpt::Retention Replicator::retention_for(const View& view) const {
  return {request_.retention.keep, view.source.format == Format::kOurs ? request_.retention.keep_every : 0};
}

std::vector<CheckpointId> Replicator::missing_in(const View& view) {
  const auto is_gone = [&](const auto& entry) { return view.source.find(entry.first) == nullptr; };
  std::erase_if(settling_, is_gone);
  std::erase_if(avoided_, [&](const auto& entry) { return is_gone(entry) || entry.second.passed(); });
  std::erase_if(verified_, [&](const auto& entry) { return !view.held.contains(entry.first); });
  std::erase_if(unverifiable_, [&](CheckpointId id) { return !view.held.contains(id); });
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(state_.damaged, is_gone);
  }
  std::set<CheckpointId> offered;
  for (const Original& original : view.source.originals) {
    const Copy& copy = original.copy;
    if (!avoided_.contains(copy.id) && counts_in(view.far.survey(), copy.id) && !is_replaced(view, copy) &&
        has_settled(copy))
      offered.insert(copy.id);
  }
  const auto held = std::views::keys(view.held);
  return plan_copies(offered, {held.begin(), held.end()}, retention_for(view));
}

// A revocation is never taken back for the user, since its file may have been lost by accident.
void Replicator::tell_of_revocations(const View& view) {
  std::set<std::string> paths;
  for (const ckpt::Revocation& revocation : revoked_only_far(view.source, view.far.survey())) {
    const std::string name = ckpt::path_in(ckpt::kRevokedName, name_of(revocation));
    const std::string path = store_.name(ckpt::path_in(records_root(*view.source.format), name));
    paths.insert(path);
    if (told_revocations_.contains(path)) continue;
    request_.tell(
        {.message = fmt::format("{}: it revokes steps from {} on, which count at the source, so the replica "
                                "stays without them; if they are good, remove that file too",
                                path, revocation.from_step)});
  }
  told_revocations_ = std::move(paths);
}

// By its time, or by our own watching where the file system's clock is ahead.
bool Replicator::has_settled(const Copy& copy) {
  if (copy.format == Format::kOurs || wall_clock() - copy.written >= request_.settle) return true;
  const auto [entry, is_new] = settling_.try_emplace(copy.id, request_.settle);
  if (is_new && request_.once) {
    request_.tell({.name = copy.name,
                   .message = fmt::format("{}: left out, since it changed in the last {}; see --settle",
                                          copy.name, format_duration(request_.settle))});
  }
  return entry->second.passed();
}

Result<void> Replicator::copy(View& view, const Original& original) {
  const CheckpointId id = original.copy.id;
  {
    const std::lock_guard lock(mutex_);
    in_flight_ = id;
    newest_when_begun_ = newest_in(view.source);
  }
  auto sent = send(view, original);
  {
    const std::lock_guard lock(mutex_);
    in_flight_.reset();
  }
  if (sent || dropping_) return {};
  const auto source = scan_source(disk_, request_.source);
  if (!source || source->find(id) != nullptr) return sent;
  request_.tell({.name = original.copy.name,
                 .message = original.copy.name + ": it changed or went while it was copied"});
  return {};
}

Result<void> Replicator::send(View& view, const Original& original) {
  const Copy& copy = original.copy;
  const auto began = std::chrono::steady_clock::now();
  const std::uint64_t sent_before = sent_bytes_;
  if (std::ranges::count(published_, copy.id) >= kMostRepeats) {
    published_.clear();
    note_damage(copy, store_.name("") + ": it does not keep what it is given");
    return {};
  }
  const auto sound = prepare(original);
  if (!sound || !*sound) return sound.map([](bool) {});
  const auto aside = set_strangers_aside(view.far, copy);
  if (!aside) return fail(aside.error());
  if (*aside) {
    request_.tell(
        {.name = copy.name,
         .message = fmt::format("{}: other files had its names, and are now in {}", copy.name, **aside)});
  }
  begin("sending", copy);
  const Meter meter{.sending =
                        [this](std::uint64_t bytes) {
                          sent_bytes_ += bytes;
                          return go_on(bytes);
                        },
                    .verifying = [this](std::uint64_t) { return go_on(0); }};
  if (auto sent = upload(view.far, prepared_->parcel, meter); !sent) return sent;
  // That may have taken hours, in which the run was failed over or the step revoked.
  const auto after = look();
  if (!after) return fail(after.error());
  if (!counts_in(after->far.survey(), copy.id)) return {};
  if (auto published = publish(store_, prepared_->parcel); !published) return published;
  prepared_.reset();
  std::erase_if(published_, [&](CheckpointId id) { return id != copy.id; });
  published_.push_back(copy.id);
  verified_.insert_or_assign(copy.id, Deadline(kTrustVerificationFor));
  {
    const std::lock_guard lock(mutex_);
    spoiled_.erase(copy.id);
    state_.damaged.erase(copy.id);
    ++state_.copies;
  }
  std::ignore = look();  // so that whoever is told finds the lag up to date
  request_.tell({Event::Kind::kCopied, copy.name, "", copy.size_bytes(), sent_bytes_ - sent_before,
                 std::chrono::floor<Duration>(std::chrono::steady_clock::now() - began)});
  return {};
}

// False if it is damaged. The digests are taken first, so that they are of bytes that were still sound later.
Result<bool> Replicator::prepare(const Original& original) {
  if (prepared_ && prepared_->parcel.copy.id == original.copy.id) return true;
  Prepared next{.parcel = {original.copy, original.manifest, files_folder(request_.source, original.copy)}};
  Copy& copy = next.parcel.copy;
  begin("reading", copy);
  if (copy.format == Format::kOurs)
    next.lease = std::make_unique<ckpt::Lease>(disk_, request_.source, copy.id);
  auto digests = folder_store(disk_, next.parcel.folder)->digests("", copy.file_names(), [this](auto bytes) {
    return go_on(bytes);
  });
  if (!go_on(0)) return fail("stopped");
  auto flaw = digests ? first_flaw(disk_, request_.source, original) : ckpt::Flaw{digests.error().message};
  const auto source = scan_source(disk_, request_.source);
  if (!source) return fail(source.error());
  if (source->find(copy.id) == nullptr) return fail("{}: it changed while it was read", copy.name);
  for (CopyFile& file : copy.files) {
    if (flaw) break;
    file.digest = (*digests)[file.name];
    if (file.digest.empty()) flaw = {ckpt::path_in(next.parcel.folder, file.name) + ": missing"};
  }
  if (flaw) {
    note_damage(copy, flaw->message);
    return false;
  }
  if (copy.format == Format::kForeign) next.parcel.manifest = foreign_manifest(copy);
  prepared_ = std::move(next);
  return true;
}

// Whether every byte of a copy is right. If one is not, it is sent again.
Result<bool> Replicator::recheck(const View& view, CheckpointId id) {
  Copy copy = view.held.at(id);
  if (copy.format == Format::kOurs) {
    const Original* original = view.source.find(id);
    auto sound = original != nullptr && !avoided_.contains(id) ? prepare(*original) : false;
    if (!sound) return sound;
    if (!*sound) {
      unverifiable_.insert(id);
      return false;
    }
    copy = prepared_->parcel.copy;
  }
  begin("verifying", copy);
  const auto wrong = first_difference(view.far, copy, [this](auto bytes) { return go_on(bytes); });
  if (!wrong) return fail(wrong.error());
  if (!*wrong) {
    verified_.insert_or_assign(id, Deadline(kTrustVerificationFor));
    return true;
  }
  request_.tell({.name = copy.name, .message = **wrong + ": the copy is damaged"});
  const std::lock_guard lock(mutex_);
  spoiled_.insert(id);
  return false;
}

void Replicator::note_damage(const Copy& copy, const std::string& message) {
  const Event event{Event::Kind::kDamaged, copy.name, message};
  avoided_.insert_or_assign(copy.id, Deadline(kAvoidDamageFor));
  std::unique_lock lock(mutex_);
  const bool is_news = state_.damaged.emplace(copy.id, event).second;
  lock.unlock();
  if (is_news) request_.tell(event);
}

void Replicator::begin(std::string_view doing, const Copy& copy) {
  const std::lock_guard lock(mutex_);
  state_.activity = doing.empty() ? "" : fmt::format("{} {}", doing, copy.name);
  state_.activity_total_bytes = copy.size_bytes();
  activity_bytes_ = 0;
}

bool Replicator::go_on(std::uint64_t bytes) {
  activity_bytes_ += bytes;
  return !dropping_ && !interrupted();
}

}  // namespace backstay::replica
