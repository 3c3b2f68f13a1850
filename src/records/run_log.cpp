#include "records/run_log.h"

#include <map>

#include "base/text.h"
#include "formats/json.h"
#include "formats/table.h"

namespace backstay {
namespace {

constexpr std::string_view kFamily = "backstay.run/";
constexpr std::string_view kSchema = "backstay.run/1";

// Several jobs may write to one file, and a requeued one counts its attempts from 0 again.
class Attempts {
 public:
  explicit Attempts(std::vector<RunLog::Attempt>& paced) : paced_(paced) {}

  void add(const Json& event) {
    const std::string& kind = event["event"].text;
    if (kind == "attempt") return begin(event);
    const auto found = latest_.find(event["job"].text);
    if (found == latest_.end()) return;
    if (kind == "pace") {
      finish(found->second, parse_double(event["step_seconds"].text),
             parse_double(event["data_seconds"].text));
      latest_.erase(found);
    } else if (kind == "end") {
      if (event["attempts"].text == "1") finish(found->second, mean_step(event), std::nullopt);
      latest_.erase(found);
    }
  }

 private:
  // For a job whose steps were counted and not timed.
  static std::optional<double> mean_step(const Json& end) {
    const auto seconds = parse_double(end["seconds"]["training"].text);
    const auto steps = parse_double(end["steps"].text);
    return seconds && steps > 1 ? std::optional(*seconds / steps.value_or(1)) : std::nullopt;
  }

  void begin(const Json& event) {
    RunLog::Attempt attempt{.world_size = parse_u64(event["world_size"].text).value_or(0)};
    for (const Json& host : event["hosts"].items) attempt.hosts.push_back(host.text);
    latest_[event["job"].text] = std::move(attempt);
  }

  void finish(RunLog::Attempt attempt, std::optional<double> step, std::optional<double> data) {
    attempt.step_seconds = step.value_or(0);
    attempt.data_seconds = data;
    if (attempt.step_seconds > 0) paced_.push_back(std::move(attempt));
  }

  std::vector<RunLog::Attempt>& paced_;
  std::map<std::string, RunLog::Attempt> latest_;  // by job
};

}  // namespace

Result<RunLog> parse_run_log(std::string_view text, const std::string& path) {
  RunLog log;
  Attempts attempts(log.attempts);
  std::size_t number = 0;
  bool has_event = false;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (trim(line).empty()) continue;
    const Json event = parse_json(line).value_or(Json());
    const std::string& schema = event["schema"].text;
    if (schema == kSchema) {
      attempts.add(event);
      has_event = true;
    } else if (schema.starts_with(kFamily)) {
      return fail("{}:{}: this release reads {}, and not {:.40}", path, number, kSchema, schema);
    } else if (log.warnings.empty()) {
      log.warnings.push_back(fmt::format("{}:{}: not an event; any such lines are skipped", path, number));
    }
  }
  if (!has_event) return fail("{}: expected the --events file of backstay run", path);
  return log;
}

Result<RunLog> read_run_log(const std::string& path) {
  const auto text = read_document(path);
  if (!text) return fail(text.error());
  return parse_run_log(*text, path);
}

}  // namespace backstay
