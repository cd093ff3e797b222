#include "base/net/http_client.h"

#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "base/net/http_server.h"
#include "base/net/url.h"
#include "support/errors.h"
#include "support/threads.h"

namespace paddock::http {
namespace {

using namespace std::chrono_literals;

class HttpClient : public testing::Test {
 protected:
  Routes routes() {
    Routes routes;
    routes.add("PUT", "/echo", [](Call& call) {
      Reply reply = text_reply(call.body());
      reply.headers.emplace_back("X-Seen", call.header("X-Sent").value_or(""));
      return reply;
    });
    routes.add("GET", "/moved", [](Call&) {
      return Reply{.status = 302, .body = "elsewhere", .headers = {{"Location", "/echo"}}};
    });
    routes.add("GET", "/stall", [this](Call& call) {
      return event_stream_reply([this, &call](const Send& send) {
        send("first");
        while (!call.client_gone()) std::this_thread::sleep_for(1ms);
        hung_up = true;
        hung_up.notify_all();
      });
    });
    routes.add("GET", "/cut", [](Call&) {
      return event_stream_reply([](const Send& send) {
        send("half");
        fail(ErrorKind::Internal, "cut on purpose");
      });
    });
    return routes;
  }

  std::atomic<bool> hung_up = false;
  Server server{routes()};
  Client client;
};

TEST_F(HttpClient, SendsBytesAndHeadersAsTheyAre) {
  const std::string body("a\0b\r\n", 5);
  const Response response = client.send(
      {.method = "PUT", .url = server.url() + "/echo", .headers = {{"X-Sent", "v"}}, .body = body});
  EXPECT_EQ(response.body, body);
  EXPECT_EQ(response.header("x-SEEN"), "v");
}

TEST_F(HttpClient, ThreadsThatShareOneEachGetTheirOwnReplies) {
  on_threads(4, [&](int thread) {
    for (int call = 0; call < 20; ++call) {
      const std::string body = fmt::format("call {} of {}", call, thread);
      EXPECT_EQ(client.send({.method = "PUT", .url = server.url() + "/echo", .body = body}).body,
                body);
    }
  });
}

TEST_F(HttpClient, SendsALongBodyFromItsSource) {
  std::string body;
  for (int i = 0; i < 100'000; ++i) body += std::to_string(i);
  const auto read_at = [&](uint64_t offset, std::span<std::byte> buffer) {
    return body.copy(reinterpret_cast<char*>(buffer.data()), buffer.size(), offset);
  };
  const Request request{
      .method = "PUT", .url = server.url() + "/echo", .body_source = {body.size(), read_at}};
  EXPECT_TRUE(client.send(request).body == body);
}

TEST_F(HttpClient, KeepsARedirectWholeAndDoesNotFollowIt) {
  const Response response = client.stream({.url = server.url() + "/moved"}, {.on_data = [](auto) {
                                            ADD_FAILURE();
                                            return true;
                                          }});
  EXPECT_EQ(response.status, 302);
  EXPECT_EQ(response.body, "elsewhere");
}

TEST_F(HttpClient, HangsUpWhenTheReceiverHasHadEnough) {
  const Receiver receiver{.on_data = [](auto) { return false; }};
  EXPECT_TRUE(client.stream({.url = server.url() + "/stall"}, receiver).ok());
  hung_up.wait(false);
}

TEST_F(HttpClient, PassesOnWhatTheReceiverThrows) {
  const Receiver receiver{.on_data = [](auto) -> bool { fail(ErrorKind::Denied, "mine"); }};
  EXPECT_THAT([&] { client.stream({.url = server.url() + "/stall"}, receiver); },
              fails_with(ErrorKind::Denied, "mine"));
}

TEST_F(HttpClient, StopsWhenAnotherThreadAsks) {
  std::stop_source source;
  std::jthread stopper;
  const Receiver receiver{.on_data = [&](auto) {
    stopper = std::jthread([&] { source.request_stop(); });
    return true;
  }};
  const Request request{.url = server.url() + "/stall", .stop = source.get_token()};
  EXPECT_THAT([&] { client.stream(request, receiver); },
              fails_with(ErrorKind::Unavailable, "cancelled"));
  hung_up.wait(false);
}

TEST_F(HttpClient, GivesUpOnSilenceWithoutShowingTheQuery) {
  const Request request{.url = server.url() + "/stall?key=secret", .silence_timeout = 50ms};
  EXPECT_THAT([&] { client.send(request); },
              fails_with(ErrorKind::Unavailable, "/stall was silent"));
}

TEST_F(HttpClient, NeverTakesACutReplyForWhole) {
  EXPECT_THAT([&] { client.send({.url = server.url() + "/cut"}); },
              fails_with(ErrorKind::Unavailable, "broke"));
}

TEST_F(HttpClient, RefusesAnOverlongReplyAndALineBreakInAHeader) {
  Request request{.url = server.url() + "/moved", .max_body_size = 4};
  EXPECT_THAT([&] { client.send(request); }, fails_with(ErrorKind::Invalid, "longer than"));
  request.headers = {{"X-Sent", "a\r\nX-Other: b"}};
  EXPECT_THAT([&] { client.send(request); }, fails_with(ErrorKind::Invalid, "line break"));
}

TEST_F(HttpClient, KeepsAnOpenConnectionButNoneToServersThatAreGone) {
  const auto open_descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/dev/fd"));
  };
  client.send({.url = server.url() + "/moved"});
  const auto with_one_line = open_descriptors();
  constexpr int kServers = 30;
  for (int i = 0; i < kServers; ++i) {
    const Server passing(routes());
    client.send({.url = passing.url() + "/moved"});
  }
  EXPECT_GT(open_descriptors(), with_one_line);
  EXPECT_LT(open_descriptors(), with_one_line + kServers);
}

TEST(Urls, AreReadAsTheClientWillReadThem) {
  const Url url = parse_url("HTTPS://user:word@Example.ORG/a%20b?x=1#top");
  EXPECT_TRUE(url.same_origin({"https", "example.org", 443}));
  EXPECT_EQ(url.path, "/a%20b");
  EXPECT_EQ(url.query, "x=1");
  for (const char* text : {"", "example.org/path", "file:///x", "http://a b/", "http://a:99999"}) {
    EXPECT_THAT([&] { parse_url(text); }, fails_with(ErrorKind::Invalid, "not a URL")) << text;
  }
}

TEST(Urls, AreLoopbackByAddressAndNotByLookingSo) {
  for (const char* text : {"http://localhost", "http://127.0.0.2:1", "http://[::1]:80"}) {
    EXPECT_TRUE(parse_url(text).is_loopback()) << text;
  }
  EXPECT_FALSE(parse_url("http://127.0.0.1.example.org").is_loopback());
}

TEST(Urls, ResolveRelativeReferencesWithTheirQueries) {
  EXPECT_EQ(resolve_url("https://a.test/x/y?old=1", "../z?sig=a%2Fb"),
            "https://a.test/z?sig=a%2Fb");
  EXPECT_EQ(resolve_url("https://a.test/x", "//b.test/y"), "https://b.test/y");
}

TEST(Urls, EscapeAndUnescapeEveryByte) {
  EXPECT_EQ(escape_url_part("a/b c?é~"), "a%2Fb%20c%3F%C3%A9~");
  EXPECT_EQ(escape_url_path("a/b c"), "a/b%20c");
  EXPECT_EQ(unescape_url_part("%C3%a9%zz%4+%41"), "é%zz%4+A");
}

TEST(Urls, AreShownWithoutSecrets) {
  EXPECT_EQ(displayable_url("https://me:p@ss@a.test/m@main?token=t"), "https://a.test/m@main");
  EXPECT_EQ(displayable_url("me:word@a.test"), "a.test");
}

}  // namespace
}  // namespace paddock::http
