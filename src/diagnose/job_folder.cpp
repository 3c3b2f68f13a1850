#include "diagnose/job_folder.h"

#include "diagnose/classify.h"
#include "logs/first_words.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxShapes = 4096;
constexpr std::size_t kMaxSpeakers = 1'000'000;

}  // namespace

bool JobFolder::add(const Record& record) {
  auto match = classify(bench_.catalog(), record, candidates_for(record.message));
  if (match && match->glyph->subject == Subject::kHost) return false;
  ++source_.records;
  note_speaker(record);
  if (match && !match->cleared && match->glyph->name != "job.traceback") {
    JobContext job = record.reading->job;
    if (match->pid) job.pid = match->pid;
    remarks_.add(record, *std::move(match), job);
  }
  return true;
}

const Catalog::Candidates& JobFolder::candidates_for(std::string_view message) {
  const auto shape = bench_.shape(message);
  const auto hash = hash_text(shape);
  if (const auto found = by_shape_.find(hash); found != by_shape_.end()) return found->second;
  if (by_shape_.size() >= kMaxShapes) by_shape_.clear();
  return by_shape_.emplace(hash, bench_.candidates(shape, hash)).first->second;
}

// Any line shows that its rank's output was collected, and ties its prefixes together.
void JobFolder::note_speaker(const Record& record) {
  const Reading& reading = *record.reading;
  const JobContext& job = reading.job;
  const auto printer = reading.values.text("printer");
  if ((job == JobContext() && printer.empty()) || speakers_.size() >= kMaxSpeakers) return;
  std::uint64_t hash = hash_text(printer);
  for (const auto id : {job.task, job.rank, job.local_rank, job.pid})
    hash = (hash ^ (id ? std::uint64_t{*id} + 1 : 0)) * 0x9E3779B97F4A7C15 + (hash >> 29);
  if (!speakers_.insert(hash).second) return;
  Match match{.glyph = built_in_glyph(bench_.catalog().glyphs(), "job.speaker")};
  match.values.add("printer", printer).add("address", reading.values.text("address"));
  Record first = record;
  first.line.text = first_words(first.line.text);
  first.lines = {};
  remarks_.add(first, std::move(match), job);
}

Source JobFolder::finish() {
  source_.remarks = remarks_.take();
  return std::move(source_);
}

}  // namespace backstay
