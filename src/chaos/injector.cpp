#include "chaos/injector.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>
#include <thread>

#include "base/hosts.h"
#include "base/text.h"
#include "chaos/hold_messages.h"
#include "chaos/journal.h"
#include "chaos/process_ends.h"
#include "chaos/route.h"
#include "os/deadline.h"
#include "os/interrupt.h"
#include "os/line_channel.h"

namespace backstay::chaos {
namespace {

using namespace std::chrono_literals;
using End = FaultStatus::End;

// A holder says nothing while it looks, acts or undoes.
constexpr Duration kLongestSilence = 3min;

// Talks to a holder on a thread of its own, so that a slow check of the runner's does not let the lease
// lapse.
class HeldFault final : public Injector {
 public:
  HeldFault(HoldRequest request, Route route) : request_(std::move(request)), route_(std::move(route)) {}
  HeldFault(const HeldFault&) = delete;
  HeldFault& operator=(const HeldFault&) = delete;
  ~HeldFault() override { finish(); }

  Result<Prepared> prepare() override {
    const auto command = command_on_target(route_, request_.fault, {"hold"});
    if (!command) return fail(command.error());
    auto holder = Companion::start({.arguments = *command}, "");
    if (!holder) return fail(holder.error());
    thread_ = std::thread(
        [this, process = std::make_shared<Companion>(std::move(*holder))] { converse(*process); });
    std::unique_lock lock(mutex_);
    wait_unless_interrupted(lock, [&] { return prepared_.has_value(); });
    if (prepared_)
      return check_host(prepared_->survey.facts["own_host"]).map([&] {
        return prepared_.value_or(Prepared());
      });
    return fail(Error{is_over_ ? status_.why : "interrupted"});
  }

  Result<void> inject(const std::function<bool()>& is_called_off) override {
    std::unique_lock lock(mutex_);
    if (!prepared_) return fail("the fault was not prepared");
    orders_ += "inject\n";
    was_ordered_ = true;
    wait_unless_interrupted(lock, [&] { return is_injected_ || is_called_off(); });
    if (is_injected_) return {};
    return fail(Error{is_over_ ? status_.why : "interrupted"});
  }

  FaultStatus status() override {
    const std::lock_guard lock(mutex_);
    return status_;
  }

  FaultStatus end() override {
    finish();
    const std::lock_guard lock(mutex_);
    return status_;
  }

 private:
  // `through` may be any address or alias, and one that is stale would have another node struck.
  Result<void> check_host(const std::string& host) const {
    const FaultKind* kind = find_kind(request_.fault.kind);
    const bool is_remote =
        kind != nullptr && kind->side == FaultKind::Side::kTarget && route_.via == Route::Via::kSsh;
    if (!is_remote || route_.through.empty() || same_host(host, request_.fault.node)) return {};
    return fail("{} leads to {}, and not to {}", route_.through, host, request_.fault.node);
  }

  void wait_unless_interrupted(std::unique_lock<std::mutex>& lock, const std::function<bool()>& is_done) {
    while (!is_done() && !is_over_ && !asked_to_stop()) changed_.wait_for(lock, 50ms);
  }

  void finish() {
    if (!thread_.joinable()) return;
    {
      const std::lock_guard lock(mutex_);
      orders_ += "end\n";
      is_ending_ = true;
    }
    thread_.join();
    if (status_.end == End::kLost && was_ordered_) status_.left_behind = recover_target();
  }

  void converse(Companion& holder) {
    LineChannel& channel = holder.channel();
    channel.send(request_line(request_));
    auto heard = std::chrono::steady_clock::now();
    for (Deadline beat(0s);;) {
      const auto line = channel.receive(20ms);
      std::unique_lock lock(mutex_);
      if (line && hear(*line)) heard = std::chrono::steady_clock::now();
      if (!line && (channel.has_ended() || std::chrono::steady_clock::now() - heard > patience())) lose();
      if (is_over_) break;
      const std::string words = std::exchange(orders_, "") + (beat.passed() ? "beat\n" : "");
      lock.unlock();
      if (beat.passed()) beat = Deadline(std::min<Duration>(250ms, request_.limits.lease / 4));
      channel.send(words);
    }
    dismiss(holder);
  }

