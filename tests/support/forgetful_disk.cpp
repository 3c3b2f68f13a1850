#include "support/forgetful_disk.h"

#include <algorithm>

#include "base/text.h"

namespace backstay {
namespace {

std::string last_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

struct ForgetfulDisk::Node {
  bool is_folder = false;
  Time modified;
  std::string bytes;
  std::string synced_bytes;
  Names names;
  Names synced_names;
  std::vector<Names> changes;  // since the last sync

  static void apply(const Names& change, Names& to) {
    for (const auto& [name, node] : change) {
      if (node) {
        to[name] = node;
      } else {
        to.erase(name);
      }
    }
  }

  void lose_power(const std::function<bool()>& survives) {
    std::string kept = synced_bytes;
    if (survives()) kept.resize(bytes.size());
    for (std::size_t at = 0; at < std::min(kept.size(), bytes.size()); at += kDiskAlignment) {
      if (survives()) bytes.copy(&kept[at], std::min(kDiskAlignment, kept.size() - at), at);
    }
    bytes = synced_bytes = kept;
    for (const Names& change : std::exchange(changes, {})) {
      if (survives()) apply(change, synced_names);
    }
    names = synced_names;
    for (const auto& [name, node] : names) node->lose_power(survives);
  }
};

class ForgetfulDisk::File final : public ReadableFile, public WritableFile {
 public:
  File(ForgetfulDisk& disk, std::string path, std::shared_ptr<Node> node)
      : disk_(disk), path_(std::move(path)), node_(std::move(node)), size_(node_->bytes.size()) {}

  std::uint64_t size() const override { return size_; }

  Result<void> read(std::uint64_t offset, std::span<char> buffer) const override {
    return disk_.enter("read", path_).and_then([&](auto&&) -> Result<void> {
      if (offset + buffer.size() > node_->bytes.size()) return fail("{}: it ends early", path_);
      node_->bytes.copy(buffer.data(), buffer.size(), offset);
      return {};
    });
  }

  Result<void> write(std::uint64_t offset, std::string_view bytes) override {
    return disk_.enter("write", path_).map([&](auto&&) {
      node_->bytes.resize(std::max(node_->bytes.size(), offset + bytes.size()));
      node_->bytes.replace(offset, bytes.size(), bytes);
    });
  }

  Result<void> sync() override {
    return disk_.enter("sync", path_).map([&](auto&&) { node_->synced_bytes = node_->bytes; });
  }

