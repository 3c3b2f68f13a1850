#include "diagnose/job_gathering.h"

#include <algorithm>

#include "base/hosts.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

// A piece with no job id is compared with this many of the failures before it, which keeps the work linear.
constexpr std::size_t kLookBack = 2000;

// A rank dies once and times out once, so two such notes that differ are of two jobs.
struct End {
  std::pair<std::uint32_t, bool> key;  // the rank, and whether it died
  std::string_view mark;
};

std::optional<End> end_in(const Note& note) {
  if (const auto rank = note.id("rank"); rank && note.id("summary"))
    return End{{*rank, true}, note.text("target_pid")};
  if (const auto rank = note.remark->job.rank; rank && note.is("job.collective.timeout"))
    return End{{*rank, false}, note.text("seq")};
  return std::nullopt;
}

std::set<std::string> hosts_that_ran(const Piece& piece) {
  std::set<std::string> hosts{short_host_name(piece.stream->host)};
  for (const Note& note : piece.notes_since_launch()) {
    for (const auto* name : {"printer", "host"}) hosts.insert(short_host_name(note.text(name)));
    for (const auto* list : {&note.hosts(), &note.nodes()}) {
      for (const auto& host : *list) hosts.insert(short_host_name(host));
    }
  }
  hosts.erase("");
  hosts.erase("localhost");
  return hosts;
}

bool share_any(const std::set<std::string>& few, const std::set<std::string>& many) {
  return std::ranges::any_of(few, [&](const auto& host) { return many.contains(host); });
}

// Each node's log may have a copy.
bool is_same_incident(const Note* a, const Note& b) {
  return a != nullptr && a->text("incident") == b.text("incident") && a->text("finding") == b.text("finding");
}

// Restarts may be seconds apart, so it is not enough to be near.
bool is_of_the_attempt(const Piece& piece, const Piece& announced) {
  if (piece.last && piece.last <= announced.restarted_after) return false;
  const auto after = std::span(announced.stream->notes).subspan(announced.end);
  if (!announced.resumed && (after.empty() || !after.front().is("job.run.restart"))) return true;
  const bool is_later = piece.onset && announced.last && *piece.onset > *announced.last + 1s;
  return !is_later && piece.stream != announced.stream;
}

}  // namespace

void Gathering::add(const Piece& piece) {
  pieces_.push_back(&piece);
  if (job_.empty()) job_ = piece.job;
  if (piece.onset) onset_ = std::min(onset_.value_or(Time::max()), *piece.onset);
  // What ends the job later must not put this failure after the next.
  if (announcement() == nullptr || piece.announcement != nullptr) last_ = std::max(last_, piece.last);
  if (piece.stream->is_schedulers) return;
  for (const Note& note : piece.notes()) {
    if (const auto end = end_in(note)) ends_of_ranks_.try_emplace(end->key, &note);
  }
  hosts_.merge(hosts_that_ran(piece));
  has_all_hosts_ |=
      std::ranges::any_of(piece.notes_since_launch(), [](const Note& note) { return !note.nodes().empty(); });
}

bool Gathering::takes(const Piece& piece) const {
  if (!job_.empty() && !piece.job.empty() && job_ != piece.job) return false;
  if (piece.announcement != nullptr) return is_same_incident(announcement(), *piece.announcement);
  if (announcement() != nullptr && !is_of_the_attempt(piece, *pieces_.front())) return false;
  return piece.stream->is_schedulers ? takes_schedulers(piece) : takes_output(piece);
}

bool Gathering::is_near(const Piece& piece) const {
  if (!onset_ || !last_) return true;
  if (!piece.onset || !piece.last) return !(piece.not_before > *last_ + 24h);
  return *piece.onset <= *last_ + kSameFailure && *piece.last >= *onset_ - kSameFailure;
}

// Within one stream that is a restart.
bool Gathering::contradicts(const Piece& piece) const {
  std::set<std::pair<std::uint32_t, bool>> seen;
  return std::ranges::any_of(piece.notes(), [&](const Note& note) {
    const auto end = end_in(note);
    const auto known =
        end && seen.insert(end->key).second ? ends_of_ranks_.find(end->key) : ends_of_ranks_.end();
    return end && known != ends_of_ranks_.end() && known->second->stream != note.stream &&
           end_in(*known->second).value_or(End()).mark != end->mark;
  });
}

bool Gathering::takes_output(const Piece& piece) const {
  const Piece& previous = *pieces_.back();
  const bool is_same_job = !job_.empty() && job_ == piece.job;
  const bool are_last_words =
      is_same_job && !piece.resumed && !previous.resumed && piece.stream != previous.stream;
  if (!(is_near(piece) || are_last_words) || contradicts(piece)) return false;
  // A whole job's output with no id and no time, such as nohup.out, is not another job's.
  const bool stands_alone =
      piece.job.empty() && !piece.onset && piece.stream->host.empty() && piece.stream->path.ends_with(".out");
  return !stands_alone || job_.empty() || piece.stream == previous.stream ||
         share_any(hosts_that_ran(piece), hosts_);
}

bool Gathering::takes_schedulers(const Piece& piece) const {
  // The scheduler's clock may be in another zone than the job's.
  if (!piece.job.empty() && piece.job == job_) return is_near(piece) || !pieces_.back()->resumed;
  if (!is_near(piece)) return false;
  if (hosts_.empty()) return has_output() || piece.job.empty();
  const auto theirs = hosts_that_ran(piece);
  const bool lists_its_nodes =
      std::ranges::any_of(piece.notes_since_launch(), [](const Note& note) { return !note.nodes().empty(); });
  return theirs.empty() || share_any(theirs, hosts_) || !(has_all_hosts_ || lists_its_nodes);
}

std::vector<Gathering> gather(const std::vector<Piece>& pieces) {
  std::vector<const Piece*> failed;
  for (const Piece& piece : pieces) {
    if (piece.is_fatal || !piece.resumed) failed.push_back(&piece);
  }
  // What is least sure of its place goes last, when the failures that it may join are known.
  std::ranges::stable_sort(failed, {}, [](const Piece* piece) {
    return std::tuple(piece->announcement == nullptr, piece->stream->is_schedulers, !piece->has_trouble,
                      piece->job.empty(), !piece->onset, piece->onset);
  });
  std::vector<Gathering> all;
  std::map<std::string_view, std::vector<std::size_t>> by_job;  // those that had no id at first are under ""
  std::vector<std::size_t> indexes;
  const auto find_among = [&](std::span<const std::size_t> tried, const Piece& piece) -> Gathering* {
    tried = tried.last(std::min(tried.size(), kLookBack));
    // The job whose output was given has the first claim.
    for (const bool with_output : {true, false}) {
      const auto found = std::find_if(tried.rbegin(), tried.rend(), [&](auto i) {
        return all[i].has_output() == with_output && all[i].takes(piece);
      });
      if (found != tried.rend()) return &all[*found];
    }
    return nullptr;
  };
  for (const Piece* piece : failed) {
    Gathering* gathering = find_among(piece->job.empty() ? indexes : by_job[piece->job], *piece);
    if (gathering == nullptr && !piece->job.empty()) gathering = find_among(by_job[""], *piece);
    // Gloo's dumps show a hang only when they are compared.
    if (gathering == nullptr && !piece->has_trouble && !piece->notes().front().is_of_a_dump()) continue;
    if (gathering == nullptr) {
      by_job[piece->job].push_back(indexes.emplace_back(all.size()));
      gathering = &all.emplace_back();
    }
    gathering->add(*piece);
  }
  return all;
}

}  // namespace backstay