  Duration patience() const {
    const bool is_at_work = !is_injected_ || is_ending_ || is_undoing_ || !undo_due_ || undo_due_->passed();
    if (!was_ordered_ && is_ending_) return 2s;
    return is_at_work ? kLongestSilence : request_.limits.lease + 10s;
  }

  // False for what ssh, srun or a login script says.
  bool hear(const std::string& line) {
    const Json json = parse_json(line).value_or(Json());
    const std::string& is = json["is"].text;
    if (is.empty() && !trim(line).empty()) complaint_ = trim(line).substr(0, 300);
    if (is == "prepared") prepared_ = prepared_from(json);
    if (is == "injected")
      std::tie(is_injected_, undo_due_) = std::pair(true, Deadline(request_.fault.duration));
    if (is == "status" || is == "ended" || is == "refused") status_ = status_from(json);
    if (is == "undoing") is_undoing_ = true;
    is_over_ = is == "ended" || is == "refused";
    changed_.notify_all();
    return !is.empty();
  }

  void lose() {
    status_.end = End::kLost;
    status_.why = fmt::format("{} {}{}{}", prepared_ ? "lost the holder on" : "cannot start backstay on",
                              request_.fault.node, complaint_.empty() ? "" : ": ", complaint_);
    is_over_ = true;
    changed_.notify_all();
  }

  // Without its input, a holder that still lives undoes all; so it is given time before ssh or srun is ended.
  static void dismiss(Companion& holder) {
    holder.channel().close_output();
    for (const Deadline polite(3s); !holder.exit_status() && !polite.passed();)
      std::this_thread::sleep_for(10ms);
    if (!holder.exit_status()) (void)carry_out(signal_op("TERM", id_of_process(holder.pid())));
  }

  // Asks the target until it says that nothing of this run is left, for as long as its lease may last.
  std::vector<std::string> recover_target() {
    std::string why;
    for (const Deadline patience(request_.limits.lease + 15s); !patience.passed();
         std::this_thread::sleep_for(500ms)) {
      const auto left = ask_what_is_left();
      if (left) return *left;
      why = left.error().message;
    }
    return {fmt::format("the undo cannot be confirmed ({}); run \"backstay chaos recover\" on {}", why,
                        request_.fault.node)};
  }

  Result<std::vector<std::string>> ask_what_is_left() {
    const auto command = command_on_target(route_, request_.fault, {"recover", "--json"});
    if (!command) return fail(command.error());
    const auto finished =
        run_program({.arguments = *command, .time_limit = 2min, .ends_when_interrupted = false});
    if (!finished) return fail(finished.error());
    const Json report = parse_json(std::string_view(finished->output)
                                       .substr(std::min(finished->output.find('{'), finished->output.size())))
                            .value_or(Json());
    if (!report.has("faults")) return fail(Error{finished->complaint()});
    for (const Json& fault : report["faults"].items) {
      if (fault["id"].text != request_.id) continue;
      if (fault["held"].text == "true") return fail("its holder still runs");
      return strings_in(fault["left_behind"]);
    }
    return std::vector<std::string>();
  }

  const HoldRequest request_;
  const Route route_;
  std::thread thread_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string orders_;  // yet to be sent
  std::string complaint_;
  std::optional<Prepared> prepared_;
  std::optional<Deadline> undo_due_;
  FaultStatus status_;
  bool was_ordered_ = false, is_injected_ = false, is_ending_ = false, is_undoing_ = false, is_over_ = false;
};

}  // namespace

std::string new_run_id() {
  constexpr std::string_view kSigns = "abcdefghijkmnpqrstuvwxyz23456789";
  std::random_device random;
  std::string id(12, ' ');
  for (char& sign : id) sign = kSigns[random() % kSigns.size()];
  return id;
}

std::unique_ptr<Injector> make_injector(std::string id, Fault fault, Limits limits, Route route) {
  return std::make_unique<HeldFault>(HoldRequest{std::move(id), std::move(fault), limits}, std::move(route));
}

}  // namespace backstay::chaos
