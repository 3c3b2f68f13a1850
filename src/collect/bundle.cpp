#include "collect/bundle.h"

#include <algorithm>

#include "base/text.h"
#include "formats/archive_writer.h"
#include "formats/json_writer.h"
#include "os/owned_files.h"

namespace backstay {
namespace {

// A shorter one, such as "root", is an everyday word of logs, which rules need.
constexpr std::size_t kShortestHidden = 6;
constexpr std::size_t kMaxNameBytes = 200;

// A Redfish log or a journal quotes it with the escapes of JSON.
std::string as_in_json(std::string_view text) {
  const std::string quoted = JsonWriter().string(text).finish();
  return quoted.substr(1, quoted.rfind('"') - 1);
}

void star_out(std::string_view secret, std::string& text) {
  for (auto at = text.find(secret); !secret.empty() && at != std::string::npos;
       at = text.find(secret, at + secret.size()))
    text.replace(at, secret.size(), secret.size(), '*');
}

}  // namespace

Bundle::File::~File() {
  if (!held_.empty()) flush(held_.size());
  if (file_ && *file_) bundle_.check((*file_)->commit());
}

void Bundle::File::write(std::string_view bytes) {
  size_bytes_ += bytes.size();
  held_ += bytes;
  const std::string escaped = as_in_json(bundle_.password_);  // never the shorter
  star_out(escaped, held_);
  star_out(bundle_.password_, held_);
  if (held_.size() > escaped.size()) flush(held_.size() - escaped.size());
}

void Bundle::File::flush(std::size_t size) {
  if (!file_) file_.emplace(bundle_.create(name_));
  bundle_.check(file_->and_then([&](DurableFile& file) { return file.write({held_.data(), size}); }));
  held_.erase(0, size);
}

Bundle::Bundle(std::string folder, std::string password)
    : folder_(std::move(folder)), password_(password.size() >= kShortestHidden ? std::move(password) : "") {}

Result<DurableFile> Bundle::create(const std::string& name) const {
  if (!stays_inside(name)) return fail("{}: not a name inside the bundle", name);
  const std::string path = folder_ + "/" + name;
  if (const auto made = make_private_folder(path.substr(0, path.rfind('/'))); !made)
    return fail(made.error());
  return DurableFile::create(path, Readers::kOwnerOnly);
}

void Bundle::check(const Result<void>& result) {
  const std::lock_guard lock(mutex_);
  if (status_) status_ = result;
}

std::string as_file_name(std::string_view text) {
  std::string name(text.substr(text.size() - std::min(text.size(), kMaxNameBytes)));
  std::ranges::replace_if(name, [](char c) { return !is_alnum(c) && !contains(".+-", {&c, 1}); }, '_');
  return name.empty() || name.starts_with('.') ? "_" + name : name;
}

}  // namespace backstay
