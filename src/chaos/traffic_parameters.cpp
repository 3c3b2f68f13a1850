#include "chaos/traffic_parameters.h"

#include <algorithm>

#include "base/text.h"
#include "os/ip_address.h"

namespace backstay::chaos::traffic {
namespace {

bool is_plain_name(const std::string& name) {
  return !name.empty() && name[0] != '-' &&
         std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '_' || c == '-' || c == '.'; });
}

}  // namespace

std::optional<std::uint64_t> bits_a_second(const std::string& rate) {
  const auto text = lower(rate);
  for (const auto& [unit, size] : {std::pair{"kbit", 1e3}, {"mbit", 1e6}, {"gbit", 1e9}}) {
    if (!text.ends_with(unit)) continue;
    const double bits =
        parse_double(trim(std::string_view(text).substr(0, text.size() - 4))).value_or(0) * size;
    if (bits >= 8e3 && bits <= 1e12) return static_cast<std::uint64_t>(bits);
  }
  return std::nullopt;
}

Result<void> check_selection(const Fault& fault) {
  const auto interface = fault.text("interface");
  if (!is_plain_name(interface) || interface.size() > 15) {
    return fail("interface: expected a name such as eth0 or ib0, found \"{}\"", interface);
  }
  for (const auto& peer : fault.words("peers")) {
    if (is_plain_name(peer) || plain_address(peer)) continue;
    return fail("peers: expected a host's name or address, found \"{}\"", peer);
  }
  for (const auto& port : fault.words("spare_ports")) {
    const auto number = parse_u64(port).value_or(0);
    if (number < 1 || number > 65535) return fail("spare_ports: expected 1 to 65535, found \"{}\"", port);
  }
  return {};
}

Result<void> check_delay(const Fault& fault) {
  const auto delay = fault.length("delay");
  if (delay <= Duration{} || delay > std::chrono::minutes(1))
    return fail("delay: must be above 0, and at most 1m");
  if (fault.length("jitter") > delay) return fail("jitter: must not be more than the delay");
  return check_selection(fault);
}

Result<void> check_loss(const Fault& fault) {
  if (fault.share("loss") < 1e-6) return fail("loss: must be at least 0.0001%");
  return check_selection(fault);
}

Result<void> check_bandwidth(const Fault& fault) {
  if (bits_a_second(fault.text("rate"))) return check_selection(fault);
  return fail("rate: expected 8kbit to 1000gbit, such as 100mbit, found \"{}\"", fault.text("rate"));
}

}  // namespace backstay::chaos::traffic
