#pragma once

#include <filesystem>

#include "cli/checkpoint_failover.h"
#include "cli/checkpoint_replicate.h"
#include "os/local_disk.h"
#include "replica/failover.h"
#include "replica/replicator.h"
#include "support/checkpoints.h"
#include "support/support.h"

namespace backstay::replica {

// The real file system without its syncs, of which these tests would make thousands.
class UnsyncedDisk final : public Disk {
 public:
  Result<std::optional<Names>> list(const std::string& folder) override { return disk_.list(folder); }
  Result<std::optional<std::string>> read(const std::string& path) override { return disk_.read(path); }
  Result<std::optional<FileFacts>> look(const std::string& path) override { return disk_.look(path); }
  Result<std::unique_ptr<ReadableFile>> open(const std::string& path, Caching caching) override {
    return disk_.open(path, caching);
  }
  Result<std::unique_ptr<WritableFile>> create(const std::string& path, std::uint64_t size_bytes) override {
    auto file = disk_.create(path, size_bytes);
    if (!file) return file;
    return std::make_unique<File>(std::move(*file));
  }
  Result<bool> make_folder(const std::string& path) override { return disk_.make_folder(path); }
  Result<bool> rename(const std::string& from, const std::string& to) override {
    return disk_.rename(from, to);
  }
  Result<void> remove(const std::string& path) override { return disk_.remove(path); }
  Result<void> sync_folder(const std::string& /*path*/) override { return {}; }

 private:
  class File final : public WritableFile {
   public:
    explicit File(std::unique_ptr<WritableFile> file) : file_(std::move(file)) {}
    Result<void> write(std::uint64_t offset, std::string_view bytes) override {
      return file_->write(offset, bytes);
    }
    Result<void> sync() override { return {}; }

   private:
    std::unique_ptr<WritableFile> file_;
  };

  LocalDisk disk_;
};

// A folder that tells a hook of each call that changes or moves something. If that returns false, the call
// fails. It can also play an object store.
class HookedStore final : public Store {
 public:
  HookedStore(Disk& disk, const std::string& root, bool renames)
      : inner_(folder_store(disk, root)), renames_(renames) {}

  std::function<bool(std::string_view call, const std::string& path)> before = [](auto, auto&) {
    return true;
  };
  Names sent;

  std::string name(const std::string& path) const override { return inner_->name(path); }
  std::string local_folder() const override { return ""; }
  bool can_rename() const override { return renames_; }
  Result<Listing> list() override { return inner_->list(); }
  Result<std::string> read(const std::string& path) override { return inner_->read(path); }
  Result<void> write(const std::string& path, std::string_view text) override {
    return allow("write", path).and_then([&] { return inner_->write(path, text); });
  }
  Result<void> send(const std::string& from, const Names& names, const std::string& to,
                    const Progress& progress) override {
    for (const std::string& file : names) {
      auto done = allow("send", file).and_then([&] { return inner_->send(from, {file}, to, progress); });
      if (!done) return done;
      sent.push_back(file);
    }
    return {};
  }
  Result<void> fetch(const std::string& from, const Names& names, const std::string& to,
                     const Progress& progress) override {
    return allow("fetch", from).and_then([&] { return inner_->fetch(from, names, to, progress); });
  }
  Result<Digests> digests(const std::string& folder, const Names& names, const Progress& progress) override {
    if (names.empty()) return Digests();
    return allow("digests", folder).and_then([&] { return inner_->digests(folder, names, progress); });
  }
  Result<void> rename_folder(const std::string& from, const std::string& to) override {
    EXPECT_TRUE(renames_);
    return allow("rename", from).and_then([&] { return inner_->rename_folder(from, to); });
  }
  Result<void> move_files(const std::string& from, const Names& names, const std::string& to) override {
    for (const std::string& file : names) {
      auto done = allow("move", file).and_then([&] {
        return renames_
                   ? inner_->move_files(from, {file}, to)
                   : inner_->write(ckpt::path_in(to, file), inner_->read(ckpt::path_in(from, file)).value());
      });
      if (!done) return done;
    }
    return {};
  }
  Result<void> remove_files(const Names& paths) override {
    for (const std::string& path : paths) {
      if (auto done = allow("remove", path).and_then([&] { return inner_->remove_files({path}); }); !done)
        return done;
    }
    return {};
  }
  Result<void> remove_folder(const std::string& path) override {
    return allow("remove", path).and_then([&] { return inner_->remove_folder(path); });
  }

  // As if its user died: that call and all later ones fail.
  void die_after(int calls) {
    before = [calls](auto, auto&) mutable { return calls-- > 0; };
  }

 private:
  Result<void> allow(std::string_view call, const std::string& path) const {
    if (before(call, path)) return {};
    return fail("{}: the link is down", path);
  }

  std::unique_ptr<Store> inner_;
  bool renames_;
};

// A primary, a store and a standby. The parameter says whether hooked stores can rename.
class Sites : public testing::TestWithParam<bool> {
 protected:
  void save(const std::string& root, CheckpointId id) {
    ASSERT_TRUE(ckpt::save_all_ranks(disk, root, id, 3, 5000));
  }
  // As a new writer. Returns its generation.
  std::uint64_t train(const std::string& root, std::initializer_list<std::uint64_t> steps) {
    const std::uint64_t generation = ckpt::claim_next(disk, root);
    for (const std::uint64_t step : steps) save(root, {generation, step});
    return generation;
  }
  std::optional<CheckpointId> loads(const std::string& root) { return ckpt::newest_sound(disk, root); }

  static void flip(const std::string& path) {
    std::string bytes = read_file(path).value();
    bytes.at(100) ^= 1;
    const auto modified = std::filesystem::last_write_time(path);
    ASSERT_TRUE(write_file(path, bytes));
    std::filesystem::last_write_time(path, modified);
  }
  static bool exists(const std::string& path) { return std::filesystem::exists(path); }

  static Outcome replicate(const std::string& from, const std::string& to, Names words = {}) {
    words.insert(words.begin(), {"replicate", from, to, "--once", "--give-up", "1ms", "--settle", "0s"});
    return run({checkpoint_replicate_command()}, words);
  }
  static Outcome failover(const std::string& from, const std::string& to, Names words = {}) {
    words.insert(words.begin(), {"failover", from, to});
    return run({checkpoint_failover_command()}, words);
  }

  HookedStore hooked() { return {disk, store, GetParam()}; }
  // It tries nothing twice.
  Result<void> replicate_to(Store& far, std::optional<std::uint64_t> keep = {}) {
    const ReplicationRequest request{
        .source = primary, .retention = {keep}, .settle = Duration(0), .once = Duration(0)};
    return Replicator(disk, far, request).run();
  }
  Result<Failover> fail_over_from(Store& far, const std::string& folder) {
    return fail_over(disk, far, {.folder = folder, .nodes = {.wait = Duration(0)}});
  }

  UnsyncedDisk disk;
  Scratch scratch;
  std::string primary = scratch.path("primary");
  std::string store = scratch.path("store");
  std::string standby = scratch.path("standby");
};

inline std::string kind_of_store(const testing::TestParamInfo<bool>& info) {
  return info.param ? "Folders" : "Objects";
}

}  // namespace backstay::replica
