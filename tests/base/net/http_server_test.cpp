#include "base/net/http_server.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <atomic>
#include <future>
#include <latch>
#include <list>
#include <thread>

#include "base/net/request_memory.h"
#include "base/os/signals.h"
#include "support/errors.h"
#include "support/eventually.h"

namespace paddock::http {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// A client that sends exactly the bytes it is given.
class Wire {
 public:
  explicit Wire(const Server& server) : descriptor_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(server.port());
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    EXPECT_EQ(connect(descriptor_, reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
  }
  Wire(const Wire&) = delete;
  ~Wire() { close(descriptor_); }

  Wire& write(std::string_view bytes) {
    send(descriptor_, bytes.data(), bytes.size(), 0);
    return *this;
  }

  // Up to `end`, or else until the server closes.
  std::string read(std::string_view end = "") const {
    std::string text;
    char next = 0;
    while ((end.empty() || !text.ends_with(end)) && recv(descriptor_, &next, 1, 0) == 1) {
      text += next;
    }
    return text;
  }

 private:
  int descriptor_;
};

std::string request(std::string_view line, std::string_view headers = "",
                    std::string_view body = "") {
  return fmt::format("{} HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", line,
                     body.size(), headers, body);
}

std::string ask(const Server& server, std::string_view bytes) {
  return Wire(server).write(bytes).read();
}

Routes one_route(const std::string& method, Handler handler) {
  Routes routes;
  routes.add(method, "/it", std::move(handler));
  return routes;
}

Routes echo() {
  return one_route("POST", [](Call& call) { return text_reply(call.body()); });
}

TEST(Routes, ParametersAreDecodedAfterThePathIsSplit) {
  Routes routes;
  routes.add("GET", "/", {});
  routes.add("GET", "/models/{id}", {});
  routes.add("POST", "/models/{id}:predict", {});
  routes.add("PUT", "/files/{path...}", {});
  EXPECT_EQ(routes.match("GET", "/models/a%2Fb/").parameters.at("id"), "a/b");
  EXPECT_EQ(routes.match("POST", "/models/m:predict").parameters.at("id"), "m");
  EXPECT_EQ(routes.match("PUT", "/files/a/b%20c").parameters.at("path"), "a/b c");
  EXPECT_EQ(routes.match("HEAD", "/").route->pattern, "/");
  for (const char* path : {"/models", "/models//", "/models/a/b", "models/a"}) {
    EXPECT_EQ(routes.match("GET", path).route, nullptr) << path;
  }
}

TEST(HttpServer, AHandlerSeesTheQueryTheKeyAndTheBodyWhateverItsType) {
  const Server server(one_route("PUT", [](Call& call) {
    return json_reply({call.method(), *call.query("q"), *call.bearer_key(), call.json()});
  }));
  for (const char* type : {"application/x-www-form-urlencoded", "multipart/form-data"}) {
    const std::string headers =
        fmt::format("authorization: bearer k\r\nRange: bytes=0-1\r\nContent-Type: {}\r\n", type);
    EXPECT_THAT(ask(server, request("PUT /it?q=a%20b", headers, "[1]")),
                AllOf(StartsWith("HTTP/1.1 200"), EndsWith(R"(["PUT","a b","k",[1]])")));
  }
}

TEST(HttpServer, OneConnectionServesRequestsWithUnreadAbsentAndChunkedBodies) {
  Routes routes = echo();
  routes.add("POST", "/ignore", [](Call&) { return text_reply("<ignored>"); });
  const Server server(std::move(routes));
  Wire wire(server);
  wire.write("POST /ignore HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}POST /ignore HTTP/1.1\r\n\r\n");
  wire.write("POST /it HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n<a>\r\n0\r\n\r\n");
  for (const char* body : {"<ignored>", "<ignored>", "<a>"}) {
    EXPECT_THAT(wire.read(">"), EndsWith(body));
  }
}

TEST(HttpServer, AThrownErrorBecomesItsStatus) {
  const Server server(
      one_route("GET", [](Call&) -> Reply { fail(ErrorKind::Busy, "the queue is full"); }));
  EXPECT_THAT(ask(server, request("GET /it")),
              AllOf(StartsWith("HTTP/1.1 429"), HasSubstr("Retry-After: 1"),
                    EndsWith(R"({"error":{"message":"the queue is full","type":"busy"}})")));
  EXPECT_THAT(ask(server, request("GET /other")), StartsWith("HTTP/1.1 404"));
  EXPECT_THAT(ask(server, request("POST /it")),
              AllOf(StartsWith("HTTP/1.1 405"), HasSubstr("Allow: GET")));
  EXPECT_THAT(ask(server, "nonsense\r\n\r\n"),
              AllOf(StartsWith("HTTP/1.1 400"), HasSubstr("not well-formed")));
}

TEST(HttpServer, ARequestIdIsEchoedOnlyIfItIsAPlainWord) {
  const Server server(echo());
  EXPECT_THAT(ask(server, request("POST /it", "X-Request-Id: abc-1\r\n")),
              HasSubstr("X-Request-Id: abc-1\r\n"));
  EXPECT_THAT(ask(server, request("POST /it", "X-Request-Id: <b>\r\n")),
              AllOf(HasSubstr("X-Request-Id: "), Not(HasSubstr("<b>"))));
}

TEST(HttpServer, ALongBodyIsRefusedBeforeItIsSent) {
  const Server server(echo(), {.max_body_size = 4});
  EXPECT_THAT(ask(server, "POST /it HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n"),
              AllOf(StartsWith("HTTP/1.1 413"), HasSubstr("limit of 4 B")));
  EXPECT_THAT(ask(server, "POST /it HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nabcde\r\n"),
              StartsWith("HTTP/1.1 413"));
}

TEST(HttpServer, AQueryIsDecodedAndAHeaderIsNot) {
  const Server server(one_route("GET", [](Call& call) {
    return json_reply({call.query("a b").value_or("none"), call.query("flag").value_or("none"),
                       call.query("a").value_or("none"), call.header("x-text").value_or("none")});
  }));
  EXPECT_THAT(ask(server, request("GET /it?&a+b=1+%2B=&a%20b=2&flag#a=3", "X-Text:  5%25 \r\n")),
              EndsWith(R"(["1 +=","","none","5%25"])"));
}

TEST(HttpServer, AHeadPastALimitOrABodyOfUnclearLengthIsRefused) {
  const Server server(echo());
  const auto status = [&](const std::string& bytes) { return ask(server, bytes).substr(9, 3); };
  for (const size_t length : {8200, 40'000}) {
    const std::string text(length, 'x');
    EXPECT_EQ(status(request("POST /it?" + text)), "414");
    EXPECT_EQ(status(request("POST /it", "X: " + text + "\r\n")), "400");
  }
  std::string headers;
  for (int i = 0; i < 98; ++i) headers += "X: x\r\n";
  EXPECT_EQ(status(request("POST /it", headers)), "200");
  EXPECT_EQ(status(request("POST /it", headers + "X: x\r\n")), "400");
  for (const char* header :
       {"Content-Length: 1\r\n", "Transfer-Encoding: chunked\r\n", "Content-Encoding: gzip\r\n"}) {
    EXPECT_EQ(status(request("POST /it", header, "ab")), "400") << header;
  }
  EXPECT_EQ(status("POST /it HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n"), "400");
  EXPECT_EQ(status("POST /it HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n"), "400");
}

TEST(HttpServer, ARequestMayComeAByteAtATime) {
  const Server server(echo());
  Wire wire(server);
  for (const char& byte : std::string_view("POST /it HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                                           "2;x=y\r\n<a\r\n1\r\n>\r\n0\r\nTrailer: t\r\n\r\n")) {
    wire.write({&byte, 1});
    std::this_thread::sleep_for(1ms);
  }
  EXPECT_THAT(wire.read(">"), EndsWith("\r\n\r\n<a>"));
  EXPECT_THAT(wire.write("POST /it HTTP/1.0\r\n\r\n").read(), StartsWith("HTTP/1.1 200"));
}

TEST(HttpServer, AClientThatAsksIsToldToSendItsBodyOnlyIfItWillBeRead) {
  const Server server(echo());
  const std::string rest = " HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n";
  Wire wire(server);
  EXPECT_EQ(wire.write("POST /it" + rest).read("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_THAT(wire.write(">").read(">"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(ask(server, "POST /other" + rest), StartsWith("HTTP/1.1 404"));
}

TEST(HttpServer, AHeadRequestGetsNoBodyAndAHeaderCannotBreakItsLine) {
  const Server server(one_route("GET", [](Call&) {
    return Reply{.body = "body", .headers = {{"Location", "/a\r\nSet-Cookie: b"}}};
  }));
  EXPECT_THAT(ask(server, request("HEAD /it")),
              AllOf(EndsWith("Content-Length: 4\r\n\r\n"), Not(HasSubstr("Set-Cookie"))));
}

TEST(HttpServer, ATenantPastItsShareOfMemoryWaitsAndAnotherDoesNot) {
  std::latch may_finish(1);
  std::atomic<int> parsed = 0;
  const Server server(one_route("POST",
                                [&](Call& call) {
                                  call.set_tenant(*call.query("tenant"));
                                  const bool is_long = call.json().is_string();
                                  if (is_long) {
                                    ++parsed;
                                    may_finish.wait();
                                  }
                                  return text_reply("done");
                                }),
                      {.request_memory = 10'000'000});
  const std::string long_body = '"' + std::string(300'000, 'x') + '"';
  std::vector<std::future<std::string>> flood(3);
  for (auto& reply : flood) {
    reply = std::async(std::launch::async,
                       [&] { return ask(server, request("POST /it?tenant=a", "", long_body)); });
  }
  EXPECT_TRUE(eventually([&] { return parsed > 0; }));
  for (const char* line : {"POST /it?tenant=b", "POST /it?tenant=a"}) {
    EXPECT_THAT(ask(server, request(line, "", "{}")), EndsWith("done"));
  }
  EXPECT_EQ(parsed, 1);
  may_finish.count_down();
  for (auto& reply : flood) EXPECT_THAT(reply.get(), EndsWith("done"));
}

TEST(HttpServer, AnIdleConnectionMakesRoomForANewOne) {
  const Server server(echo(), {.max_connections = 1});
  Wire idle(server);
  idle.write("POST /it HTTP/1.1\r\nContent-Length: 1\r\n\r\n>").read(">");
  EXPECT_THAT(ask(server, request("POST /it", "", "new")), EndsWith("new"));
  EXPECT_EQ(idle.read(), "");
}

TEST(HttpServer, TheLongestHeadAndALongBodyInChunksAreServed) {
  const Server server(echo());
  std::string head = "POST /it HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n";
  for (int i = 0; i < 90; ++i) head += fmt::format("X-{}: {}\r\n", i, std::string(8000, 'x'));
  const std::string body(0x10000, 'b');
  EXPECT_THAT(ask(server, head + "\r\n10000\r\n" + body + "\r\n0\r\n\r\n"), EndsWith("\n" + body));
}

TEST(RequestMemory, StalledHeadsLeaveRoomForALargeCookieFromTheSameAddress) {
  RequestBudgets budgets(ServerOptions().request_memory);
  std::list<RequestMemory> requests;
  const auto begin_head = [&](size_t bytes) {
    requests.emplace_back(budgets, "ingress", [] { return true; })
        .count_head(std::string(bytes, 'x'));
  };
  begin_head(700'000);
  for (int i = 0; i < 100; ++i) begin_head(7000);
  EXPECT_NO_THROW(begin_head(16'000));
}

TEST(RequestMemory, AReplyIsCountedAsItComesAndOneThatCanNeverFitIsRefusedAtOnce) {
  RequestBudgets budgets(100'000'000);
  const auto never_waits = [] { return true; };
  RequestMemory first(budgets, "a", never_waits);
  RequestMemory second(budgets, "b", never_waits);
  first.reserve_work(20'000'000);
  first.reserve_work(20'000'000);
  EXPECT_THAT([&] { second.reserve_work(40'000'000); }, fails_with(ErrorKind::Busy, "no memory"));
  first.reserve_reply(0);
  second.reserve_work(40'000'000);
  second.reserve_reply(0);
  EXPECT_THAT([&] { first.reserve_reply(43'000'000); },
              fails_with(ErrorKind::Invalid, "ask for fewer"));
  first.reserve_reply(30'000'000);
  EXPECT_THAT([&] { second.reserve_reply(30'000'000); }, fails_with(ErrorKind::Busy, "no memory"));
}

TEST(HttpServer, ASenderThatStallsAnywhereGets408) {
  const Server server(echo(), {.request_timeout = 20ms});
  for (const char* start : {"POST /i", "POST /it HTTP/1.1\r\nHos",
                            "POST /it HTTP/1.1\r\nContent-Length: 9\r\n\r\nabc"}) {
    EXPECT_THAT(ask(server, start), StartsWith("HTTP/1.1 408")) << start;
  }
}

TEST(HttpServer, AHandlerLearnsThatItsClientHungUp) {
  std::latch entered(1);
  std::latch noticed(1);
  const Server server(one_route("GET", [&](Call& call) {
    EXPECT_FALSE(call.client_gone());
    entered.count_down();
    while (!call.client_gone()) std::this_thread::sleep_for(1ms);
    noticed.count_down();
    return Reply{};
  }));
  {
    Wire wire(server);
    wire.write(request("GET /it"));
    entered.wait();
  }
  noticed.wait();
}

TEST(HttpServer, AStreamThatFailsIsNotEndedAsIfWhole) {
  const Server server(one_route("GET", [](Call&) {
    return event_stream_reply([](const Send& send) {
      send("");
      send("part");
      fail(ErrorKind::Unavailable, "lost the source");
    });
  }));
  EXPECT_THAT(ask(server, request("GET /it")), EndsWith("\r\n\r\n4\r\npart\r\n"));
}

TEST(HttpServer, HoldsAThousandOpenStreamsAndLetsThemFinishWhenItStops) {
  prepare_process();  // for the descriptors
  std::latch finish(1);
  std::atomic<int> served = 0;
  Server server(one_route("GET",
                          [&](Call&) {
                            return event_stream_reply([&](const Send& send) {
                              send("first");
                              finish.wait();
                              send("last");
                            });
                          }),
                {.on_served = [&](const Served& it) { served += it.pattern == "/it" ? 1 : 0; }});
  const Wire idle(server);
  std::list<Wire> wires;
  for (int i = 0; i < 1000; ++i) wires.emplace_back(server).write("GET /it HTTP/1.1\r\n\r\n");
  for (const Wire& wire : wires) ASSERT_THAT(wire.read("first"), EndsWith("first"));

  std::thread stopper([&] { server.stop(1min); });
  EXPECT_EQ(idle.read(), "");
  finish.count_down();
  for (const Wire& wire : wires) EXPECT_THAT(wire.read(), EndsWith("last\r\n0\r\n\r\n"));
  stopper.join();
  EXPECT_EQ(served, 1000);
}

TEST(HttpServer, APortInUseAndABadCertificateAreClearErrors) {
  const Server first(echo());
  EXPECT_THAT([&] { Server(echo(), {.port = first.port()}); },
              fails_with(ErrorKind::Unavailable, "is in use"));
  EXPECT_THAT([] { Server(echo(), {.certificate = "LICENSE", .private_key = "LICENSE"}); },
              fails_with(ErrorKind::Invalid, "LICENSE is not a readable certificate"));
}

}  // namespace
}  // namespace paddock::http
