#include "diagnose/job_pieces.h"

#include <algorithm>

namespace backstay {
namespace {

bool is_of_a_launch(const Note& note) { return note.is_any({"job.member", "job.nodes", "job.id"}); }

bool shows_an_end(const Note& note) {
  if (note.is_any({"job.peer.lost", "job.comm.error", "job.wait.timeout"}))
    return false;  // these may be retried
  return note.is_trouble() && note.glyph().role == Role::kSymptom;
}

void extend(Piece& piece, const Note& note) {
  piece.end = &note - piece.stream->notes.data() + 1;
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

}  // namespace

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
                       note.is_of_a_dump();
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

}  // namespace backstay
