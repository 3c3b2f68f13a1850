#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <thread>

#include "checkpoint/layout.h"
#include "os/threads.h"
#include "replica/store.h"

namespace backstay::replica {
namespace {

using ckpt::path_in;
using Clock = std::chrono::steady_clock;

constexpr unsigned kFilesAtOnce = 4;

struct alignas(kDiskAlignment) Chunk {
  std::array<char, 4 << 20> bytes;
};

// Shares a rate among threads.
class Throttle {
 public:
  explicit Throttle(std::uint64_t bytes_per_second) : rate_(bytes_per_second) {}

  // Small enough that a slow transfer is smooth, and soon notices that it should stop.
  std::uint64_t chunk_bytes() const {
    if (rate_ == 0) return sizeof(Chunk);
    return std::clamp<std::uint64_t>(rate_ / 20 / kDiskAlignment * kDiskAlignment, kDiskAlignment,
                                     sizeof(Chunk));
  }

  void pay_for(std::uint64_t bytes) {
    if (rate_ == 0) return;
    std::unique_lock lock(mutex_);
    const auto turn = std::max(free_at_, Clock::now());
    free_at_ = turn + std::chrono::nanoseconds(bytes * 1'000'000'000 / rate_);
    lock.unlock();
    std::this_thread::sleep_until(turn);
  }

 private:
  std::uint64_t rate_;
  std::mutex mutex_;
  Clock::time_point free_at_;
};

class Sha1 {
 public:
  Sha1() : works_(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha1(), nullptr) == 1) {}

  void add(std::string_view bytes) {
    works_ = works_ && EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1;
  }

  Result<std::string> finish() {
    std::array<unsigned char, 20> sum{};
    if (!works_ || EVP_DigestFinal_ex(context_.get(), sum.data(), nullptr) != 1)
      return fail("OpenSSL refuses to compute SHA-1");
    std::string hex;
    for (const unsigned char byte : sum) hex += fmt::format("{:02x}", byte);
    return hex;
  }

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  bool works_;
};

Result<void> for_each_name(const Names& names, const std::function<Result<void>(const std::string&)>& work) {
  std::vector<Result<void>> results(names.size());
  for_each_index(names.size(), kFilesAtOnce, [&](std::size_t i, unsigned) { results[i] = work(names[i]); });
  const auto failed = std::ranges::find(results, false, &Result<void>::has_value);
  return failed == results.end() ? Result<void>() : *failed;
}

class FolderStore final : public Store {
 public:
  FolderStore(Disk& disk, std::string root, std::uint64_t bytes_per_second)
      : disk_(disk), root_(std::move(root)), throttle_(bytes_per_second) {}

  std::string name(const std::string& path) const override { return path.empty() ? root_ : at(path); }
  std::string local_folder() const override { return root_; }
  bool can_rename() const override { return true; }

  Result<Listing> list() override {
    Listing files;
    return add_files("", files).map([&] { return std::move(files); });
  }

  Result<std::string> read(const std::string& path) override {
    return disk_.read(at(path)).map([](const auto& text) { return text.value_or(""); });
  }

  Result<void> write(const std::string& path, std::string_view text) override {
    return make_folders(disk_, folder_above(at(path))).and_then([&] {
      return put_file(disk_, at(path), text);
    });
  }

  Result<void> send(const std::string& from, const Names& names, const std::string& to,
                    const Progress& progress) override {
    return for_each_name(names, [&](const std::string& file) {
      return copy(path_in(from, file), path_in(at(to), file), progress);
    });
  }

  Result<void> fetch(const std::string& from, const Names& names, const std::string& to,
                     const Progress& progress) override {
    return for_each_name(names, [&](const std::string& file) {
      return copy(path_in(at(from), file), path_in(to, file), progress);
    });
  }

  Result<Digests> digests(const std::string& folder, const Names& names, const Progress& progress) override {
    Digests found;
    std::mutex mutex;
    const auto done = for_each_name(names, [&](const std::string& file) -> Result<void> {
      const auto opened = disk_.open(path_in(at(folder), file), Caching::kBypass);
      if (!opened) return fail(opened.error());
      if (!*opened) return {};
      return digest_of(**opened, progress).map([&](const std::string& digest) {
        const std::lock_guard lock(mutex);
        found[file] = digest;
      });
    });
    return done.map([&] { return std::move(found); });
  }

