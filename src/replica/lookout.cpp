#include "replica/lookout.h"

#include <algorithm>

#include "os/machine.h"
#include "replica/publishing.h"

namespace backstay::replica {
namespace {

using Kind = Verdict::Kind;

constexpr Duration kStatusEvery = std::chrono::minutes(1);
constexpr std::size_t kMostWaiting = 10'000;

// The new primary has not heard of these, and may have resumed from a step that they cover.
std::string unsent_revocations(const Source& source, const Holdings& far) {
  std::string text;
  for (const RecordChange& change :
       records_to_send({.revocations = source.survey.revocations}, far.survey())) {
    text += fmt::format(". {} never reached it", change.path);
  }
  return text;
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
  note_source(*source);
  if (!far && !source->survey.fenced) return fail(far.error());
  next_.verdict = far ? judge(*source, *far) : Verdict{Kind::kFenced, *source->survey.fenced};
  if (next_.verdict.kind != Kind::kGoOn) return fail("{}: {}", cache_.store().name(""), next_.verdict.why);
  if (const auto changes = records_to_send(source->survey, far->survey()); !changes.empty()) {
    far = change_records(cache_.store(), *source->format, changes).and_then([&] {
      return Holdings::look(cache_);
    });
    if (!far) return fail(far.error());
    next_.verdict = judge(*source, *far);
    if (next_.verdict.kind != Kind::kGoOn) return fail("{}: {}", cache_.store().name(""), next_.verdict.why);
  }
  View view{std::move(*source), std::move(*far)};
  return send_status(view).and_then([&] { return find_held(view); }).map([&] { return std::move(view); });
}

Verdict Lookout::judge(const Source& source, const Holdings& far) {
  if (!source.format && !source.survey.fenced) return {};
  if (source.format && far.format() && far.format() != source.format) {
    return {Kind::kRefused, "it holds checkpoints of another kind; give each run a place of its own"};
  }
  Verdict verdict = judge_far_end(source.survey, far.survey());
  return verdict.kind == Kind::kFenced ? pass_on_fence(source, far, std::move(verdict)) : verdict;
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

Result<void> Lookout::send_status(const View& view) {
  if (!view.source.format) return {};
  const Copy newest = next_.newest_source.value_or(Copy());
  if (status_names_ == newest.id && !status_due_.passed()) return {};
  const Status status{site_name(source_), wall_clock(), newest.name, newest.step, newest.written};
  const std::string path = status_path(epoch_of(view.source.survey.generations.back().number));
  return cache_.store().write(path, to_text(status)).map([&] {
    status_names_ = newest.id;
    status_due_ = Deadline(kStatusEvery);
  });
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
