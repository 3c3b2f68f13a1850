#include "chaos/rdma_downtime.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "chaos/tally.h"
#include "os/deadline.h"
#include "os/interrupt.h"
#include "os/uptime.h"

namespace backstay::chaos::rdma {
namespace {

constexpr std::string_view kIdlePort = "The job had no traffic there beforehand.";

std::string bit_rate_text(double bytes_per_second) {
  const double megabits = bytes_per_second * 8 / 1e6;
  return megabits < 999.5 ? fmt::format("{:.3g} Mb/s", megabits)
                          : fmt::format("{:.1f} Gb/s", megabits / 1000);
}

bool are_all_down(const std::vector<Link>& links) {
  return std::ranges::none_of(links, [](const Link& link) { return is_active(SystemFiles(), link.port); });
}

// An outage counts once the port itself reports it.
Result<void> hold_down(const std::vector<Link>& links, Duration length,
                       const std::function<Result<void>()>& on_outage) {
  if (auto done = take_down(links); !done) return done;
  const Deadline end(length);
  while (!are_all_down(links)) {
    if (end.passed() || interrupted()) return {};
    pause_for(std::chrono::milliseconds(10));
  }
  return on_outage().map([&] { pause_for(end.left()); });
}

Result<void> flap_links(std::span<const std::string> arguments) {
  if (arguments.size() != 6) return fail("expected LINKS SCRATCH BUSY TIMES DOWN UP");
  const auto links = parse_links(arguments[0]);
  if (!links) return fail(links.error());
  const bool busy = arguments[2] == "yes";
  const InterruptGuard guard;
  Hits hits{.of = "outages under traffic", .detail = busy ? "" : std::string(kIdlePort)};
  Result<void> done = write_tally(arguments[1], hits);
  const auto count_outage = [&] {
    hits.count += busy ? 1 : 0;
    return write_tally(arguments[1], hits);
  };
  for (auto left = parse_u64(arguments[3]).value_or(0); left > 0 && done && !interrupted(); --left) {
    done = hold_down(*links, argument_duration(arguments[4]), count_outage).and_then([&] {
      return bring_up(*links);
    });
    if (done && left > 1) pause_for(argument_duration(arguments[5]));
  }
  return interrupted() ? Result<void>() : done;
}

std::vector<Port> ports_named(std::string_view names) {
  const auto wanted = split(names, ' ');
  std::vector<Port> ports = list_ports(SystemFiles());
  std::erase_if(ports, [&](const Port& port) { return std::ranges::count(wanted, port.name) == 0; });
  return ports;
}

// Says what the loss has cost since this was made.
class LossMeter {
 public:
  LossMeter(std::vector<Port> ports, double rate_before, std::string device)
      : ports_(std::move(ports)), rate_before_(rate_before), device_(std::move(device)) {}

  std::string cost() const {
    const auto moved = start_.and_then([&](const TrafficByPort& start) {
      return read_traffic(SystemFiles(), ports_).and_then([&](const TrafficByPort& now) {
        return traffic_between(start, now);
      });
    });
    if (!moved) return fmt::format("What it cost is not known: {}.", moved.error().message);
    return cost_text(rate_before_, bytes_per_second(*moved, time_since_boot() - started_), device_);
  }

 private:
  std::vector<Port> ports_;
  double rate_before_;
  std::string device_;
  Result<TrafficByPort> start_ = read_traffic(SystemFiles(), ports_);
  Duration started_ = time_since_boot();
};

// It brings the ports back itself in case it has outlived the holder.
Result<void> lose_links(std::span<const std::string> arguments) {
  if (arguments.size() != 7) return fail("expected LINKS SCRATCH BUSY LENGTH DEVICE PORTS RATE");
  const auto links = parse_links(arguments[0]);
  if (!links) return fail(links.error());
  const InterruptGuard guard;
  if (auto done = take_down(*links); !done || interrupted()) return done;
  const bool busy = arguments[2] == "yes";
  const LossMeter meter(ports_named(arguments[5]), parse_double(arguments[6]).value_or(0), arguments[4]);
  const auto kept = keep_tally(arguments[1], argument_duration(arguments[3]), [&] {
    return Hits{.count = busy && are_all_down(*links) ? 1U : 0U,
                .of = "NICs lost under traffic",
                .detail = busy ? meter.cost() : std::string(kIdlePort)};
  });
  return interrupted() ? kept : kept.and_then([&] { return bring_up(*links); });
}

Result<void> bring_links_up(std::span<const std::string> arguments) {
  if (arguments.size() != 1) return fail("expected LINKS");
  return parse_links(arguments[0]).and_then(bring_up);
}

}  // namespace

double bytes_per_second(const TrafficByPort& moved, Duration over) {
  double bytes = 0;
  for (const auto& [name, traffic] : moved) bytes += static_cast<double>(traffic.bytes);
  return bytes / std::chrono::duration<double>(std::max(over, Duration(1))).count();
}

std::string cost_text(double before_per_second, double during_per_second, std::string_view device) {
  const double change = before_per_second > 0 ? 100 * (during_per_second / before_per_second - 1) : 0;
  return fmt::format("The job's ports moved {} before and {} without {}: {:.0f}% {}.",
                     bit_rate_text(before_per_second), bit_rate_text(during_per_second), device,
                     std::abs(change), change > 0 ? "more" : "less");
}

Op flap_op(const Fault& fault, const Facts& facts) {
  return {"rdma.flap",
          {facts["links"], facts.scratch(), facts["busy"], std::to_string(fault.count("times")),
           duration_argument(fault.length("down")), duration_argument(fault.length("up"))}};
}

Op lose_op(const Fault& fault, const Facts& facts) {
  return {"rdma.lose",
          {facts["links"], facts.scratch(), facts["busy"], duration_argument(fault.duration),
           fault.text("device"), facts["ports"], facts["rate"]}};
}

Op bring_up_op(const Facts& facts) { return {"rdma.bring-up", {facts["links"]}}; }

std::vector<OpKind> downtime_ops() {
  return {{"rdma.flap", flap_links}, {"rdma.lose", lose_links}, {"rdma.bring-up", bring_links_up}};
}

}  // namespace backstay::chaos::rdma
