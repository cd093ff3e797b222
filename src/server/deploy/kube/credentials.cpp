#include "server/deploy/kube/credentials.h"

#include <vector>

#include "base/clock.h"
#include "base/encoding/base64.h"
#include "base/encoding/text_file.h"
#include "base/error.h"
#include "base/formats/yaml.h"
#include "base/net/url.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "server/deploy/kube/exec_plugin.h"
#include "server/deploy/kube/fields.h"

namespace paddock::deploy::kube {
namespace {

constexpr uint64_t kMaxFile = uint64_t{8} << 20U;

// The kubelet replaces a token while a fifth of its life, two minutes at least, is left.
constexpr Seconds kLifeOfFiles{60};

std::string soon() { return format_timestamp(after(system_clock().now(), kLifeOfFiles)); }

std::string read_word(const Path& file) {
  return std::string(trim(read_text_file(file, kMaxFile)));
}

// A cluster, a user or a context.
struct Section {
  Json fields;
  Path file;

  Path path(const char* name) const { return file.parent_path() / text(fields, name); }

  // A PEM text, given inline or as a file.
  std::string pem(const std::string& name) const {
    if (const std::string data = text(fields, name + "-data"); !data.empty()) {
      if (auto decoded = decode_base64(data)) return std::move(*decoded);
      fail(ErrorKind::Invalid, "{}-data in {} is not base64", name, file.string());
    }
    return text(fields, name).empty() ? "" : decode_text(read_file(path(name.c_str()), kMaxFile));
  }

  // Going on without one of these would reach the cluster in another way than was meant.
  void refuse(std::initializer_list<const char*> names) const {
    for (const char* name : names) {
      if (field(fields, name).is_null()) continue;
      fail(ErrorKind::Invalid, "{} sets {}, which Paddock does not support; use another context",
           file.string(), name);
    }
  }
};

// Several files, of which the first to define a thing wins.
class Kubeconfig {
 public:
  explicit Kubeconfig(const std::vector<Path>& paths) {
    const auto is_text = [](std::string_view key) { return key != "insecure-skip-tls-verify"; };
    for (const Path& path : paths) {
      files_.push_back({parse_yaml(decode_text(read_file(path, kMaxFile)), path.string(), is_text),
                        std::filesystem::absolute(path)});
    }
  }

  std::string current_context() const {
    for (const Section& file : files_) {
      if (std::string name = text(file.fields, "current-context"); !name.empty()) return name;
    }
    fail(ErrorKind::Invalid, "{} has no current-context; name one with --kube-context", place());
  }

  Section find(const std::string& kind, const std::string& name) const {
    const std::string list = kind + "s";
    for (const Section& file : files_) {
      const Json& found = entry(field(file.fields, list), "name", name);
      if (!found.is_null()) return {field(found, kind), file.file};
    }
    fail(ErrorKind::Invalid, "{} has no {} named '{}'", place(), kind, excerpt(name));
  }

 private:
  std::string place() const { return files_.front().file.string(); }

  std::vector<Section> files_;
};

void read_user(const Section& user, Credentials& credentials) {
  user.refuse({"auth-provider", "username", "as"});
  credentials.tls.certificate = user.pem("client-certificate");
  credentials.tls.private_key = user.pem("client-key");
  credentials.token = text(user.fields, "tokenFile").empty() ? text(user.fields, "token")
                                                             : read_word(user.path("tokenFile"));
  if (const Json& plugin = field(user.fields, "exec"); !plugin.is_null()) {
    run_exec_plugin(plugin, user.file.parent_path(), credentials);
  }
}

Credentials from_kubeconfig(const std::vector<Path>& paths, const std::string& chosen) {
  const Kubeconfig config(paths);
  Credentials credentials{.context = chosen.empty() ? config.current_context() : chosen,
                          .good_until = soon()};
  const Json context = config.find("context", credentials.context).fields;
  if (!text(context, "namespace").empty()) credentials.name_space = text(context, "namespace");

  const Section cluster = config.find("cluster", text(context, "cluster"));
  cluster.refuse({"tls-server-name", "proxy-url"});
  credentials.server = text(cluster.fields, "server");
  parse_url(credentials.server);
  if (credentials.server.ends_with('/')) credentials.server.pop_back();
  credentials.tls.authority = cluster.pem("certificate-authority");
  credentials.tls.verifies_server = field(cluster.fields, "insecure-skip-tls-verify") != true;
  if (const std::string user = text(context, "user"); !user.empty()) {
    read_user(config.find("user", user), credentials);
  }
  return credentials;
}

Credentials from_service_account(const Path& folder, const std::string& host) {
  return {.server = fmt::format("https://{}:{}", host.contains(':') ? "[" + host + "]" : host,
                                environment_variable("KUBERNETES_SERVICE_PORT").value_or("443")),
          .name_space = read_word(folder / "namespace"),
          .tls = {.authority = read_text_file(folder / "ca.crt", kMaxFile)},
          .token = read_word(folder / "token"),
          .good_until = soon()};
}

std::vector<Path> existing_files(std::string_view list) {
  std::vector<Path> found;
  for (const std::string_view path : split(list, ':')) {
    if (std::error_code absent; std::filesystem::exists(path, absent)) found.emplace_back(path);
  }
  return found;
}

}  // namespace

Credentials read_credentials(const CredentialSource& source) {
  if (!source.kubeconfig.empty()) return from_kubeconfig({source.kubeconfig}, source.context);
  const std::optional<std::string> named = environment_variable("KUBECONFIG");
  const std::optional<std::string> host = environment_variable("KUBERNETES_SERVICE_HOST");
  if (host && !named && source.context.empty()) {
    return from_service_account(source.service_account, *host);
  }
  const std::string list =
      named.value_or(environment_variable("HOME").value_or("") + "/.kube/config");
  const std::vector<Path> files = existing_files(list);
  if (files.empty()) {
    fail(ErrorKind::Invalid,
         "the kserve deployer found no cluster: this is not a pod, and there is no {}; name a "
         "file with --kubeconfig",
         list);
  }
  return from_kubeconfig(files, source.context);
}

}  // namespace paddock::deploy::kube
