#include "model/remote/endpoint.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <semaphore>

#include "base/net/http_server.h"
#include "support/errors.h"
#include "support/eventually.h"

namespace paddock::worker {
namespace {

using namespace std::chrono_literals;

constexpr const char* kChatRoute = "/v1/chat/completions";

http::Reply hello() {
  return http::text_reply(R"({"choices": [{"text": "Hello"}]})", "application/json");
}

std::string ask_endpoint(remote::Endpoint& endpoint, protocol::ReplyRequest request = {}) {
  std::string text;
  endpoint.ask(std::move(request), false, {}, [&](const protocol::RemotePiece& piece) {
    text += piece.text;
    return true;
  });
  return text;
}

// A server that refuses the bodies which `refuses`, and keeps the last of the others.
struct StrictServer {
  explicit StrictServer(const std::function<bool(const Json&)>& refuses)
      : server([&] {
          http::Routes routes;
          routes.add("POST", kChatRoute, [this, refuses](http::Call& call) {
            const std::scoped_lock lock(mutex);
            ++calls;
            if (refuses(call.json())) fail(ErrorKind::Invalid, "refused: {}", call.body());
            taken = call.json();
            return hello();
          });
          return routes;
        }()) {}

  Json body_taken_for(const char* tenant, int top_k = 40) {
    ask_endpoint(endpoint, {.params = {.top_k = top_k},
                            .cache_prompt = false,
                            .tenant = protocol::tenant_named(tenant)});
    const std::scoped_lock lock(mutex);
    return taken;
  }

  std::mutex mutex;
  Json taken;
  std::atomic<int> calls = 0;
  http::Server server;
  remote::Endpoint endpoint{{.url = server.url()}};
};

TEST(Endpoint, EachTenantHasASaltWhichOutlivesOtherRefusedFields) {
  StrictServer strict([](const Json& body) { return body.value("top_k", 0) == 13; });
  EXPECT_FALSE(strict.body_taken_for("").contains("cache_salt"));
  EXPECT_EQ(strict.body_taken_for("a", 13)["cache_salt"], "a");
  EXPECT_EQ(strict.body_taken_for("b")["cache_salt"], "b");
}

TEST(Endpoint, AServerThatRefusesTheSaltLosesNoOtherFieldAndIsNotSentItAgain) {
  StrictServer strict([](const Json& body) { return body.contains("cache_salt"); });
  EXPECT_EQ(strict.body_taken_for("a")["top_k"], 40);
  EXPECT_EQ(strict.body_taken_for("b")["top_k"], 40);
  EXPECT_EQ(strict.calls, 6);  // it was first tried without the other optional fields
}

TEST(Endpoint, ARefusedValueCostsNoOtherOwnerAFieldAndNobodyTheCacheSwitch) {
  StrictServer strict([](const Json& body) { return body.value("top_k", 0) == 13; });
  const Json plainer = strict.body_taken_for("dev", 13);
  EXPECT_FALSE(plainer.contains("top_k"));
  EXPECT_EQ(plainer.at("cache_prompt"), false);
  const Json whole = strict.body_taken_for("app");
  EXPECT_EQ(whole.at("top_k"), 40);
  EXPECT_EQ(whole.at("cache_prompt"), false);
}

TEST(Endpoint, AServerThatRefusesTheCacheSwitchLosesNoOtherField) {
  StrictServer strict([](const Json& body) { return body.contains("cache_prompt"); });
  EXPECT_EQ(strict.body_taken_for("a")["top_k"], 40);
  EXPECT_EQ(strict.body_taken_for("b")["cache_salt"], "b");
  EXPECT_EQ(strict.calls, 4);
}

TEST(Endpoint, AServerThatAnsweredProbesBesideACallIsGivenUpOnceItStops) {
  std::counting_semaphore<> thawed(0);
  std::atomic<int> probes = 0;
  http::Routes routes;
  routes.add("GET", kChatRoute, [&](http::Call&) {
    if (++probes > 2) thawed.acquire();
    return hello();
  });
  routes.add("POST", kChatRoute, [&](http::Call&) {
    thawed.acquire();
    return hello();
  });
  const http::Server server(std::move(routes));
  remote::Endpoint endpoint({.url = server.url(), .stall_timeout = 3s});
  EXPECT_THAT([&] { ask_endpoint(endpoint); },
              fails_with(ErrorKind::Unavailable, "not even a probe"));
  thawed.release(1000);
}

TEST(Endpoint, AServerThatTakesOneRequestAtATimeMayTakeLongerThanTheTimeout) {
  std::counting_semaphore<> done(0);
  std::atomic<int> probes = 0;
  http::Routes routes;
  routes.add("GET", kChatRoute, [&](http::Call&) {
    ++probes;
    done.acquire();
    return hello();
  });
  routes.add("POST", kChatRoute, [&](http::Call&) {
    EXPECT_TRUE(eventually([&] { return probes >= 3; }));  // so two have timed out
    done.release(1000);
    return hello();
  });
  const http::Server server(std::move(routes));
  remote::Endpoint endpoint({.url = server.url(), .stall_timeout = 300ms});
  EXPECT_EQ(ask_endpoint(endpoint), "Hello");
}

TEST(Endpoint, AServerThatAnswersProbesMayTakeLongerThanTheTimeout) {
  std::atomic<int> probes = 0;
  http::Routes routes;
  routes.add("GET", kChatRoute, [&](http::Call&) -> http::Reply {
    ++probes;
    fail(ErrorKind::NotFound, "no such route");
  });
  routes.add("POST", kChatRoute, [&](http::Call&) {
    EXPECT_TRUE(eventually([&] { return probes >= 6; }));
    return hello();
  });
  const http::Server server(std::move(routes));
  remote::Endpoint endpoint({.url = server.url(), .stall_timeout = 3s});
  EXPECT_EQ(ask_endpoint(endpoint), "Hello");
}

}  // namespace
}  // namespace paddock::worker
