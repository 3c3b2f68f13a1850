#include <filesystem>

#include "os/process.h"
#include "support/logs.h"
#include "support/support.h"

namespace backstay {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// The real program, with a PATH and a Python environment that hold only what a test puts there.
class RunFront : public testing::Test {
 protected:
  void SetUp() override {
    const auto found =
        output_of({.arguments = {"python3", "-c", "import sys; print(sys.executable, end='')"}});
    ASSERT_TRUE(found) << found.error().message;
    python_ = *found;
  }

  void add_program(const std::string& name, const std::string& script) const {
    std::filesystem::permissions(scratch_.write(name, "#!/bin/sh\n" + script), std::filesystem::perms::all);
  }

  // -S hides what is installed on this machine.
  void add_python(const std::string& name = "bin/python") const {
    add_program(name, fmt::format("exec '{}' -S \"$@\"", python_));
  }

  void install(const std::string& main_body) const {
    scratch_.write("site/torch/__init__.py", "raise SystemExit('torch was imported')");
    scratch_.write("site/backstay/__init__.py", "");
    scratch_.write("site/backstay/_run/__init__.py", "");
    scratch_.write("site/backstay/_run/main.py",
                   "import os, signal, sys\ndef main(program, arguments):\n  " + main_body);
  }

  Finished start(const std::vector<std::string>& words) {
    Program program{.arguments = {"/bin/sh", "-c", R"(trap '' USR1; cd "$0"; exec "$@")", scratch_.path(),
                                  program_, "run"},
                    .environment = {{"PATH", scratch_.path("first") + ":" + scratch_.path("bin")},
                                    {"PYTHONPATH", scratch_.path("site")}},
                    .on_start = [this](int pid) { pid_ = pid; }};
    program.arguments.insert(program.arguments.end(), words.begin(), words.end());
    return run_program(program).value();
  }

  Scratch scratch_;
  std::string program_ = std::filesystem::canonical(own_programs_folder() + "/backstay").string();
  std::string python_;
  int pid_ = 0;
};

TEST_F(RunFront, IsListedInTheHelp) { EXPECT_THAT(backstay({"--help"}).out, HasSubstr("as torchrun does")); }

TEST_F(RunFront, HandsOverEveryWordAndTheExitStatus) {
  add_python();
  install("print(program, arguments); return 7");
  const Finished done = start({"--help", "", "--", "a b", "-c", "--version", "check"});
  EXPECT_EQ(done.output, program_ + " ['--help', '', '--', 'a b', '-c', '--version', 'check']\n");
  EXPECT_EQ(done.status, 7) << done.errors;
}

TEST_F(RunFront, KeepsItsProcessAndItsIgnoredSignals) {
  add_python();
  install("print(os.getpid(), signal.getsignal(signal.SIGUSR1) == signal.SIG_IGN)");
  const Finished done = start({});
  EXPECT_EQ(done.output, fmt::format("{} True\n", pid_)) << done.errors;
}

TEST_F(RunFront, ImportsNothingFromTheCurrentFolder) {
  add_python();
  install("print('installed')");
  scratch_.write("backstay.py", "print('current folder')");
  EXPECT_EQ(start({}).output, "installed\n");
}

TEST_F(RunFront, PrefersPythonAnywhereOnThePathToPython3) {
  add_program("first/python3", "echo python3");
  scratch_.write("first/python", "not executable");
  EXPECT_EQ(start({}).output, "python3\n");
  add_program("bin/python", "echo python");
  EXPECT_EQ(start({}).output, "python\n");
}

TEST_F(RunFront, NamesThePythonAndAllThatItLacks) {
  add_python();
  scratch_.write("site/torch/data.txt", "");
  scratch_.write("site/backstay/_run/main.py", "");
  const Finished done = start({"train.py", "--help"});
  EXPECT_EQ(done.status, 2);
  EXPECT_EQ(done.output, "");
  EXPECT_THAT(done.errors, AllOf(HasSubstr(python_), HasSubstr("pip install torch"),
                                 HasSubstr("pip install backstay-*.whl"), HasSubstr("pip install ./python"),
                                 Not(HasSubstr("3.9 or later"))));
}

TEST_F(RunFront, MissesTheLauncherInAnOlderPackage) {
  add_python();
  install("pass");
  std::filesystem::remove_all(scratch_.path("site/backstay/_run"));
  EXPECT_THAT(start({}).errors, AllOf(HasSubstr("with its launcher"), Not(HasSubstr("PyTorch"))));
}

TEST_F(RunFront, RefusesAnOldPython) {
  add_program("bin/python", fmt::format("code=$2; shift 2; exec '{}' -S -c \"import sys; sys.version_info = "
                                        "(3, 8, 0)\n$code\" \"$@\"",
                                        python_));
  install("pass");
  const Finished done = start({});
  EXPECT_EQ(done.status, 2);
  EXPECT_THAT(done.errors, HasSubstr("Python 3.9 or later"));
}

TEST_F(RunFront, SaysThatThereIsNoPython) {
  const Finished done = start({"train.py"});
  EXPECT_EQ(done.status, 2);
  EXPECT_THAT(done.errors, HasSubstr("neither python nor python3 is on PATH"));
}

TEST_F(RunFront, SaysThatPythonCannotBeRun) {
  std::filesystem::permissions(scratch_.write("bin/python", "#!/no/such/shell\n"),
                               std::filesystem::perms::all);
  EXPECT_THAT(start({}).errors, HasSubstr("cannot run " + scratch_.path("bin/python")));
}

TEST_F(RunFront, GivesAShortUsageAndTheReasonWithoutAUsablePython) {
  for (const char* reason : {"neither python nor python3", "pip install torch"}) {
    const Finished done = start({"--help"});
    EXPECT_EQ(done.status, 0);
    EXPECT_THAT(done.output, HasSubstr("Usage: backstay run"));
    EXPECT_THAT(done.errors, HasSubstr(reason));
    add_python();
  }
}

}  // namespace
}  // namespace backstay
