#include "fuzz/chaos_targets.h"

#include <filesystem>

#include "base/text.h"
#include "chaos/checkpoint_original.h"
#include "chaos/rdma_link.h"
#include "chaos/traffic_drop.h"
#include "chaos/traffic_shape.h"
#include "chaos/traffic_transport.h"
#include "chaos/traffic_users.h"
#include "fuzz/parts.h"
#include "os/files.h"
#include "os/ip_address.h"

namespace backstay {
namespace {

// Process 12 has a file and an adapter open, and each file of /proc holds the bytes.
SystemFiles proc_full_of(std::string_view bytes) {
  static const TemporaryFolder folder = [] {
    auto made = TemporaryFolder::create().value();
    std::filesystem::create_directories(made.path() + "/proc/12/fd");
    std::filesystem::create_symlink("/data/log", made.path() + "/proc/12/fd/3");
    std::filesystem::create_symlink("/dev/infiniband/uverbs0", made.path() + "/proc/12/fd/4");
    return made;
  }();
  for (const char* name : {"net/tcp", "net/udp6", "self/mountinfo", "12/mountinfo", "12/fdinfo/3",
                           "12/status", "12/cmdline", "12/environ", "12/comm"})
    require(write_file(fmt::format("{}/proc/{}", folder.path(), name), bytes).has_value(), name);
  return SystemFiles::under(folder.path()).value();
}

void plan_links_from(std::string_view bytes) {
  namespace rdma = chaos::rdma;
  static const SystemFiles files = proc_full_of("");
  const rdma::Asker ask = [&](const rdma::Words&) -> Result<std::string> { return std::string(bytes); };
  const rdma::Port other{.name = "mlx5_1/1", .is_infiniband = true};
  for (const bool is_infiniband : {false, true}) {
    const rdma::Port port{.name = "mlx5_0/1", .netdev = "e0", .is_infiniband = is_infiniband};
    if (const auto link = rdma::plan_link(files, port, {other}, ask))
      require(!link->down.empty() && !link->up.empty(), "a link that goes down comes up");
  }
  std::ignore =
      std::tuple(rdma::parse_links(bytes), chaos::traffic::rdma_use_of(files, {12}, std::string(bytes)));
}

}  // namespace

void fuzz_chaos_proc(std::string_view bytes) {
  const SystemFiles files = proc_full_of(bytes);
  for (const auto& one : chaos::traffic::selected_sockets(files, {.interface = "lo"}))
    require(plain_address(one.local) && plain_address(one.peer), "only addresses reach ip, tc and nft");
  chaos::Survey survey;
  chaos::count_users(files, chaos::writers_to_volume_of(files, "/data").value_or(chaos::Users{12}), "it",
                     survey);
  require(survey.processes == 1, "the count is at least one, and at most all");
  require(!contains(survey.notes.at(0), "\x1b"), "no escape reaches a terminal");
}

void fuzz_chaos_network_tools(std::string_view bytes) {
  namespace traffic = chaos::traffic;
  const std::string text(bytes);
  std::ignore = std::tuple(traffic::queue_counts_in(bytes, "detour"), traffic::drops_in(bytes, "table"),
                           traffic::selection_in(std::vector{text, text, text}));
  plan_links_from(bytes);
}

void fuzz_chaos_original(std::string_view bytes) {
  const auto kept = chaos::parse_original(bytes);
  if (!kept) return;
  require(kept->offset <= kept->file.size_bytes && kept->bytes.size() <= kept->file.size_bytes - kept->offset,
          "the undo writes within the file");
  const std::string text = chaos::original_text(*kept);
  const auto again = chaos::parse_original(text);
  require(again && chaos::original_text(*again) == text, "an original is read as it was written");
}

std::vector<std::string> chaos_original_seeds() {
  const StoredFile file{.path = "/data/model.pt", .inode = 7, .size_bytes = 10, .modified_ns = 5};
  return {chaos::original_text({"flip", file, 4, "4"}), chaos::original_text({"zero", file, 2, "23456"}),
          chaos::original_text({"truncate", file, 5, "56789"})};
}

}  // namespace backstay
