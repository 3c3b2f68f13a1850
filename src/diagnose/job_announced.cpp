// What backstay run said of a failure. It saw the processes and the kernels' logs, so its word stands.

#include <algorithm>

#include "base/text.h"
#include "diagnose/job_verdict.h"

namespace backstay {
namespace {

using Basis = JobVerdict::Basis;

JobVerdict as_announced(const Note& note, const JobLayout& layout) {
  const Category category = parse_category(note.text("category")).value_or(Category::kUnknown);
  const Process culprit{layout.host_named(note.text("blamed_host")), note.id("blamed_rank")};
  const bool has_culprit = culprit.rank || !culprit.host.empty();
  JobVerdict verdict = verdict_from(has_culprit ? Basis::kSuspect : Basis::kSymptoms, note);
  if (has_culprit) verdict.blame({culprit});
  verdict.confidence = has_culprit ? Confidence::kMedium : Confidence::kLow;
  verdict.finding = note.text("finding");
  verdict.category = category;
  if (!note.text("hardware").empty()) verdict.hardware = note.text("hardware") == "hardware";
  if (category != Category::kUnknown) {
    verdict.basis = Basis::kOwnError;
    verdict.confidence = verdict.hardware.has_value() ? Confidence::kHigh : Confidence::kMedium;
  } else if (!verdict.hardware.has_value()) {
    verdict.undetermined = {has_culprit ? "Why it failed. Its host's kernel and BMC logs may say."
                                        : "Which rank or host failed first, if any one did."};
  }
  return verdict;
}

bool blames_the_same(const JobVerdict& a, const JobVerdict& b) {
  return a.rank && b.rank ? a.rank == b.rank : !a.host.empty() && a.host == b.host;
}

// The launcher does not see what the scheduler prints, such as its word of an OOM kill.
bool knows_more(const JobVerdict& own, const JobVerdict& announced) {
  return announced.category == Category::kUnknown && !announced.hardware.has_value() &&
         own.category == Category::kHostOom && (own.host.empty() || blames_the_same(own, announced));
}

// Then the worker's own line is the better evidence, and its pid may tie it to a fault of its host.
bool bears_out(const JobVerdict& own, const JobVerdict& announced) {
  if (own.category != announced.category || own.hardware != announced.hardware) return false;
  if (own.category != Category::kUnknown) return own.basis == Basis::kOwnError;
  const Note& lead = *own.evidence.front();
  return (lead.is_cause() || lead.is("job.exit")) && blames_the_same(own, announced);
}

std::string_view advice_after(const Note& announcement, std::string_view name, const JobFailure& failure) {
  const auto found = std::ranges::find_if(failure.notes, [&](const Note* note) {
    return note->stream == announcement.stream && note > &announcement && note->is("job.run.advice") &&
           !note->text(name).empty();
  });
  return found == failure.notes.end() ? "" : (*found)->text(name);
}

}  // namespace

JobVerdict judge_announced(const JobCase& job, const JobVerdict& own) {
  const Note& note = *job.failure.announcement;
  // As the scheduler ends a job, its launchers lose each other.
  if (job.stop != nullptr && !job.stop->is("job.signalled") && precedes(*job.stop, note)) return own;
  JobVerdict verdict = as_announced(note, job.layout);
  if (knows_more(own, verdict)) {
    verdict.basis = own.basis;
    verdict.category = own.category;
    verdict.hardware = own.hardware;
    verdict.confidence = own.confidence;
    verdict.finding += "; " + own.glyph->summary;
    verdict.undetermined.clear();
  }
  if (bears_out(own, verdict)) {
    verdict.glyph = own.glyph;
    verdict.action = own.action;
    verdict.evidence.insert(verdict.evidence.begin(), own.evidence.begin(), own.evidence.end());
    if (blames_the_same(own, verdict))
      verdict.suspects.insert(verdict.suspects.end(), own.suspects.begin(), own.suspects.end());
  }
  if (const auto action = advice_after(note, "action", job.failure); !action.empty()) verdict.action = action;
  if (const auto folder = advice_after(note, "folder", job.failure); !folder.empty())
    verdict.action += fmt::format(" The launcher's evidence is in {}.", folder);
  return verdict;
}

}  // namespace backstay
