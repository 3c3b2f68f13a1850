#include <algorithm>
#include <cstdio>
#include <exception>
#include <vector>

#include "base/text.h"
#include "burn/checker.h"
#include "burn/sabotage.h"
#include "os/machine.h"
#include "records/readings_json.h"

namespace backstay::burn {
namespace {

constexpr std::string_view kUsage =
    R"(this program is started by "backstay check --level bootstrap" and "backstay chaos"
usage: --device CORE|UUID [--peer CORE|UUID] [--seconds N] [--memory-bytes N] TEST...
tests: products memory throughput host_bandwidth peer_bandwidth
for chaos: load hold fragment, with [--share 0..1] [--period SECONDS] [--block-bytes N])";

struct Test {
  std::string_view name;
  Result<void> (*run)(const Trial&);
};

constexpr std::array kTests{
    Test{key::kProducts, test_products},
    Test{key::kMemory, test_memory},
    Test{key::kThroughput, test_throughput},
    Test{key::kHostBandwidth, test_host_bandwidth},
    Test{key::kPeerBandwidth, test_peer_bandwidth},
    Test{"load", make_load},
    Test{"hold", hold_memory},
    Test{"fragment", fragment_memory},
};

struct Request {
  std::string device;
  std::string peer;
  Seconds load_time{1};
  std::size_t most_memory_bytes = SIZE_MAX;
  Disturbance disturbance;
  std::vector<Test> tests;
};

bool take_option(Request& request, std::string_view name, std::string_view value) {
  const auto number = parse_double(value);
  const auto bytes = parse_u64(value);
  if (name == "--device") {
    request.device = value;
  } else if (name == "--peer") {
    request.peer = value;
  } else if (name == "--seconds" && number > 0 && number < 1e9) {
    request.load_time = Seconds(*number);
  } else if (name == "--memory-bytes" && bytes) {
    request.most_memory_bytes = *bytes;
  } else if (name == "--share" && number > 0 && number <= 1) {
    request.disturbance.share = *number;
  } else if (name == "--period" && number > 0 && number < 1e9) {
    request.disturbance.period = Seconds(*number);
  } else if (name == "--block-bytes" && bytes > 0 && *bytes % 64 == 0) {
    request.disturbance.block_bytes = *bytes;
  } else {
    return false;
  }
  return true;
}

Result<Request> request_from(const std::vector<std::string_view>& words) {
  Request request;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (const auto* test = std::ranges::find(kTests, words[i], &Test::name); test != kTests.end()) {
      request.tests.push_back(*test);
    } else if (i + 1 < words.size() && take_option(request, words[i], words[i + 1])) {
      ++i;
    } else {
      return fail("{}", kUsage);
    }
  }
  if (request.device.empty() || request.tests.empty()) return fail("{}", kUsage);
  return request;
}

// BACKSTAY_BURN_FAULT is FAULT for every device, or FAULT@DEVICE.
std::string fault_of(std::string_view device) {
  const std::string setting = environment_value("BACKSTAY_BURN_FAULT");
  const auto parts = split(setting, '@');
  return parts.size() == 1 || (parts.size() == 2 && parts[1] == device) ? std::string(parts[0]) : "";
}

Result<std::unique_ptr<Device>> open_as_asked(const std::string& name) {
  auto device = open_device(name);
  const std::string fault = fault_of(name);
  return !device || fault.empty() ? std::move(device) : sabotage(std::move(*device), fault);
}

// Prints each test's reading as it starts, now and then, and as it ends. The device is opened within the
// first test, so that a driver that hangs there is seen to.
Result<void> run(const Request& request) {
  std::unique_ptr<Device> device;
  for (const Test& test : request.tests) {
    health::Reading reading{.kind = std::string(key::kKind),
                            .id = fmt::format("{} {}", test.name, request.device)};
    reading.set(key::kTest, test.name).set(key::kState, key::kRunning);
    if (!fault_of(request.device).empty()) reading.set_flag(key::kInjected, true);
    const auto publish = [&] {
      reading.time = wall_clock();
      std::fputs(health::readings_line({&reading, 1}).c_str(), stdout);
      std::fflush(stdout);
    };
    publish();
    Result<void> done;
    if (!device) done = open_as_asked(request.device).map([&](auto opened) { device = std::move(opened); });
    if (done) {
      done = test.run({*device, request.load_time, request.most_memory_bytes, request.peer, reading, publish,
                       request.disturbance});
    }
    if (!done) {
      reading.set(key::kState, device && device->has_faulted() ? key::kFaulted : key::kNotRun);
      reading.set(key::kMessage, done.error().message);
    }
    if (reading.text(key::kState) == key::kRunning) reading.set(key::kState, key::kDone);
    publish();
    if (!device || reading.text(key::kState) == key::kFaulted) return done;
  }
  return {};
}

}  // namespace
}  // namespace backstay::burn

int main(int argc, char** argv) try {
  const auto done = backstay::burn::request_from({argv + 1, argv + argc}).and_then(backstay::burn::run);
  if (!done) std::fprintf(stderr, "%s\n", done.error().message.c_str());
  return done ? 0 : 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
