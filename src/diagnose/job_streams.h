#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/story.h"

namespace backstay {

struct JobStream;

// A remark about a job, in its place in a stream.
struct Note {
  const Remark* remark = nullptr;
  const Source* source = nullptr;
  const JobStream* stream = nullptr;
  // Equal for a stamped line. For any other, the stamps around it.
  std::optional<Time> earliest;
  std::optional<Time> latest;

  const Glyph& glyph() const { return *remark->glyph; }
  bool is(std::string_view name) const { return remark->is(name); }
  bool is_any(std::initializer_list<std::string_view> names) const;
  std::string_view text(std::string_view name) const { return remark->values.text(name); }
  // Nothing if it is not there, or is no rank, pid or count.
  std::optional<std::uint32_t> id(std::string_view name) const;

  // The hosts that it is about, and all those of its job where it lists them; as it spells them.
  const std::vector<std::string>& hosts() const;
  const std::vector<std::string>& nodes() const;

  std::optional<Time> time() const { return latest ? latest : earliest; }
  // How long its process had been waiting.
  Duration waited() const;
  bool is_trouble() const;
  bool is_of_a_dump() const { return glyph().name.starts_with("job.flight."); }
  bool is_announcement() const { return is("job.run.incident"); }
  bool is_cause() const { return glyph().role == Role::kCause && is_trouble(); }
  // Its process only reports that others did not answer.
  bool is_complaint() const;
  // The scheduler or a user stopped the job.
  bool is_stop() const {
    return is_any({"job.time_limit", "job.preempted", "job.cancelled", "job.signalled"});
  }
};
using Notes = std::vector<const Note*>;

// By their times where those tell, or else by their order in one stream. False if nothing tells.
bool precedes(const Note& a, const Note& b);

// The lines of one file, or one host's lines in a gathered file, or a scheduler's lines about one job.
struct JobStream {
  std::string path;
  std::string host;  // on which all of it was printed; empty if that is not known
  std::string job;
  std::optional<std::uint32_t> rank;  // these two by the file's name
  std::optional<std::uint32_t> local_rank;
  bool is_schedulers = false;
  bool host_is_a_guess = false;  // only the file's name says so
  std::vector<Note> notes;       // in the order of their lines
  // Host lists are expanded when first asked for, since a scheduler's history holds millions of names.
  mutable std::map<std::string_view, std::vector<std::string>> expanded_lists;
};

// The notes point to their streams, which therefore must not be copied.
std::deque<JobStream> gather_job_streams(const std::vector<Story>& stories);

}  // namespace backstay
