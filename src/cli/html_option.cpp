#include "cli/html_option.h"

#include "base/text.h"
#include "base/unicode.h"
#include "diagnose/html_report.h"
#include "os/durable_file.h"
#include "os/file_identity.h"
#include "os/files.h"
#include "view/html_page.h"

namespace backstay {
namespace {

bool is_earlier_report(const std::string& path) {
  auto file = InputFile::open(path);
  std::string start(kHtmlPageStart.size(), '\0');
  return file && file->read(start) && start == kHtmlPageStart;
}

bool is_input(const FileIdentity& file, const Arguments& arguments) {
  for (const auto* option : {"PATH", "--inventory", "--catalog", "--history"}) {
    for (const std::string& root : arguments.all(option)) {
      const auto list = list_files(root);
      if (list &&
          std::ranges::any_of(list->paths, [&](const auto& path) { return identity_of(path) == file; }))
        return true;
    }
  }
  return false;
}

}  // namespace

Result<void> check_html_file(const Arguments& arguments) {
  if (!arguments.has("--html")) return {};
  const std::string path = arguments.one("--html");
  if (path.empty() || path.starts_with('-'))
    return fail("--html needs the name of a file, such as report.html, not \"{}\"", path);
  if (path.ends_with('/') || is_folder(path))
    return fail("{}: is a folder; give --html the name of a file, such as report.html", path);
  const auto file = identity_of(path);
  if (!file || is_earlier_report(path)) return {};
  if (is_input(*file, arguments))
    return fail("{}: is one of the inputs, and is left as it is; give --html another file", path);
  // In "--html logs/*.log" the first log is no input, but is just as precious.
  if (file->size_bytes > 0 && !lower(path).ends_with(".html") && !lower(path).ends_with(".htm"))
    return fail("{}: exists and is not a report, so it is left as it is; give --html another file", path);
  return {};
}

Result<void> write_html_if_asked(const Diagnosis& diagnosis, const Arguments& arguments,
                                 const Console& console) {
  if (!arguments.has("--html")) return {};
  if (auto usable = check_html_file(arguments); !usable) return usable;
  const std::string path = arguments.one("--html");
  if (auto written = write_durably(path, to_html(diagnosis)); !written) return written;
  console.err(fmt::format("Wrote {}\n", printable(path)));
  return {};
}

}  // namespace backstay
