#pragma once

#include <deque>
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

  std::optional<Time> time() const { return latest ? latest : earliest; }
  // How long its process had been waiting.
  Duration waited() const;
  bool is_trouble() const;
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
  std::vector<Note> notes;  // in the order of their lines
};

// The notes point to their streams, which therefore must not be copied.
std::deque<JobStream> gather_job_streams(const std::vector<Story>& stories);

// The hosts of a value such as "n[1-3]"; none if it is no host list.
std::vector<std::string> hosts_in(std::string_view list);

}  // namespace backstay
