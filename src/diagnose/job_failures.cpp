#include "diagnose/job_failures.h"

#include <algorithm>
#include <map>
#include <set>

namespace backstay {
namespace {

using namespace std::chrono_literals;

// Reports of one failure lie this close, once each timeout is traced back to its start.
constexpr Duration kSameFailure = 35min;
// A piece is compared only with this many of the failures before it, which keeps the work linear.
constexpr std::size_t kLookBack = 64;

// A run of one stream's notes, from a trouble to the next progress.
struct Piece {
  const JobStream* stream = nullptr;
  std::size_t launched = 0;  // where the lines start that tell of the launch that failed
  std::size_t first = 0;
  std::size_t end = 0;
  std::string job;
  bool is_fatal = false;  // something in it shows that processes died or gave up
  bool resumed = false;
  bool surely_resumed = false;  // by the stamps, and not only by the order of the lines
  std::optional<Time> onset;
  std::optional<Time> last;
  std::optional<Time> not_before;  // all that is known where no stamp follows

  std::span<const Note> notes() const { return std::span(stream->notes).subspan(first, end - first); }
};

bool is_of_a_dump(const Note& note) { return note.glyph().name.starts_with("job.flight."); }

bool is_of_a_launch(const Note& note) { return note.is_any({"job.member", "job.nodes", "job.id"}); }

bool shows_an_end(const Note& note) {
  if (note.is_any({"job.peer.lost", "job.comm.error", "job.wait.timeout"}))
    return false;  // these may be retried
  return note.is_trouble() && note.glyph().role == Role::kSymptom;
}

void extend(Piece& piece, const Note& note) {
  piece.end = &note - piece.stream->notes.data() + 1;
  if (!note.is_trouble() && !note.is("job.node_unresponsive")) return;
  piece.is_fatal |= shows_an_end(note);
  if (piece.job.empty()) piece.job = note.text("job");
  piece.not_before = std::max(piece.not_before, note.earliest);
  if (const auto time = note.latest) {
    piece.onset = std::min(piece.onset.value_or(Time::max()), *time - note.waited());
    piece.last = std::max(piece.last, std::optional(*time + (note.remark->last - note.remark->first)));
  }
}

// Ranks print one more step after another has failed, and buffered output comes late.
void note_progress(const Note& progress, Piece& piece) {
  const Note& first = piece.stream->notes[piece.first];
  if (progress.remark->stamped && first.earliest && progress.latest) {
    const Time last_step = progress.source->aligned(progress.remark->last);
    if (last_step < *first.earliest) return;
    piece.surely_resumed = last_step > *first.earliest + 5min;
  }
  const auto is_of_loss = [](const Note& note) {
    return !note.is_trouble() || note.glyph().name.starts_with("job.loss.");
  };
  piece.resumed = piece.surely_resumed || piece.is_fatal || progress.remark->count > 1 ||
                  std::ranges::all_of(piece.notes(), is_of_loss);
}

bool starts_another_failure(const Note& note, const Piece& piece) {
  if (piece.stream->job.empty() && !piece.job.empty() && !note.text("job").empty())
    return note.text("job") != piece.job;
  if (piece.is_fatal && is_of_a_launch(note) && !piece.stream->is_schedulers) return true;
  if (!note.is_trouble() || !piece.is_fatal || !piece.last || !note.latest) return false;
  // A job that hangs in its teardown is stopped by the scheduler hours later.
  if (note.is_stop() || note.is("job.unkillable")) return false;
  return *note.latest - note.waited() > *piece.last + kSameFailure ||
         *note.latest < *piece.onset - 2 * kSameFailure;
}

std::vector<Piece> pieces_of(const JobStream& stream) {
  std::vector<Piece> pieces;
  bool is_open = false;
  std::size_t launched = 0;
  const Note* after_trouble = std::to_address(
      std::find_if(stream.notes.rbegin(), stream.notes.rend(), std::mem_fn(&Note::is_trouble)).base());
  for (const Note& note : stream.notes) {
    if (is_open && note.is("job.progress")) note_progress(note, pieces.back());
    // Some launchers say of each process that it finished.
    if (is_open && note.is("job.finished") && &note >= after_trouble && !pieces.back().is_fatal)
      pieces.back().resumed = true;
    if (is_open && (pieces.back().resumed || starts_another_failure(note, pieces.back()))) is_open = false;
    // These come before the line that says why, or with no such line from a rank that lags.
    const bool opens = note.is_trouble() ||
                       note.is_any({"job.teardown", "job.collective.counters", "job.node_unresponsive"}) ||
                       is_of_a_dump(note);
    if (!is_open && !pieces.empty() && pieces.back().is_fatal && is_of_a_launch(note))
      launched = pieces.back().end;
    if (!is_open && opens) {
      pieces.push_back({.stream = &stream,
                        .launched = launched,
                        .first = static_cast<std::size_t>(&note - stream.notes.data()),
                        .job = stream.job});
      is_open = true;
    }
    if (is_open) extend(pieces.back(), note);
  }
  return pieces;
}

bool has_trouble(const Piece& piece) { return std::ranges::any_of(piece.notes(), &Note::is_trouble); }

// A failure in the making.
struct Gathering {
  std::vector<const Piece*> pieces;
  std::string job;

