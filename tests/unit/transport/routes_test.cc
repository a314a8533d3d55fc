#include "host/transport/rdma/routes.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

namespace stampede::rdma {
namespace {

// A handle holds the MAC address that it was made with. Even IP addresses are absent, and so is
// a MAC address of 0.
class RoutesTest : public testing::Test {
 protected:
  using Handle = std::unique_ptr<int, void (*)(const int*)>;
  using Table = Routes<Handle>;

  RoutesTest() { destroyed = 0; }
  ~RoutesTest() override { give_up_.set_value(); }

  Handle resolve(uint32_t ip) {
    const int found = ip % 2 == 0 ? 0 : mac.load();
    ++asked;
    if (ip % 2 == 0) given_up_.wait();
    return {found == 0 ? nullptr : new int(found), [](const int* handle) {
              ++destroyed;
              delete handle;
            }};
  }

  void await_mac(uint32_t ip, Table::Sends sends, Micros now) {
    for (const int* found = nullptr; found == nullptr || *found != mac; std::this_thread::yield()) {
      found = routes.find(ip, sends, now);
    }
  }

  static inline std::atomic<int> destroyed;
  std::atomic<int> mac = 1;
  std::atomic<size_t> asked = 0;

 private:
  std::promise<void> give_up_;
  std::shared_future<void> given_up_ = give_up_.get_future();

 protected:
  Table routes{[this](uint32_t ip) { return resolve(ip); }};
};

TEST_F(RoutesTest, AbsentAddressesHoldUpNeitherTheCallerNorAKnownRoute) {
  await_mac(1, {1, 0}, 1);
  Micros now = 1;
  for (uint32_t ip = 2; ip < 4 * Table::kMaxRoutes; ip += 2) {
    EXPECT_EQ(routes.find(ip, {2, 1}, now += Table::kNewCostUs), nullptr);
  }
  EXPECT_NE(routes.find(1, {2, 1}, now), nullptr);
  EXPECT_LE(asked, 1 + Table::kMaxResolving);
}

TEST_F(RoutesTest, NewAddressesAreTakenUpAtABoundedPace) {
  constexpr Micros kSecond = 1'000'000;
  for (uint32_t ip = 1; ip < kSecond; ip += 20) routes.find(ip, {1, 0}, ip);
  EXPECT_LE(asked, (kSecond + Table::kAllowanceUs) / Table::kNewCostUs + 1);
}

TEST_F(RoutesTest, AFullTableGivesUpOnlyTheRouteThatHasLongBeenUnused) {
  Micros now = 1;
  uint32_t ip = 1;
  for (; ip < 2 * Table::kMaxRoutes; ip += 2) await_mac(ip, {1, 1}, now += Table::kNewCostUs);
  EXPECT_EQ(routes.find(ip, {2, 1}, Table::kKeepUs), nullptr);
  now += 2 * Table::kKeepUs;
  EXPECT_EQ(routes.find(ip, {2, 0}, now), nullptr);  // A send through each is still in flight.
  EXPECT_EQ(destroyed, 0);

  mac = 2;
  await_mac(ip, {2, 1}, now);
  EXPECT_EQ(destroyed, 1);
  const int* oldest = routes.find(1, {2, 1}, now);
  EXPECT_TRUE(oldest == nullptr || *oldest == 2);
  EXPECT_EQ(destroyed, 2);  // It had to push out another.
}

TEST_F(RoutesTest, AnAddressThatDidNotResolveIsSoonTriedAgain) {
  mac = 0;
  EXPECT_EQ(routes.find(1, {1, 0}, 1), nullptr);
  while (asked == 0) std::this_thread::yield();
  mac = 1;
  await_mac(1, {1, 0}, 1 + Table::kRetryUs);
  EXPECT_EQ(asked, 2U);
}

TEST_F(RoutesTest, AnAddressThatKeepsFailingIsTriedEverLessOften) {
  mac = 0;
  for (Micros now = 1; now < Table::kRenewUs; now += Table::kRetryUs) routes.find(1, {1, 0}, now);
  EXPECT_LE(asked, 7U);
}

TEST_F(RoutesTest, AHandleIsRenewedAndOutlivesItsSends) {
  await_mac(1, {7, 0}, 1);
  mac = 2;
  EXPECT_EQ(*routes.find(1, {8, 0}, Table::kRenewUs), 1);
  await_mac(1, {9, 7}, Table::kRenewUs + 1);
  EXPECT_EQ(destroyed, 0);
  await_mac(3, {10, 9}, Table::kRenewUs + 1);
  EXPECT_EQ(destroyed, 1);
}

}  // namespace
}  // namespace stampede::rdma
