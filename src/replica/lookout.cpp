#include "replica/lookout.h"

#include <algorithm>

#include "os/machine.h"
#include "replica/publishing.h"

namespace backstay::replica {
namespace {

using Kind = Verdict::Kind;

constexpr Duration kStatusEvery = std::chrono::minutes(1);
constexpr std::size_t kMostWaiting = 10'000;
constexpr std::string_view kCheckEnds = "check the order of SOURCE and DEST, or give an empty place";

// The source must have a format.
std::uint64_t epoch_at(const Source& source) { return epoch_of(source.survey.generations.back().number); }

// The new primary has not heard of these, and may have resumed from a step that they cover.
std::string unsent_revocations(const Source& source, const Holdings& far) {
  std::string text;
  for (const RecordChange& change :
       records_to_send({.revocations = source.survey.revocations}, far.survey())) {
    text += fmt::format(". {} never reached it", change.path);
  }
  return text;
}

// A replicator or a failover leaves its status before it adds a generation. So a trainer made those that have
// none, and pruning there would take its checkpoints and the save that it is writing.
bool is_trainers_folder(const Source& source, const Holdings& far) {
  const std::uint64_t epoch = epoch_at(source);
  return far.format() && epoch_of(far.survey().newest_generation()) == epoch && !far.has_status(epoch);
}

// Empty if no foreign checkpoint has a file's name in common with the far end.
std::string first_namesake(const Source& source, const Holdings& far) {
  for (const Original& original : source.originals) {
    for (const CopyFile& file : original.copy.files) {
      if (far.files().contains(file.name)) return file.name;
    }
  }
  return "";
}

// Foreign checkpoints lie under their own names, where a place that was never a replica may have others.
Verdict judge_new_place(Disk& disk, const std::string& root, const Source& source, const Holdings& far) {
  if (source.format != Format::kForeign || far.format()) return {};
  if (const std::string name = first_namesake(source, far); !name.empty()) {
    return {Kind::kRefused, fmt::format("its {} would be replaced, and is no copy that was made there; {}",
                                        name, kCheckEnds)};
  }
  if (far.files().empty() || far.has_status(epoch_at(source))) return {};
  const auto status = disk.look(ckpt::path_in(root, status_path(epoch_at(source))));
  if (!status) return {Kind::kWait, status.error().message};
  if (!*status) return {};
  return {Kind::kRefused, fmt::format("it holds other files, and the source is a replica; {}", kCheckEnds)};
}

// Revocations do not wait with the rest, or a failover would resume from a step that is known to be wrong.
std::vector<RecordChange> changes_for(const Verdict& verdict, const Source& source, const Holdings& far) {
  if (verdict.kind == Kind::kGoOn) return records_to_send(source.survey, far.survey());
  const std::string run = run_of(source.survey);
  if (verdict.kind != Kind::kWait || run.empty() || run != run_of(far.survey()) ||
      epoch_of(far.survey().newest_generation()) > epoch_at(source))
    return {};
  return records_to_send({.revocations = source.survey.revocations}, far.survey());
}

}  // namespace

bool Position::has_ended() const { return verdict.kind == Kind::kFenced || verdict.kind == Kind::kRefused; }

std::optional<Duration> Position::lag(Time now) const {
  if (!last_look) return std::nullopt;
  return behind_since ? std::max(now - *behind_since, Duration(0)) : Duration(0);
}

std::optional<std::uint64_t> Position::lag_steps() const {
  if (!newest_source || !newest_source->step || !newest_copy || !newest_copy->step) return std::nullopt;
  return *newest_source->step - std::min(*newest_source->step, *newest_copy->step);
}

Lookout::Lookout(Disk& disk, Store& store, std::string source, std::uint64_t depth)
    : disk_(disk), cache_(store), source_(std::move(source)), depth_(depth) {}

Position Lookout::position() const {
  const std::lock_guard lock(mutex_);
  return position_;
}

Result<View> Lookout::look() {
  const std::lock_guard looking(looking_);
  auto view = next_.has_ended() ? fail(Error{next_.verdict.why}) : try_look();
  next_.reachable = view.has_value();
  if (view) {
    next_.last_look = wall_clock();
    next_.newest_copy = view->held.empty() ? std::nullopt : std::optional(view->held.rbegin()->second);
  }
  if (next_.newest_copy) waiting_.erase(waiting_.begin(), waiting_.upper_bound(next_.newest_copy->id));
  next_.behind_since = waiting_.empty() ? std::nullopt : std::optional(waiting_.begin()->second);
  const std::lock_guard lock(mutex_);
  position_ = next_;
  return view;
}

Result<View> Lookout::try_look() {
  auto far = Holdings::look(cache_);
  auto source = scan_source(disk_, source_);
  if (!source) return fail(source.error());
  offer_resumed(*source, far);
  note_source(*source);
  if (!far && !source->survey.fenced) return fail(far.error());
  next_.verdict = far ? judge(*source, *far) : Verdict{Kind::kFenced, *source->survey.fenced};
  if (next_.has_ended()) return fail("{}: {}", cache_.store().name(""), next_.verdict.why);
  if (const auto changes = changes_for(next_.verdict, *source, *far); !changes.empty()) {
    far = send_records(*source, *far, changes).and_then([&] { return Holdings::look(cache_); });
    if (!far) return fail(far.error());
    next_.verdict = judge(*source, *far);
  }
  if (next_.verdict.kind != Kind::kGoOn) return fail("{}: {}", cache_.store().name(""), next_.verdict.why);
  View view{std::move(*source), std::move(*far)};
  return send_status(view.source).and_then([&] { return find_held(view); }).map([&] {
    return std::move(view);
  });
}

// The first status marks the place as a replica, so it goes before any claim.
Result<void> Lookout::send_records(const Source& source, const Holdings& far,
                                   const std::vector<RecordChange>& changes) {
  if (next_.verdict.kind == Kind::kGoOn && !far.has_status(epoch_at(source))) {
    status_names_.reset();
    if (auto sent = send_status(source); !sent) return sent;
  }
  return change_records(cache_.store(), *source.format, changes);
}

Verdict Lookout::judge(const Source& source, const Holdings& far) {
  if (!source.format && !source.survey.fenced) return {};
  if (source.format && far.format() && far.format() != source.format) {
    return {Kind::kRefused, "it holds checkpoints of another kind; give each run a place of its own"};
  }
  Verdict verdict = judge_far_end(source.survey, far.survey());
  if (verdict.kind == Kind::kFenced) return pass_on_fence(source, far, std::move(verdict));
  if (verdict.kind == Kind::kRefused) return verdict;
  // Copying everything again would fill the disk under a lost mount, and look healthy.
  if (marked_epoch_ && !far.has_status(*marked_epoch_)) {
    return {Kind::kWait,
            "the replica that was there is gone; check its mount, or restart this to make a new one"};
  }
  if (far.has_status(epoch_at(source))) marked_epoch_ = epoch_at(source);
  if (is_trainers_folder(source, far)) {
    return {Kind::kRefused, fmt::format("it is a trainer's folder, not a replica; {}", kCheckEnds)};
  }
  return verdict.kind == Kind::kGoOn ? judge_new_place(disk_, source_, source, far) : verdict;
}

// A failback writes its claim here and then lifts `fenced`; this writes `fenced` and then looks for the
// claim.
Verdict Lookout::pass_on_fence(const Source& source, const Holdings& far, Verdict verdict) {
  const std::string path = ckpt::path_in(source_, ckpt::kFencedName);
  if (!source.survey.fenced) {
    if (const auto put = put_file(disk_, path, verdict.why + "\n"); !put) {
      verdict.why +=
          fmt::format(". Stop the trainer yourself, since it cannot be told: {}", put.error().message);
    } else if (const auto after = scan_source(disk_, source_);
               after &&
               epoch_of(after->survey.newest_generation()) >= epoch_of(far.survey().newest_generation()) &&
               disk_.remove(path)) {
      return {Kind::kWait, "the run is being failed over to the source"};
    }
  }
  verdict.why += unsent_revocations(source, far);
  return verdict;
}

Result<void> Lookout::find_held(View& view) const {
  const auto& originals = view.source.originals;
  for (const ckpt::Listed& listed : view.far.survey().checkpoints) {
    const bool is_old = originals.empty() || listed.id < originals.back().copy.id;
    if (is_old && view.held.size() >= depth_ && view.far.format() == Format::kOurs) break;
    if (listed.standing != ckpt::Standing::kCurrent) continue;
    auto copy = view.far.copy(listed.id);
    if (!copy) return fail(copy.error());
    if (*copy) view.held.emplace(listed.id, std::move(**copy));
  }
  return {};
}

Result<void> Lookout::send_status(const Source& source) {
  if (!source.format) return {};
  const Copy newest = next_.newest_source.value_or(Copy());
  if (status_names_ == newest.id && !status_due_.passed()) return {};
  const Status status{site_name(source_), wall_clock(), newest.name, newest.step, newest.written};
  return cache_.store().write(status_path(epoch_at(source)), to_text(status)).map([&] {
    status_names_ = newest.id;
    status_due_ = Deadline(kStatusEvery);
  });
}

// A replica with no checkpoint from before the failover would otherwise stay empty until the next save.
void Lookout::offer_resumed(Source& source, const Result<Holdings>& far) {
  if (!source.resumed) return;
  if (far) {
    far_lacks_resumed_ = std::ranges::none_of(far->survey().checkpoints, [&](const ckpt::Listed& listed) {
      return listed.standing == ckpt::Standing::kCurrent &&
             listed.id.generation < source.resumed->copy.id.generation;
    });
  }
  if (far_lacks_resumed_) source.originals.push_back(*source.resumed);
}

void Lookout::note_source(const Source& source) {
  const Time now = wall_clock();
  next_.newest_source =
      source.originals.empty() ? std::nullopt : std::optional(source.originals.front().copy);
  std::erase_if(waiting_, [&](const auto& entry) {
    return !next_.newest_source || entry.first > next_.newest_source->id ||
           !counts_in(source.survey, entry.first);
  });
  for (const Original& original : source.originals) {
    const Copy& copy = original.copy;
    waiting_.emplace(copy.id, copy.files.empty() ? now : std::min(copy.written, now));
  }
  while (waiting_.size() > kMostWaiting) waiting_.erase(std::next(waiting_.begin()));
}

}  // namespace backstay::replica
