#include "chaos/shared_users.h"

#include <filesystem>

#include "chaos/traffic_users.h"
#include "support/support.h"

namespace backstay::chaos {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

class SharedUsers : public testing::Test {
 protected:
  void start(int pid, std::string_view name, int parent = 1, std::string_view command = "",
             std::string_view environment = "") {
    write(pid, "comm", fmt::format("{}\n", name));
    write(pid, "status", fmt::format("Pid:\t{}\nPPid:\t{}\n", pid, parent));
    write(pid, "cmdline", command);
    write(pid, "environ", environment);
  }
  void hold(int pid, const std::string& path, std::string_view flags = "0100000", int mount = 21) {
    write(pid, "fdinfo/3", fmt::format("pos:\t0\nflags:\t{}\nmnt_id:\t{}\n", flags, mount));
    std::filesystem::create_directories(scratch.path(fmt::format("proc/{}/fd", pid)));
    std::filesystem::create_symlink(path, scratch.path(fmt::format("proc/{}/fd/3", pid)));
  }
  void write(int pid, std::string_view name, std::string_view text) const {
    scratch.write(fmt::format("proc/{}/{}", pid, name), text);
  }
  SystemFiles files() const { return SystemFiles::under(scratch.path()).value(); }
  Survey survey_of(const Users& users) const {
    Survey survey;
    count_users(files(), users, "ib0", survey);
    return survey;
  }

  Scratch scratch;
};

TEST_F(SharedUsers, OfAFolderAreNotThoseOfItsNamesake) {
  hold(10, "/data/saves/step-1/rank-0");
  hold(11, "/data/saves-old/rank-0");
  hold(12, "/data/saves");
  EXPECT_THAT(users_of_folder(files(), "/data/saves"), ElementsAre(10, 12));
}

TEST_F(SharedUsers, OfAnRdmaDeviceAreFoundByItsVerbsFile) {
  scratch.write("sys/class/infiniband_verbs/uverbs1/ibdev", "mlx5_0\n");
  scratch.write("sys/class/infiniband_verbs/uverbs10/ibdev", "mlx5_1\n");
  hold(10, "/dev/infiniband/uverbs10");
  hold(11, "/dev/infiniband/uverbs1");
  EXPECT_THAT(users_of_rdma_device(files(), "mlx5_0"), ElementsAre(11));
}

TEST_F(SharedUsers, OfAVolumeAreItsWritersByAnyMount) {
  hold(10, "/data/log", "0102001", 25);
  hold(11, "/data/input", "0100000", 25);
  hold(12, "/data/other/log", "0100002", 26);
  hold(13, "/in-a-container/log", "0100002", 90);
  write(13, "mountinfo", "90 80 0:52 /pods/a /in-a-container rw - nfs4 n1:/data rw\n");
  EXPECT_THAT(writers_to_volume_of(files(), "/data/saves").error().message, HasSubstr("mountinfo"));
  scratch.write("proc/self/mountinfo",
                "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n25 21 0:52 / /data rw - nfs4 n1:/data rw\n"
                "26 25 0:53 / /data/other rw - tmpfs none rw\n");
  EXPECT_THAT(writers_to_volume_of(files(), "/data/saves").value(), ElementsAre(10, 13));
}

TEST_F(SharedUsers, LeaveOutOurOwnButNotTheJobThatWeStarted) {
  start(10, "backstay", 1, "/usr/bin/backstay\0chaos\0run\0"sv);
  start(11, "cat", 10);
  start(12, "python", 10, "", "A=1\0BACKSTAY_CHAOS=x\0"sv);
  start(13, "loader", 12);
  start(14, "backstay", 1, "backstay\0agent\0"sv);
  start(15, "loader", 1, "/x/backstay-loader\0--library-path\0/x\0/x/backstay\0chaos\0hold\0"sv);
  const Survey survey = survey_of({10, 11, 12, 13, 14, 15});
  EXPECT_EQ(survey.processes, 3);
  EXPECT_EQ(survey.notes.at(0), "3 processes use ib0: 13 (loader), 14 (backstay), 12 (python).");
}

TEST_F(SharedUsers, AreAllCountedAndAFewNamed) {
  start(10, "sleep");
  const Survey many = survey_of({10, 11, 12, 13, 14, 15, 16});
  EXPECT_EQ(many.processes, 7);
  EXPECT_THAT(many.notes.at(0), testing::EndsWith(", and 2 more."));
  EXPECT_EQ(survey_of({}).processes, 1);
}

TEST_F(SharedUsers, OfAnInterfaceHaveSocketsThatTheFaultSelects) {
  using traffic::Connection;
  scratch.write("proc/net/tcp",
                "0: 010200C0:0016 020200C0:C350 01 0:0 0:0 0 0 0 71 1\n"
                "1: 010200C0:0016 020200C0:C351 01 0:0 0:0 0 0 0 72 1\n"
                "2: 010200C0:C000 020200C0:2382 01 0:0 0:0 0 0 0 73 1\n"
                "3: 010200C0:C001 030200C0:0050 01 0:0 0:0 0 0 0 74 1\n");
  scratch.write("proc/net/udp",
                "0: 010200C0:C000 020200C0:2382 01 0:0 0:0 0 0 0 75 1\n"
                "1: 00000000:0035 00000000:0000 07 0:0 0:0 0 0 0 76 1\n");
  const auto selected = [&](const std::vector<std::string>& arguments) {
    return traffic::selected_sockets(files(), traffic::selection_in(arguments));
  };
  EXPECT_THAT(selected({"ib0", "192.0.2.2", "22,192.0.2.2,50000 9090,, ,,9090"}),
              ElementsAre(Field(&Connection::inode, 72), Field(&Connection::inode, 75)));
  EXPECT_EQ(selected({"ib0", "192.0.2.1", ""}).size(), 0);
  EXPECT_EQ(selected({"lo", "192.0.2.1", ""}).size(), 5);
}

}  // namespace
}  // namespace backstay::chaos
