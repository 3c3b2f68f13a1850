#include "collect/stand_ins.h"
#include "os/file_status.h"

namespace backstay {
namespace {

using testing::HasSubstr;
using testing::Not;

// An operator collects the job of another user, which names a file of the operator's as its output.
class JobOwner : public CollectTest {
 protected:
  void sacct_shows(const std::string& owner, const std::string& rows) const {
    stand_in("sacct", fmt::format("case \"$*\" in *=UID) echo {}; exit ;; esac\n"
                                  "echo 'JobID|UID|State|Start|End|NodeList|StdOut|SubmitLine\n{}'",
                                  owner, rows));
  }

  std::string row(const std::string& user, const std::string& node) const {
    return fmt::format("77|{}|RUNNING|2020-03-03T09:00:00Z|Unknown|{}|{}|sbatch", user, node, private_);
  }

  std::string private_ = scratch_.write("private.txt", "not for the job's owner\n");
  std::string us_ = std::to_string(own_user_id());
  std::string other_ = std::to_string(own_user_id() + 1);
};

TEST_F(JobOwner, OurOwnJobMayNameOurFile) {
  sacct_shows(us_, row(us_, "n1"));
  collect({"--job", "77", "--no-ssh"});
  EXPECT_EQ(saved("job-77/private.txt"), "not for the job's owner\n");
}

TEST_F(JobOwner, AJobsNameCannotPoseAsItsOwner) {
  sacct_shows(other_, row(other_, "n1"));
  stand_in("scontrol", fmt::format("echo 'JobId=77 JobName=x UserId=us({}) StdOut={}\n   UserId=ann({})\n"
                                   "   JobState=RUNNING StartTime=2020-03-03T09:00:00Z NodeList=n1'",
                                   us_, private_, other_));
  EXPECT_THAT(collect({"--job", "77", "--no-ssh"}).err, HasSubstr("it belongs to another user"));
  EXPECT_EQ(saved("job-77/private.txt"), "(absent)");
}

TEST_F(JobOwner, RowsOfAnotherUserAreNotThisJobs) {
  sacct_shows(other_, row(other_, "n1") + "\n" + row(us_, "n2"));
  collect({"--job", "77", "--no-ssh"});
  EXPECT_EQ(saved("job-77/private.txt"), "(absent)");
  EXPECT_TRUE(path_exists(bundle() + "/n1"));
  EXPECT_FALSE(path_exists(bundle() + "/n2"));
}

TEST_F(JobOwner, WithNoKnownOwnerNoFileIsRead) {
  sacct_shows("", row("", "n1"));
  EXPECT_THAT(collect({"--job", "77", "--no-ssh"}).err, HasSubstr("does not say whose it is"));
  EXPECT_EQ(saved("job-77/private.txt"), "(absent)");
}

TEST_F(JobOwner, DiagnoseHandsNoPasswordToItsChildren) {
  stand_in("sacct", fmt::format("env >'{}'", scratch_.path("env")));
  setenv("BACKSTAY_BMC_PASSWORD", "s3cr3t-word", 1);
  backstay({"diagnose", "--job", "77"});
  EXPECT_THAT(read_file(scratch_.path("env")).value(), Not(HasSubstr("s3cr3t")));
}

}  // namespace
}  // namespace backstay