 private:
  ForgetfulDisk& disk_;
  std::string path_;
  std::shared_ptr<Node> node_;
  std::uint64_t size_;
};

ForgetfulDisk::ForgetfulDisk() : root_(std::make_shared<Node>(Node{.is_folder = true})) {}

void ForgetfulDisk::fail_at_call(std::uint64_t call, bool dies) {
  const std::lock_guard lock(mutex_);
  calls_ = 0;
  failing_call_ = call;
  dies_ = dies;
}

bool ForgetfulDisk::has_failed() const {
  const std::lock_guard lock(mutex_);
  return calls_ > failing_call_;
}

void ForgetfulDisk::lose_power(std::mt19937& random, double chance) {
  fail_at_call(std::numeric_limits<std::uint64_t>::max(), false);
  root_->lose_power([&] { return std::bernoulli_distribution(chance)(random); });
}

std::string& ForgetfulDisk::content(const std::string& path) { return find(path)->bytes; }

std::vector<std::string> ForgetfulDisk::files(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& [name, node] : find(folder)->names) {
    const std::string path = fmt::format("{}/{}", folder, name);
    std::ranges::copy(node->is_folder ? files(path) : std::vector{path}, std::back_inserter(paths));
  }
  return paths;
}

Result<std::unique_lock<std::mutex>> ForgetfulDisk::enter(std::string_view verb, const std::string& path) {
  if (before_call) before_call(verb, path);
  std::unique_lock lock(mutex_);
  const std::uint64_t call = calls_++;
  if (call == failing_call_ || (dies_ && call > failing_call_))
    return fail("{}: cannot {}: injected", path, verb);
  return lock;
}

std::shared_ptr<ForgetfulDisk::Node> ForgetfulDisk::find(const std::string& path) const {
  auto node = root_;
  for (const std::string_view name : split(path, '/')) {
    if (name.empty()) continue;
    const auto next = node->names.find(std::string(name));
    if (next == node->names.end()) return nullptr;
    node = next->second;
  }
  return node;
}

bool ForgetfulDisk::change(const std::string& folder, const Names& names) {
  const auto node = find(folder);
  if (!node || !node->is_folder) return false;
  Node::apply(names, node->names);
  node->changes.push_back(names);
  return true;
}

Result<std::optional<std::vector<std::string>>> ForgetfulDisk::list(const std::string& folder) {
  return enter("list", folder).map([&](auto&&) {
    std::optional<std::vector<std::string>> names;
    const auto node = find(folder);
    if (!node || !node->is_folder) return names;
    names.emplace();
    for (const auto& [name, child] : node->names) names->push_back(name);
    return names;
  });
}

Result<std::optional<std::string>> ForgetfulDisk::read(const std::string& path) {
  return enter("read", path).map([&](auto&&) {
    const auto node = find(path);
    return node ? std::optional(node->bytes) : std::nullopt;
  });
}

Result<std::optional<FileFacts>> ForgetfulDisk::look(const std::string& path) {
  return enter("look", path).map([&](auto&&) {
    const auto node = find(path);
    return node ? std::optional(FileFacts{node->is_folder, node->bytes.size(), node->modified})
                : std::nullopt;
  });
}

Result<std::unique_ptr<ReadableFile>> ForgetfulDisk::open(const std::string& path, Caching /*caching*/) {
  return enter("open", path).map([&](auto&&) -> std::unique_ptr<ReadableFile> {
    const auto node = find(path);
    return node ? std::make_unique<File>(*this, path, node) : nullptr;
  });
}

Result<std::unique_ptr<WritableFile>> ForgetfulDisk::create(const std::string& path,
                                                            std::uint64_t /*size_bytes*/) {
  const auto lock = enter("create", path);
  if (!lock) return fail(lock.error());
  if (!find(path) && !change(folder_above(path), {{last_name(path), std::make_shared<Node>()}})) {
    return fail("{}: cannot create: no such folder", path);
  }
  const auto node = find(path);
  node->bytes.clear();
  node->modified = now;
  return std::make_unique<File>(*this, path, node);
}

Result<bool> ForgetfulDisk::make_folder(const std::string& path) {
  const auto lock = enter("make", path);
  if (!lock) return fail(lock.error());
  if (find(path)) return false;
  if (change(folder_above(path), {{last_name(path), std::make_shared<Node>(Node{.is_folder = true})}}))
    return true;
  return fail("{}: cannot create: no such folder", path);
}

Result<bool> ForgetfulDisk::rename(const std::string& from, const std::string& to) {
  const auto lock = enter("rename", from);
  if (!lock) return fail(lock.error());
  if (folder_above(from) != folder_above(to)) return fail("{}: this fake renames only within a folder", from);
  const auto node = find(from);
  const auto replaced = find(to);
  if (!node || (replaced && !replaced->names.empty())) return false;
  return change(folder_above(from), {{last_name(from), nullptr}, {last_name(to), node}});
}

Result<void> ForgetfulDisk::remove(const std::string& path) {
  const auto lock = enter("remove", path);
  if (!lock) return fail(lock.error());
  const auto node = find(path);
  if (node && !node->names.empty()) return fail("{}: cannot remove: not empty", path);
  if (node) change(folder_above(path), {{last_name(path), nullptr}});
  return {};
}

Result<void> ForgetfulDisk::sync_folder(const std::string& path) {
  const auto lock = enter("sync", path);
  if (!lock) return fail(lock.error());
  const auto node = find(path);
  if (!node) return fail("{}: cannot sync: no such folder", path);
  node->synced_names = node->names;
  node->changes.clear();
  return {};
}

}  // namespace backstay
