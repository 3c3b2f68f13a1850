#if __has_include(<infiniband/verbs.h>)

#include "shim/hooks.h"

#include <dlfcn.h>
#include <unistd.h>

#include "chaos/rdma_entry_points.h"
#include "support/support.h"

namespace backstay::shim {
namespace {

// A provider that counts what reaches it, and always has one completion.
class FakeProvider : public testing::Test {
 protected:
  FakeProvider() {
    posted = aborted = 0;
    context_.abi_compat = __VERBS_ABI_IS_EXTENDED;  // NOLINT(performance-no-int-to-ptr)
    context_.ops.post_send = [](ibv_qp*, ibv_send_wr*, ibv_send_wr**) { return ++posted, 0; };
    context_.ops.poll_cq = [](ibv_cq*, int, ibv_wc* first) { return *first = {}, 1; };
    extended_->sz = sizeof(verbs_context);
    extended_->create_cq_ex = [](ibv_context*, ibv_cq_init_attr_ex*) {
      static ibv_cq_ex queue;
      queue.start_poll = [](ibv_cq_ex* own, ibv_poll_cq_attr*) { return own->status = IBV_WC_SUCCESS, 0; };
      queue.next_poll = [](ibv_cq_ex*) { return ENOENT; };
      return &queue;
    };
    pair_->qp_base.context = queue_.context = &context_;
    pair_->wr_start = [](ibv_qp_ex*) {};
    pair_->wr_complete = [](ibv_qp_ex*) { return ++posted, 0; };
    pair_->wr_abort = [](ibv_qp_ex*) { ++aborted; };
    hook_context(context_);
    hook_pair(*pair_);
    own_control = &control_;
  }
  ~FakeProvider() override { own_control = nullptr; }

  void switch_on(Path path, Harm harm, std::uint64_t share = kWholeShare) {
    control_.path = path;
    control_.harm = harm;
    control_.share = share;
    control_.until_us = microseconds_since_boot() + 600'000'000;
  }
  int send() { return ibv_post_send(&pair_->qp_base, &request_, &refused_); }
  ibv_wc_status poll() {
    ibv_wc completion{};
    EXPECT_EQ(ibv_poll_cq(&queue_, 1, &completion), 1);
    return completion.status;
  }

  // NOLINTBEGIN(readability-identifier-naming)
  static inline int posted = 0;
  static inline int aborted = 0;
  // NOLINTEND(readability-identifier-naming)
  Control control_;
  std::unique_ptr<verbs_context> extended_ = std::make_unique<verbs_context>();
  ibv_context& context_ = extended_->context;
  std::unique_ptr<ibv_qp_ex> pair_ = std::make_unique<ibv_qp_ex>();
  ibv_cq queue_{};
  ibv_send_wr request_{};
  ibv_send_wr* refused_ = nullptr;
};

TEST_F(FakeProvider, IsUntouchedBeforeTheFaultAndAfterItsExpiry) {
  EXPECT_EQ(send(), 0);
  switch_on(Path::kSend, Harm::kFail);
  EXPECT_EQ(send(), EIO);
  EXPECT_EQ(refused_, &request_);
  control_.until_us = microseconds_since_boot();
  EXPECT_EQ(send(), 0);
  EXPECT_EQ(posted, 2);
  EXPECT_EQ(control_.struck, 1);
}

TEST_F(FakeProvider, LosesExactlyTheShareThoughHookedTwice) {
  hook_context(context_);
  switch_on(Path::kSend, Harm::kFail, kWholeShare * 3 / 10);
  for (int count = 0; count < 100; ++count) send();
  EXPECT_EQ(posted, 70);
  EXPECT_EQ(control_.seen, 100);
  EXPECT_EQ(control_.struck, 30);
  EXPECT_EQ(poll(), IBV_WC_SUCCESS);
}

TEST_F(FakeProvider, HasAFailedBatchAborted) {
  switch_on(Path::kSend, Harm::kFail);
  EXPECT_EQ(ibv_wr_complete(pair_.get()), EIO);
  EXPECT_EQ(posted, 0);
  EXPECT_EQ(aborted, 1);
}

TEST_F(FakeProvider, HasCompletionsFailedOnBothKindsOfQueue) {
  ibv_cq_ex* queue = ibv_create_cq_ex(&context_, nullptr);
  switch_on(Path::kCompletion, Harm::kFail);
  EXPECT_EQ(poll(), IBV_WC_RETRY_EXC_ERR);
  EXPECT_EQ(ibv_start_poll(queue, nullptr), 0);
  EXPECT_EQ(queue->status, IBV_WC_RETRY_EXC_ERR);
  EXPECT_EQ(ibv_next_poll(queue), ENOENT);
  EXPECT_EQ(control_.struck, 2);
}

TEST_F(FakeProvider, GetsADelayedSendOnceTheFaultExpires) {
  switch_on(Path::kSend, Harm::kDelay);
  control_.delay_us = 3'600'000'000;
  control_.until_us = microseconds_since_boot() + 30'000;
  EXPECT_EQ(send(), 0);
  EXPECT_GE(microseconds_since_boot(), control_.until_us);
  EXPECT_EQ(posted, 1);
}

// A sanitizer's shadow memory would use up the search's time.
TEST_F(FakeProvider, HasItsEntryPointsFoundInMemory) {
  if (dlsym(RTLD_DEFAULT, "__asan_init") != nullptr) GTEST_SKIP();
  const auto paths_found = [](int descriptor) {
    std::vector<Path> paths;
    const auto points =
        chaos::rdma::find_entry_points(getpid(), {descriptor}, std::chrono::minutes(1)).value();
    paths.reserve(points.size());
    for (const auto& point : points) paths.push_back(point.path);
    return paths;
  };
  context_.cmd_fd = 4242;
  pair_->qp_base.state = IBV_QPS_RTS;
  EXPECT_THAT(paths_found(4242), testing::ElementsAre(Path::kSend, Path::kSend, Path::kCompletion));
  EXPECT_THAT(paths_found(4243), testing::IsEmpty());
}

TEST(VerbsShim, GivesNcclItsOwnOpenAndTheRestOfLibibverbs) {
  void* shim = dlopen((own_programs_folder() + "/libbackstay-verbs.so").c_str(), RTLD_NOW);
  ASSERT_NE(shim, nullptr) << dlerror();
  const auto home_of_symbol = [&](const char* name) {
    Dl_info found{};
    return dladdr(dlvsym(shim, name, "IBVERBS_1.1"), &found) == 0 ? "" : std::string(found.dli_fname);
  };
  EXPECT_THAT(home_of_symbol("ibv_open_device"), testing::EndsWith("libbackstay-verbs.so"));
  EXPECT_THAT(home_of_symbol("ibv_create_qp"), testing::HasSubstr("libibverbs.so"));
}

}  // namespace
}  // namespace backstay::shim

#endif