  Result<void> rename_folder(const std::string& from, const std::string& to) override {
    return rename(at(from), at(to));
  }

  Result<void> move_files(const std::string& from, const Names& names, const std::string& to) override {
    for (const std::string& file : names) {
      if (auto moved = rename(path_in(at(from), file), path_in(at(to), file)); !moved) return moved;
    }
    return {};
  }

  Result<void> remove_files(const Names& paths) override {
    for (const std::string& path : paths) {
      if (auto removed = disk_.remove(at(path)); !removed) return removed;
      drop_empty_folders_above(path);
    }
    return {};
  }

  Result<void> remove_folder(const std::string& path) override {
    return remove_tree(disk_, at(path)).map([&] { drop_empty_folders_above(path); });
  }

 private:
  std::string at(const std::string& path) const { return path_in(root_, path); }

  Result<void> add_files(const std::string& folder, Listing& files) {
    const auto names = disk_.list(at(folder));
    if (!names) return fail(names.error());
    for (const std::string& entry : names->value_or(Names())) {
      const std::string path = path_in(folder, entry);
      const auto facts = disk_.look(at(path));
      if (!facts) return fail(facts.error());
      if (!*facts || entry == "lost+found") continue;
      if (!(*facts)->is_folder) {
        files[path] = {(*facts)->size_bytes, (*facts)->modified};
      } else if (auto added = add_files(path, files); !added) {
        return added;
      }
    }
    return {};
  }

  // A program that looks for its newest step would take an empty folder for one.
  void drop_empty_folders_above(const std::string& path) {
    std::string folder = folder_above(path);
    while (folder != "." && folder != ckpt::kLeasesName && disk_.remove(at(folder)))
      folder = folder_above(folder);
  }

  using Take = std::function<Result<void>(std::uint64_t offset, std::string_view bytes)>;

  Result<void> stream(const ReadableFile& file, const Progress& progress, const Take& take) {
    const std::unique_ptr<Chunk> chunk(new Chunk);
    for (std::uint64_t offset = 0; offset < file.size();) {
      const std::span bytes(chunk->bytes.data(), std::min(throttle_.chunk_bytes(), file.size() - offset));
      throttle_.pay_for(bytes.size());
      if (auto filled = file.read(offset, bytes); !filled) return filled;
      if (auto taken = take(offset, {bytes.data(), bytes.size()}); !taken) return taken;
      if (!progress(bytes.size())) return fail("stopped");
      offset += bytes.size();
    }
    return {};
  }

  Result<std::string> digest_of(const ReadableFile& file, const Progress& progress) {
    Sha1 sha1;
    const auto add = [&](std::uint64_t, std::string_view bytes) {
      sha1.add(bytes);
      return Result<void>();
    };
    return stream(file, progress, add).and_then([&] { return sha1.finish(); });
  }

  // The file has its full size from the start, so it gets its name only when it is whole.
  Result<void> copy(const std::string& from, const std::string& to, const Progress& progress) {
    if (!progress(0)) return fail("stopped");
    const auto source = disk_.open(from, Caching::kBypass);
    if (!source) return fail(source.error());
    if (!*source) return {};
    if (auto made = make_folders(disk_, folder_above(to)); !made) return made;
    const std::string arriving = to + ".arriving";
    const auto target = disk_.create(arriving, (*source)->size());
    if (!target) return fail(target.error());
    const auto put = [&](std::uint64_t offset, std::string_view bytes) {
      return (*target)->write(offset, bytes);
    };
    return stream(**source, progress, put).and_then([&] { return (*target)->sync(); }).and_then([&] {
      return rename(arriving, to);
    });
  }

  Result<void> rename(const std::string& from, const std::string& to) {
    if (auto made = make_folders(disk_, folder_above(to)); !made) return made;
    const auto moved = disk_.rename(from, to);
    if (!moved) return fail(moved.error());
    if (!*moved) return fail("{}: cannot rename it to {}: it is gone, or that is taken", from, to);
    return disk_.sync_folder(folder_above(to));
  }

  Disk& disk_;
  std::string root_;
  Throttle throttle_;
};

}  // namespace

std::unique_ptr<Store> folder_store(Disk& disk, const std::string& root, std::uint64_t bytes_per_second) {
  return std::make_unique<FolderStore>(disk, root, bytes_per_second);
}

}  // namespace backstay::replica
