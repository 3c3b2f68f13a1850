#include "cli/run.h"

#include "base/unicode.h"
#include "os/exec.h"

namespace backstay {
namespace {

constexpr std::string_view kLauncherUsage =
    "Usage: backstay run [OPTIONS] SCRIPT [ARGUMENTS...]\n\n"
    "Starts a PyTorch job as torchrun does, with torchrun's options, and keeps it training.\n"
    "It runs in the first python on PATH, which lists the options once it has PyTorch and backstay.\n";

// Its arguments are the text to print if help is asked for and cannot be had, this program, and the user's
// words. It must parse in any Python, back to 2.6. The current folder leaves sys.path before anything is
// imported, since a file there could take a module's place. A mere folder is found too, but has no origin.
constexpr std::string_view kLauncherBootstrap = R"(import sys
if sys.path[:1] == ['']: del sys.path[0]
def has(name):
    try:
        if sys.version_info < (3, 4): return __import__('pkgutil').find_loader(name)
        return __import__('importlib.util').util.find_spec(name).origin not in (None, 'namespace')
    except Exception: return False
usage, program = sys.argv[1:3]
del sys.argv[:2]
python, lacks = sys.executable, []
if sys.version_info < (3, 9): lacks.append('Python 3.9 or later: activate an environment that has it')
if not has('torch'): lacks.append('PyTorch: python -m pip install torch')
if not (has('backstay') and has('backstay._run.main')):
    lacks.append('the backstay package, with its launcher: python -m pip install backstay-*.whl, the wheel of this release;'
                 '\n    or python -m pip install ./python, in a clone of backstay')
if lacks:
    sys.stdout.write(usage)
    sys.stdout.flush()
    sys.stderr.write('backstay: run uses the first Python on PATH, %s (%s), which lacks:\n  %s\n'
                     % (python, sys.version.split()[0], '\n  '.join(lacks)))
    sys.exit(0 if usage else 2)
try: from backstay._run.main import main
except ImportError:
    sys.stderr.write('backstay: run cannot use the PyTorch of %s: %s\n' % (python, sys.exc_info()[1]))
    sys.exit(2)
sys.exit(main(program, sys.argv[1:])))";

// Returns only if it could not.
Error become_launcher(const std::vector<std::string>& words, std::string_view usage) {
  auto python = find_on_path("python");
  if (!python) python = find_on_path("python3");
  if (!python) {
    return Error{
        "run needs Python, and neither python nor python3 is on PATH; activate the environment that has "
        "PyTorch and the backstay package"};
  }
  const auto program = own_path();
  if (!program) return program.error();
  std::vector<std::string> arguments{*python, "-c", std::string(kLauncherBootstrap), std::string(usage),
                                     *program};
  arguments.insert(arguments.end(), words.begin(), words.end());
  return become_program(std::move(arguments));
}

Result<int> launch(const std::vector<std::string>& words, const Console& console) {
  // Further on, these words may be the script's.
  const bool wants_help = !words.empty() && (words.front() == "--help" || words.front() == "-h");
  const Error error = become_launcher(words, wants_help ? kLauncherUsage : "");
  if (!wants_help) return fail(error);
  console.out(kLauncherUsage);
  console.err(fmt::format("backstay: {}\n", printable(error.message)));
  return 0;
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Start a PyTorch job as torchrun does, and keep it training",
          .examples = "  backstay run --nproc-per-node 8 --max-restarts 3 train.py",
          .run_unparsed = launch};
}

}  // namespace backstay
