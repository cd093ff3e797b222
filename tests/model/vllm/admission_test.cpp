#include "model/vllm/admission.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>

#include "support/threads.h"

namespace paddock::vllm {
namespace {

using protocol::tenant_named;
using Tickets = std::vector<std::unique_ptr<Admission::Ticket>>;

Tickets flood(Admission& admission, std::string_view tenant, int calls, int sequences = 8) {
  Tickets tickets;
  for (int i = 0; i < calls; ++i) {
    tickets.push_back(admission.enter(tenant_named(tenant), sequences));
  }
  return tickets;
}

ptrdiff_t admitted(const Tickets& tickets) {
  return std::ranges::count_if(tickets,
                               [](auto& ticket) { return ticket && ticket->is_admitted(); });
}

TEST(Admission, ATenantAloneHasEverythingInOrderOfArrival) {
  Admission admission(32);
  Tickets tickets = flood(admission, "owner:a", 6);
  EXPECT_EQ(admitted(tickets), 4);
  tickets[1].reset();
  EXPECT_TRUE(tickets[4]->is_admitted());
  EXPECT_FALSE(tickets[5]->is_admitted());
  EXPECT_LT(tickets[3]->priority(), tickets[4]->priority());
}

TEST(Admission, AnotherOwnerGetsItsShareAtOnceAndGoesAheadOfAFloodInVllm) {
  Admission admission(32);
  Tickets first = flood(admission, "owner:a", 20);
  const Tickets second = flood(admission, "owner:b", 20);
  EXPECT_EQ(admitted(second), 2);
  EXPECT_LT(second[0]->priority(), first[1]->priority());

  // The flood gets no more in until it is down to its own share.
  first[0].reset();
  first[1].reset();
  EXPECT_EQ(admitted(first), 2);
  first[2].reset();
  EXPECT_EQ(admitted(first), 2);
  EXPECT_EQ(admitted(second), 2);
}

TEST(Admission, VotersShareOnePartAndTakeTurnsInIt) {
  Admission admission(32);
  Tickets first = flood(admission, "voter:1", 20);
  const Tickets second = flood(admission, "voter:2", 1);
  EXPECT_EQ(admitted(second), 0);
  first[0].reset();
  EXPECT_EQ(admitted(second), 1);
}

TEST(Admission, ACallWiderThanTheEngineRunsAlone) {
  Admission admission(12);
  Tickets tickets = flood(admission, "owner:a", 2, 64);
  EXPECT_EQ(admitted(tickets), 1);
  tickets[0].reset();
  EXPECT_EQ(admitted(tickets), 1);
}

TEST(Admission, ACallThatStopsWaitingLeavesNoTrace) {
  Admission admission(8);
  Admission::Load load;
  admission.watch([&](Admission::Load now) { load = now; });
  Tickets tickets = flood(admission, "owner:a", 2);
  EXPECT_EQ(std::pair(load.running, load.waiting), std::pair(1, 1));
  std::stop_source stop;
  stop.request_stop();
  EXPECT_FALSE(tickets[1]->wait(stop.get_token()));
  tickets[1].reset();
  EXPECT_EQ(std::pair(load.running, load.waiting), std::pair(1, 0));
}

TEST(Admission, ThreadsOfOneTenantNeverPassTheCapacity) {
  Admission admission(16);
  std::atomic<int> held = 0;
  on_threads(8, [&](int) {
    for (int i = 0; i < 100; ++i) {
      const auto ticket = admission.enter(tenant_named("owner:a"), 8);
      ASSERT_TRUE(ticket->wait({}));
      EXPECT_LE(held += 8, 16);
      held -= 8;
    }
  });
}

}  // namespace
}  // namespace paddock::vllm
