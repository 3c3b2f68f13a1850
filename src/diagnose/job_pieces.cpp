#include "diagnose/job_pieces.h"

#include <algorithm>
#include <utility>

namespace backstay {
namespace {

std::size_t index_of(const Note& note) { return &note - note.stream->notes.data(); }

bool is_of_a_launch(const Note& note) { return note.is_any({"job.member", "job.nodes", "job.id"}); }

bool shows_an_end(const Note& note) {
  if (note.is_any({"job.peer.lost", "job.comm.error", "job.wait.timeout"}))
    return false;  // these may be retried
  return note.is_trouble() && note.glyph().role == Role::kSymptom;
}

void extend(Piece& piece, const Note& note) {
  piece.end = index_of(note) + 1;
  if (!note.is_trouble() && !note.is("job.node_unresponsive")) return;
  piece.has_trouble |= note.is_trouble();
  piece.is_fatal |= shows_an_end(note);
  if (note.is("job.exit")) piece.may_restart = note.id("local_rank") && !note.id("summary");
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
    piece.surely_resumed =
        last_step > (piece.is_fatal && piece.last ? *piece.last : *first.earliest + kOutlived);
  }
  piece.surely_resumed |= piece.may_restart;
  const auto is_of_loss = [](const Note& note) {
    return !note.is_trouble() || note.glyph().name.starts_with("job.loss.");
  };
  piece.resumed =
      piece.surely_resumed || progress.remark->count > 1 || std::ranges::all_of(piece.notes(), is_of_loss);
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

using Span = std::span<const Note>;

// Where no launcher says what ended the job, and when it began again.
std::vector<Piece> infer_pieces(const JobStream& stream, Span notes) {
  std::vector<Piece> pieces;
  bool is_open = false;
  std::size_t launched = notes.data() - stream.notes.data();
  const Note* after_trouble =
      std::to_address(std::find_if(notes.rbegin(), notes.rend(), std::mem_fn(&Note::is_trouble)).base());
  for (const Note& note : notes) {
    if (note.is_announcement()) continue;  // of a stall that passed
    // With no incident, it stopped the workers by choice, as when the job grows.
    if (note.is("job.run.restart") && std::exchange(is_open, false)) pieces.pop_back();
    if (is_open && note.is("job.progress")) note_progress(note, pieces.back());
    // Some launchers say of each process that it finished.
    if (is_open && note.is("job.finished") && &note >= after_trouble && !pieces.back().is_fatal)
      pieces.back().resumed = true;
    if (is_open && (pieces.back().resumed || starts_another_failure(note, pieces.back()))) is_open = false;
    // These come before the line that says why, or with no such line from a rank that lags.
    const bool opens = note.is_trouble() ||
                       note.is_any({"job.teardown", "job.collective.counters", "job.node_unresponsive"}) ||
                       note.is_of_a_dump();
    if (!is_open && !pieces.empty() && pieces.back().is_fatal && is_of_a_launch(note))
      launched = pieces.back().end;
    if (!is_open && opens) {
      pieces.push_back({.stream = &stream, .launched = launched, .first = index_of(note), .job = stream.job});
      is_open = true;
    }
    if (is_open) extend(pieces.back(), note);
  }
  return pieces;
}

bool shows_training(const Note& note) { return note.is_any({"job.progress", "job.finished"}); }

bool stops_the_workers(const Note& note) { return note.is_announcement() && note.text("left").empty(); }

// The notes up to backstay run's next start. One that was requeued starts with no word of the last.
Span first_attempt_of(Span notes) {
  const auto stop = std::ranges::find_if(notes, stops_the_workers);
  const auto end = std::find_if(stop, notes.end(), [&](const Note& note) {
    if (note.is_announcement()) return note.text("incident") != stop->text("incident");
    return note.is("job.run.restart") || is_of_a_launch(note) ||
           (note.is("job.progress") && note.remark->count > 1);
  });
  return {notes.begin(), end};
}

// A stall that was left alone counts until the job moves again, and says more than the timeouts that end it.
const Note* announcement_in(Span attempt) {
  const Note* found = nullptr;
  for (const Note& note : attempt) {
    if (shows_training(note)) found = nullptr;
    if (!note.is_announcement()) continue;
    if (found == nullptr || !note.text("category").empty() || !note.text("blamed_host").empty())
      found = &note;
    if (stops_the_workers(note)) break;
  }
  return found;
}

Piece announced_piece(const Note& announcement, Span attempt) {
  const JobStream& stream = *announcement.stream;
  Piece piece{.stream = &stream,
              .launched = index_of(attempt.front()),
              .first = index_of(announcement),
              .job = stream.job,
              .announcement = &announcement};
  for (const Piece& earlier : infer_pieces(stream, {attempt.data(), &announcement})) {
    if (!earlier.resumed) piece.first = std::min(piece.first, earlier.first);
  }
  for (const Note& note : attempt.subspan(piece.first - piece.launched)) extend(piece, note);
  piece.last = announcement.latest;
  return piece;
}

}  // namespace

std::vector<Piece> pieces_of(const JobStream& stream) {
  std::vector<Piece> pieces;
  for (Span rest = stream.notes; !rest.empty();) {
    const Span attempt = first_attempt_of(rest);
    rest = rest.subspan(attempt.size());
    const Note* announcement = announcement_in(attempt);
    if (announcement == nullptr) {
      std::ranges::move(infer_pieces(stream, attempt), std::back_inserter(pieces));
      continue;
    }
    Piece piece = announced_piece(*announcement, attempt);
    if (!pieces.empty()) piece.restarted_after = pieces.back().last;
    piece.resumed = piece.surely_resumed = std::ranges::any_of(first_attempt_of(rest), shows_training);
    pieces.push_back(std::move(piece));
  }
  return pieces;
}

}  // namespace backstay
