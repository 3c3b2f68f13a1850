#include "redact/key_store.h"

#include <random>

#include "base/hosts.h"
#include "base/shape.h"
#include "base/text.h"
#include "os/durable_file.h"
#include "os/file_status.h"
#include "os/files.h"
#include "os/machine.h"

namespace backstay {
namespace {

constexpr std::size_t kLeastKeyBytes = 16;
constexpr std::size_t kMaxKeyBytes = 4096;
constexpr std::string_view kHeading = "# backstay originals 1\n";
constexpr std::string_view kRemedy = "make one with: openssl rand -hex 32 >FILE";

Result<std::string> usual_key_file() {
  if (const auto state = environment_value("XDG_STATE_HOME"); state.starts_with('/'))
    return state + "/backstay/redact.key";
  if (const auto home = environment_value("HOME"); !home.empty())
    return home + "/.local/state/backstay/redact.key";
  return fail("nowhere to keep a key, since HOME is not set; give --redact-key FILE");
}

// Of several first runs at once, one key wins, and all of them read it.
Result<void> create_key(const std::string& path) {
  std::random_device random("/dev/urandom");
  std::string key;
  for (int i = 0; i < 8; ++i) key += fmt::format("{:08x}", random());
  auto file = DurableFile::create(path, Readers::kOwnerOnly);
  if (!file) return fail(file.error());
  if (auto written = file->write(key + '\n'); !written) return written;
  return file->commit_if_new();
}

Result<std::string> ready_usual_key_file() {
  auto path = usual_key_file();
  if (!path || path_exists(*path)) return path;
  const auto made = create_key(*path);
  if (!made) return fail("{}; give --redact-key FILE", made.error().message);
  return path;
}

}  // namespace

Result<KeyStore> KeyStore::open(const RedactSettings& settings) {
  for (const auto& name : settings.names) {
    if (!expand_host_list(name)) return fail("--redact-name: \"{}\" is not a name or a list of hosts", name);
  }
  const auto path = settings.key_file.empty() ? ready_usual_key_file() : settings.key_file;
  if (!path) return fail(path.error());
  const auto text = read_file(*path, kMaxKeyBytes);
  if (!text) return fail("{}; {}", text.error().message, kRemedy);
  if (trim(*text).size() < kLeastKeyBytes)
    return fail("{}: a key needs at least {} bytes; {}", *path, kLeastKeyBytes, kRemedy);
  return KeyStore({.key_file = *path, .names = settings.names}, std::string(trim(*text)));
}

std::unique_ptr<Redactor> KeyStore::make_redactor() const {
  auto redactor = std::make_unique<Redactor>(key_);
  for (const auto& name : settings_.names) redactor->learn({Mention::Kind::kHost, name});
  return redactor;
}

Result<void> KeyStore::save(const Originals& originals) const {
  if (originals.empty()) return {};
  std::string text(kHeading);
  for (const auto& [pseudonym, original] : originals) text += fmt::format("{}\t{}\n", pseudonym, original);
  const auto saved = write_durably(fmt::format("{}/{:016x}.tsv", originals_folder(), hash_text(text)), text,
                                   Readers::kOwnerOnly);
  if (!saved) return fail("{}; these pseudonyms cannot be mapped back", saved.error().message);
  return {};
}

Result<Originals> KeyStore::load() const {
  const auto files = list_files(originals_folder());
  if (!files) return fail("{}; nothing was redacted with this key here", files.error().message);
  Originals originals;
  for (const auto& path : files->paths) {
    if (!path.ends_with(".tsv")) continue;
    const auto text = read_file(path);
    if (!text) return fail(text.error());
    if (!text->starts_with(kHeading))
      return fail("{}: not a table of originals that this release reads", path);
    for (const auto line : split(*text, '\n')) {
      const auto cells = split(line, '\t');
      if (cells.size() == 2) originals.emplace(cells.front(), cells.back());
    }
  }
  return originals;
}

void KeyStore::leave_out_of(Inputs& inputs) const {
  Inputs secrets = find_inputs({originals_folder()}).value_or(Inputs());
  secrets.files.push_back({.path = settings_.key_file});
  leave_out(secrets, inputs);
}

}  // namespace backstay