  std::optional<Time> onset;
  std::optional<Time> last;
  std::map<std::uint32_t, std::string_view> pid_of_rank;
  std::set<std::string> nodes;  // all of the job's, if a list gives them

  void add(const Piece& piece);
  bool takes(const Piece& piece) const;
};

void Gathering::add(const Piece& piece) {
  pieces.push_back(&piece);
  if (job.empty()) job = piece.job;

  if (piece.onset) onset = std::min(onset.value_or(Time::max()), *piece.onset);
  last = std::max(last, piece.last);
  for (const Note& note : piece.notes()) {
    if (note.id("summary") && note.id("rank")) pid_of_rank[*note.id("rank")] = note.text("target_pid");
  }
  for (const Note& note :
       std::span(piece.stream->notes).subspan(piece.launched, piece.end - piece.launched)) {
    const auto list = hosts_in(note.is("job.nodes") && !note.text("hosts").empty() ? note.text("hosts")
                                                                                   : note.text("nodes"));
    if (!list.empty()) nodes = {list.begin(), list.end()};
  }
}

bool Gathering::takes(const Piece& piece) const {
  if (!job.empty() && !piece.job.empty() && job != piece.job) return false;
  // Two files with different pids for one rank are two jobs. In one file they are a restart.
  for (const Note& note : piece.stream == pieces.back()->stream ? std::span<const Note>() : piece.notes()) {
    const auto known =
        note.id("summary") && note.id("rank") ? pid_of_rank.find(*note.id("rank")) : pid_of_rank.end();
    if (known != pid_of_rank.end() && known->second != note.text("target_pid")) return false;
  }
  const bool is_near =
      !onset || (!piece.onset && !(piece.not_before > *last + 24h)) ||
      (piece.onset && *piece.onset <= *last + kSameFailure && *piece.last >= *onset - kSameFailure);
  if (!piece.stream->is_schedulers)
    return is_near || (!job.empty() && job == piece.job && !piece.resumed && !pieces.back()->resumed &&
                       piece.stream != pieces.back()->stream);
  // The scheduler's clock may be in another zone than the job's, and its word on a node may concern another
  // job.
  if (!piece.job.empty() && piece.job == job) return is_near || !pieces.back()->resumed;
  const auto is_ours = [&](const Note& note) {
    return std::ranges::any_of(hosts_in(note.text("hosts")),
                               [&](const auto& host) { return nodes.contains(host); });
  };
  return is_near && (nodes.empty() || std::ranges::any_of(piece.notes(), is_ours));
}

std::vector<Gathering> gather(std::vector<const Piece*> pieces) {
  // What is least sure of its place goes last, when the failures that it may join are known.
  std::ranges::stable_sort(pieces, {}, [](const Piece* piece) {
    return std::tuple(!has_trouble(*piece), piece->stream->is_schedulers, piece->job.empty(), !piece->onset,
                      piece->onset);
  });
  std::vector<Gathering> all;
  std::multimap<std::string_view, std::size_t> by_job;
  for (const Piece* piece : pieces) {
    std::set<std::size_t, std::greater<>> tried;
    for (std::size_t i = all.size() - std::min(all.size(), kLookBack); i < all.size(); ++i) tried.insert(i);
    for (auto [same, end] = by_job.equal_range(piece->job); same != end; ++same) tried.insert(same->second);
    const auto found = std::ranges::find_if(tried, [&](auto i) { return all[i].takes(*piece); });
    // Gloo's dumps show a hang only when they are compared.
    if (found == tried.end() && !has_trouble(*piece) && !is_of_a_dump(piece->notes().front())) continue;
    if (found == tried.end() && !piece->job.empty()) by_job.emplace(piece->job, all.size());
    (found == tried.end() ? all.emplace_back() : all[*found]).add(*piece);
  }
  return all;
}

void add_before(std::span<const Note> notes, JobFailure& failure) {
  for (const Note& note : notes) {
    failure.before.push_back(&note);
    if (!note.is("job.progress") || !note.remark->stamped || !note.latest) continue;
    const Time step = note.source->aligned(note.remark->last);
    if (step > failure.last_step() && step <= failure.end.value_or(Time::max()))
      failure.last_progress = &note;
  }
}

// Other ranks' lines may only have hidden the end of the rank that printed these.
void add_outlived(const std::vector<Piece>& pieces, std::vector<JobFailure>& failures) {
  std::map<const JobStream*, const Piece*> last_outlived;
  for (const Piece& piece : pieces) {
    const bool is_outlived = piece.resumed && !piece.surely_resumed && !piece.is_fatal;
    if (is_outlived && has_trouble(piece)) last_outlived[piece.stream] = &piece;
  }
  for (JobFailure& failure : failures) {
    for (const Note* note : failure.before) {
      const auto found = note->is_cause() ? last_outlived.find(note->stream) : last_outlived.end();
      if (found != last_outlived.end() && note >= found->second->notes().data())
        failure.outlived.push_back(note);
    }
  }
}

JobFailure make_failure(const Gathering& gathering) {
  JobFailure failure{.job = gathering.job, .onset = gathering.onset, .end = gathering.last};
  for (const Piece* piece : gathering.onset ? std::span<const Piece* const>() : gathering.pieces)
    failure.onset = failure.end = std::max(failure.onset, piece->not_before);
  std::map<const JobStream*, std::size_t> read_up_to;

  auto pieces = gathering.pieces;
  std::ranges::sort(pieces);
  for (const Piece* piece : pieces) {
    std::size_t& from = read_up_to.try_emplace(piece->stream, piece->launched).first->second;
    add_before(std::span(piece->stream->notes).subspan(from, piece->first - from), failure);
    from = piece->end;
    for (const Note& note : piece->notes()) failure.notes.push_back(&note);
    failure.resumed |= piece->resumed && piece->is_fatal;
  }
  return failure;
}

// A stream with no trouble still tells where ranks ran, and that they said nothing.
void add_quiet_streams(const std::deque<JobStream>& streams, const std::set<const JobStream*>& troubled,
                       std::vector<JobFailure>& failures) {
  std::map<std::string_view, std::vector<JobFailure*>> by_job;
  for (JobFailure& failure : failures) by_job[failure.job].push_back(&failure);
  // Flight recorders name no job, and are of the only one that there is.
  std::set<std::string_view> ids;
  for (const JobStream& stream : streams) ids.insert(stream.is_schedulers ? std::string_view() : stream.job);
  ids.erase("");
  if (failures.size() == 1 && failures.front().job.empty() && ids.size() == 1)
    by_job[*ids.begin()] = {&failures.front()};
  for (const JobStream& stream : streams) {
    if (troubled.contains(&stream)) continue;
    auto found = by_job.find(stream.job);
    const bool is_of_any =
        stream.job.empty() && (stream.is_schedulers || failures.size() == 1 || by_job.size() == 1);
    if (is_of_any) {
      for (JobFailure& failure : std::span(failures).last(std::min(failures.size(), kLookBack)))
        add_before(stream.notes, failure);
    } else if (found != by_job.end()) {
      for (JobFailure* failure : std::span(found->second).last(std::min(found->second.size(), kLookBack)))
        add_before(stream.notes, *failure);
    }
  }
}

}  // namespace

std::optional<Time> JobFailure::last_step() const {
  if (last_progress == nullptr) return std::nullopt;
  return last_progress->source->aligned(last_progress->remark->last);
}

std::vector<JobFailure> find_job_failures(const std::deque<JobStream>& streams) {
  std::vector<Piece> pieces;
  for (const JobStream& stream : streams) std::ranges::move(pieces_of(stream), std::back_inserter(pieces));
  std::vector<const Piece*> failed;
  for (const Piece& piece : pieces) {
    if (piece.is_fatal || !piece.resumed) failed.push_back(&piece);
  }
  std::vector<JobFailure> failures;
  std::set<const JobStream*> troubled;
  for (const Gathering& gathering : gather(std::move(failed))) {
    failures.push_back(make_failure(gathering));
    for (const Piece* piece : gathering.pieces) troubled.insert(piece->stream);
  }
  std::ranges::stable_sort(failures, {},
                           [](const JobFailure& failure) { return failure.onset.value_or(Time::max()); });
  add_quiet_streams(streams, troubled, failures);
  add_outlived(pieces, failures);
  return failures;
}

}  // namespace backstay
