#include "server/deploy/kube/credentials.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <atomic>
#include <cstdlib>

#include "base/encoding/base64.h"
#include "base/net/http_server.h"
#include "base/os/machine.h"
#include "server/deploy/kube/api.h"
#include "support/errors.h"

namespace paddock::deploy::kube {
namespace {

class CredentialsTest : public testing::Test {
 protected:
  CredentialsTest() { unsetenv("KUBECONFIG"); }
  ~CredentialsTest() override {
    unsetenv("KUBERNETES_SERVICE_HOST");
    setenv("KUBECONFIG", earlier_kubeconfig.c_str(), 1);
  }

  Path write(const char* name, std::string_view content) const {
    write_file(folder.path() / name, content, 0700);
    return folder.path() / name;
  }

  CredentialSource with_user(std::string_view user) const {
    return {write("config", fmt::format(R"(
current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u, namespace: 123}}}}]
clusters: [{{name: k, cluster: {{server: "{}/", certificate-authority-data: {}}}}}]
users: [{{name: u, user: {}}}])",
                                        server.url(), encode_base64("authority"), user))};
  }

  http::Routes routes() {
    http::Routes routes;
    routes.add("GET", "/{path...}", [this](http::Call& call) {
      const bool is_current = call.bearer_key() == std::to_string(current_token);
      return http::json_reply(Json::object(), is_current ? 200 : 401);
    });
    return routes;
  }

  const std::string earlier_kubeconfig = environment_variable("KUBECONFIG").value_or("");
  TemporaryFolder folder;
  std::atomic<int> current_token = 1;
  http::Server server{routes()};
};

TEST_F(CredentialsTest, AKubeconfigsFilesLieBesideItOrWithinIt) {
  write("me.crt", "certificate");
  const Credentials read = read_credentials(with_user(
      "{token: 007, client-certificate: me.crt, client-key-data: " + encode_base64("key") + "}"));
  EXPECT_EQ(read.server, server.url());
  EXPECT_EQ(read.name_space, "123");
  EXPECT_EQ(read.token, "007");
  EXPECT_EQ(read.tls.authority, "authority");
  EXPECT_EQ(read.tls.certificate, "certificate");
  EXPECT_EQ(read.tls.private_key, "key");
  EXPECT_TRUE(read.tls.verifies_server);
}

TEST_F(CredentialsTest, TheFirstOfSeveralKubeconfigsToDefineAThingWins) {
  const Path second = with_user("{token: second}").kubeconfig;
  const Path first = write("first", "users: [{name: u, user: {token: first}}]");
  setenv("KUBECONFIG", fmt::format("/absent:{}:{}", first.string(), second.string()).c_str(), 1);
  EXPECT_EQ(read_credentials({}).token, "first");
}

TEST_F(CredentialsTest, APodUsesItsServiceAccountAndReadsItAgainLater) {
  setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
  write("token", "mounted\n");
  write("namespace", "team");
  write("ca.crt", "authority");
  const Credentials read = read_credentials({.service_account = folder.path()});
  EXPECT_THAT(read.server, testing::StartsWith("https://[::1]:"));
  EXPECT_EQ(read.name_space, "team");
  EXPECT_EQ(read.token, "mounted");
  EXPECT_EQ(read.tls.authority, "authority");
  EXPECT_NE(read.good_until, "");
}

TEST_F(CredentialsTest, ARotatedTokenIsPickedUp) {
  write("token", "1");
  const Api api(with_user("{tokenFile: token}"), "");
  EXPECT_TRUE(api.find(kJobs, "a"));
  current_token = 2;
  EXPECT_THAT([&] { api.find(kJobs, "a"); }, fails_with(ErrorKind::Unavailable, "credentials"));
  write("token", "2");
  EXPECT_TRUE(api.find(kJobs, "a"));
}

TEST_F(CredentialsTest, AnExecPluginRunsWithoutAShellAndAgainOnlyWhenItsTokenExpires) {
  write("plugin", R"(#!/bin/sh
echo "$1 $KUBERNETES_EXEC_INFO" >>"$0.runs"
echo '{"status": {"token": "1",'
echo "\"expirationTimestamp\": \"$YEAR-01-01T00:00:00Z\"}}")");
  const auto runs_for_two_calls = [&](int year) {
    write("plugin.runs", "");
    const Api api(with_user(fmt::format("{{exec: {{apiVersion: v, command: ./plugin, args: ['$(a) "
                                        "b'], env: [{{name: YEAR, value: {}}}]}}}}",
                                        year)),
                  "");
    EXPECT_TRUE(api.find(kJobs, "a") && api.find(kJobs, "b"));
    return read_file(folder.path() / "plugin.runs");
  };
  const std::string run =
      R"($(a) b {"apiVersion":"v","kind":"ExecCredential","spec":{"interactive":false}})"
      "\n";
  EXPECT_EQ(runs_for_two_calls(2999), run);
  EXPECT_EQ(runs_for_two_calls(2001), run + run + run);
}

TEST_F(CredentialsTest, AnExecPluginSeesNeitherTheAdminKeyNorTheDatabasesPassword) {
  write("plugin", R"(#!/bin/sh
echo "{\"status\": {\"token\": \"[$PADDOCK_KEY$PADDOCK_DATABASE$PGPASSWORD]\"}}")");
  const auto secrets = {"PADDOCK_KEY", "PADDOCK_DATABASE", "PGPASSWORD"};
  for (const char* name : secrets) setenv(name, "secret", 1);
  EXPECT_EQ(read_credentials(with_user("{exec: {command: ./plugin}}")).token, "[]");
  for (const char* name : secrets) unsetenv(name);
}

TEST_F(CredentialsTest, WhatCannotBeUsedIsNamed) {
  const auto reading = [&](const char* user) {
    return [=, this] { read_credentials(with_user(user)); };
  };
  write("plugin", "#!/bin/sh\necho 'log in first' >&2; exit 1");
  EXPECT_THAT(reading("{exec: {command: ./plugin}}"),
              fails_with(ErrorKind::Unavailable, "log in first"));
  EXPECT_THAT(reading("{exec: {command: paddock-no-such-plugin, installHint: ask for it}}"),
              fails_with(ErrorKind::Invalid, "not in PATH; ask for it"));
  EXPECT_THAT(reading("{auth-provider: {name: oidc}}"),
              fails_with(ErrorKind::Invalid, "auth-provider"));
  EXPECT_THAT(reading("{client-key-data: '*'}"), fails_with(ErrorKind::Invalid, "not base64"));
  EXPECT_THAT([&] { read_credentials({with_user("{}").kubeconfig, "prod"}); },
              fails_with(ErrorKind::Invalid, "no context named 'prod'"));
  setenv("KUBECONFIG", "/absent", 1);
  EXPECT_THAT([] { read_credentials({}); }, fails_with(ErrorKind::Invalid, "there is no /absent"));
}

}  // namespace
}  // namespace paddock::deploy::kube
