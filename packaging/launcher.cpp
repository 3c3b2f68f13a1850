// Stands in a bundle as bin/backstay and as each libexec/backstay/NAME, and becomes the program of that name
// in lib/backstay/programs. Where the host's glibc is older than the bundle's, it goes through the bundle's
// loader. It sets no variable, so the programs that backstay starts see the environment that the user gave.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace {

#ifdef __aarch64__
constexpr const char* kHostLoader = "/lib/ld-linux-aarch64.so.1";
#else
constexpr const char* kHostLoader = "/lib64/ld-linux-x86-64.so.2";
#endif

// Since glibc 2.33 the loader holds the text of its --version. Reading it is quicker than running it.
bool host_glibc_will_do() {
  static std::array<char, 1 << 20> bytes;
  const int file = open(kHostLoader, O_RDONLY | O_CLOEXEC);
  const auto size = read(file, bytes.data(), bytes.size() - 1);
  if (size <= 0) return false;
  constexpr std::string_view kBefore = " release version 2.";
  const auto at = std::string_view(bytes.data(), size).find(kBefore);
  return at != std::string_view::npos &&
         std::strtol(&bytes[at + kBefore.size()], nullptr, 10) >= __GLIBC_MINOR__;
}

// The loader's option takes the place of LD_LIBRARY_PATH. With $ORIGIN, our own folder's name may hold a
// colon.
std::string library_path() {
  std::string folders = "$ORIGIN/../glibc";
  const char* users = std::getenv("LD_LIBRARY_PATH");
  if (users != nullptr && *users != '\0') folders += std::string(":") + users;
  // Debian's loader learns of Red Hat's folder only from the cache.
  if (access("/etc/ld.so.cache", R_OK) != 0) folders += ":/usr/lib64";
  return folders;
}

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

std::vector<std::string> command_for(const std::string& self) {
  const std::string name = self.substr(self.rfind('/') + 1);
  const std::string above = parent_of(parent_of(self));
  const std::string own = (name == "backstay" ? above : parent_of(above)) + "/lib/backstay";
  const std::string program = own + "/programs/" + name;
  if (host_glibc_will_do()) return {program};
  return {own + "/glibc/backstay-loader", "--library-path", library_path(), program};
}

int cannot(const std::string& what, const char* remedy) {
  std::fprintf(stderr, "backstay: cannot %s: %s; %s\n", what.c_str(), std::strerror(errno), remedy);
  return 2;
}

}  // namespace

int main(int count, char** given) {
  std::array<char, PATH_MAX> self{};
  if (readlink("/proc/self/exe", self.data(), self.size() - 1) < 0)
    return cannot("read /proc/self/exe", "mount /proc");
  std::vector<std::string> command = command_for(self.data());
  std::vector<char*> words;
  words.reserve(command.size() + count + 1);
  for (std::string& word : command) words.push_back(word.data());
  for (int i = 1; i < count; ++i) words.push_back(given[i]);
  words.push_back(nullptr);
  execv(words.front(), words.data());
  return cannot("run " + command.front(), "keep the unpacked folder whole, and link to its bin/backstay");
}
