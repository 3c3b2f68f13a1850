#pragma once

#include <mutex>

#include "checkpoint/survey.h"
#include "replica/records.h"

namespace backstay::replica {

// The small files of a store, each read once for as long as it stays the same. Thread-safe.
class RecordCache {
 public:
  explicit RecordCache(Store& store) : store_(store) {}

  Store& store() const { return store_; }
  [[nodiscard]] Result<std::string> read(const std::string& path, StoredFile file);
  void keep_only(const Listing& files);

 private:
  Store& store_;
  std::mutex mutex_;
  std::map<std::string, std::pair<StoredFile, std::string>> texts_;
};

// What a store held when it was listed. As Folders it hides a step that has no manifest, which in an object
// store is an upload that is under way.
class Holdings final : public Folders {
 public:
  [[nodiscard]] static Result<Holdings> look(RecordCache& cache);

  Result<std::optional<Names>> list(const std::string& folder) override;
  Result<std::optional<std::string>> read(const std::string& path) override;

  Store& store() const { return cache_->store(); }
  const Listing& files() const { return files_; }
  bool has_folder(const std::string& path) const;
  // Even while it is being replaced.
  bool has_status(std::uint64_t epoch) const;
  // Nothing if it has no generation.
  std::optional<Format> format() const { return format_; }
  const ckpt::Survey& survey() const { return survey_; }

  // What its manifest says, whatever files are there.
  [[nodiscard]] Result<ckpt::Checked<Copy>> described(CheckpointId id);
  // Damage if its manifest is, or if a file is missing or has another size. No data is read.
  [[nodiscard]] Result<ckpt::Checked<Copy>> copy(CheckpointId id);
  // The folder below which a file of the copy has its name.
  std::string place_of(const Copy& copy, const std::string& name) const;
  // The folders of uploads and removals that have not ended.
  std::vector<ckpt::Leftover> unfinished() const;
  bool is_leased(CheckpointId id, Time now) const;
  // The generations that failovers have bid for; one entry for each bid.
  std::vector<std::uint64_t> bids() const;

 private:
  Holdings(RecordCache& cache, Listing files) : cache_(&cache), files_(std::move(files)) {}

  Names names_in(const std::string& folder) const;
  bool has_manifest(const std::string& folder) const;

  RecordCache* cache_;
  Listing files_;
  std::optional<Format> format_;
  ckpt::Survey survey_;
};

// Of a lease on a copy in a store, which lasts as one on a checkpoint does.
std::string lease_prefix(Format format, CheckpointId id);

}  // namespace backstay::replica
