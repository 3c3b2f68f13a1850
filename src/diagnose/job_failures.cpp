#include "diagnose/job_failures.h"

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/job_gathering.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

std::optional<Time> last_step_in(const Note& note) {
  if (!note.is("job.progress") || !note.remark->stamped || !note.latest) return std::nullopt;
  return note.source->aligned(note.remark->last);
}

void add_before(const Note& note, JobFailure& failure) {
  failure.before.push_back(&note);
  const auto step = last_step_in(note);
  if (step > failure.last_step() && step <= failure.end.value_or(Time::max())) failure.last_progress = &note;
}

JobFailure make_failure(const Gathering& gathering) {
  JobFailure failure{.job = gathering.job(),
                     .announcement = gathering.announcement(),
                     .onset = gathering.onset(),
                     .end = gathering.last()};
  auto pieces = gathering.pieces();
  std::ranges::sort(pieces);
  std::map<const JobStream*, std::size_t> read_up_to;
  for (const Piece* piece : pieces) {
    if (!gathering.onset()) failure.onset = failure.end = std::max(failure.onset, piece->not_before);
    std::size_t& from = read_up_to.try_emplace(piece->stream, piece->launched).first->second;
    for (const Note& note : std::span(piece->stream->notes).subspan(from, piece->first - from))
      add_before(note, failure);
    from = piece->end;
    for (const Note& note : piece->notes()) failure.notes.push_back(&note);
    failure.has_ended |= piece->is_fatal;
    failure.resumed |= piece->surely_resumed && piece->is_fatal;
  }
  return failure;
}

// A scheduler's word on nodes may span months.
bool may_concern(const Note& note, const JobFailure& failure) {
  if (!note.stream->is_schedulers || !note.stream->job.empty() || !note.latest || !failure.onset) return true;
  return *note.latest > *failure.onset - 24h && *note.latest < failure.end.value_or(*failure.onset) + 24h;
}

// Errors go to one file and steps to another, so only the other shows that the job outlived them.
bool shows_success(const Note& note, const JobFailure& failure) {
  const bool is_later = last_step_in(note) && failure.end && *last_step_in(note) > *failure.end + kOutlived;
  return !failure.has_ended && (is_later || (note.is("job.finished") &&
                                             (!note.stream->is_schedulers || !note.stream->job.empty())));
}

// The failures that a stream with no trouble may belong to.
class FailuresByJob {
 public:
  FailuresByJob(std::vector<JobFailure>& failures, const std::deque<JobStream>& streams) {
    for (JobFailure& failure : failures) {
      by_job_[failure.job].push_back(&failure);
      all_.push_back(&failure);
    }
    has_one_job_ = by_job_.size() == 1;
    std::set<std::string_view> ids;
    for (const JobStream& stream : streams) {
      if (!stream.is_schedulers && !stream.job.empty()) ids.insert(stream.job);
    }
    // Flight recorders name no job, and are of the only one that there is.
    const auto is_of_a_dump = [](const JobFailure& failure) { return failure.notes.front()->is_of_a_dump(); };
    if (failures.size() == 1 && ids.size() == 1 && is_of_a_dump(failures.front()))
      by_job_.try_emplace(*ids.begin(), all_);
  }

  std::span<JobFailure* const> of(const JobStream& stream) const {
    if (stream.job.empty() && (stream.is_schedulers || has_one_job_)) return all_;
    const auto found = by_job_.find(stream.job);
    return found == by_job_.end() ? std::span<JobFailure* const>() : found->second;
  }

 private:
  std::map<std::string_view, std::vector<JobFailure*>> by_job_;
  std::vector<JobFailure*> all_;
  bool has_one_job_ = false;
};

// A stream with no trouble still tells where ranks ran, that they said nothing, and how far training got.
void add_quiet_streams(const std::deque<JobStream>& streams, std::vector<JobFailure>& failures) {
  std::set<const JobStream*> troubled;
  for (const JobFailure& failure : failures) {
    for (const Note* note : failure.notes) troubled.insert(note->stream);
  }
  const FailuresByJob by_job(failures, streams);
  for (const JobStream& stream : streams) {
    if (troubled.contains(&stream)) continue;
    for (JobFailure* failure : by_job.of(stream)) {
      for (const Note& note : stream.notes) {
        if (may_concern(note, *failure)) add_before(note, *failure);
        failure->was_outlived |= shows_success(note, *failure);
      }
    }
  }
  std::erase_if(failures, [](const JobFailure& failure) { return failure.was_outlived; });
}

// Other ranks' lines may only have hidden the end of the rank that printed these.
void add_outlived(const std::vector<Piece>& pieces, std::vector<JobFailure>& failures) {
  std::map<const JobStream*, const Piece*> last_outlived;
  for (const Piece& piece : pieces) {
    const bool is_outlived = piece.resumed && !piece.surely_resumed && !piece.is_fatal;
    if (is_outlived && piece.has_trouble) last_outlived[piece.stream] = &piece;
  }
  for (JobFailure& failure : failures) {
    for (const Note* note : failure.before) {
      const auto found = note->is_cause() ? last_outlived.find(note->stream) : last_outlived.end();
      if (found != last_outlived.end() && note >= found->second->notes().data())
        failure.outlived.push_back(note);
    }
  }
}

}  // namespace

std::optional<Time> JobFailure::last_step() const {
  return last_progress == nullptr ? std::nullopt : last_step_in(*last_progress);
}

JobFailures find_job_failures(const std::deque<JobStream>& streams) {
  std::vector<Piece> pieces;
  for (const JobStream& stream : streams) std::ranges::move(pieces_of(stream), std::back_inserter(pieces));
  auto gatherings = gather(pieces);
  // A scheduler's history gives way to the jobs whose output is here.
  std::ranges::stable_sort(gatherings, std::greater(), [](const Gathering& gathering) {
    return std::pair(gathering.has_output(), gathering.onset());
  });
  JobFailures found{.left_out = gatherings.size() - std::min(gatherings.size(), kMaxJobFailures)};
  for (const Gathering& gathering : std::span(gatherings).first(gatherings.size() - found.left_out))
    found.failures.push_back(make_failure(gathering));
  std::ranges::stable_sort(found.failures, {},
                           [](const JobFailure& failure) { return failure.onset.value_or(Time::max()); });
  add_quiet_streams(streams, found.failures);
  add_outlived(pieces, found.failures);
  return found;
}

}  // namespace backstay
