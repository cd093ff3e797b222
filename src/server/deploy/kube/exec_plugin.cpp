#include "server/deploy/kube/exec_plugin.h"

#include "base/encoding/base64.h"
#include "base/error.h"
#include "base/json/json_values.h"
#include "base/os/machine.h"
#include "base/os/process.h"
#include "base/strings.h"
#include "server/deploy/kube/fields.h"
#include "server/deploy/server_secrets.h"

namespace paddock::deploy::kube {
namespace {

constexpr Seconds kTimeout{60};
constexpr size_t kMaxOutput = size_t{1} << 20U;

Path find_plugin(const Json& plugin, const Path& folder) {
  const std::string name = text(plugin, "command");
  if (name.contains('/')) return folder / name;
  if (auto program = find_program(name)) return std::move(*program);
  const std::string hint = text(plugin, "installHint");
  fail(ErrorKind::Invalid, "the kubeconfig's exec plugin '{}' is not in PATH; {}", excerpt(name),
       hint.empty() ? "install it" : trim(hint));
}

Command command_of(const Json& plugin, const Path& folder, const Credentials& credentials) {
  Command command = without_server_secrets({.program = find_plugin(plugin, folder)});
  for (const Json& word : field(plugin, "args")) command.arguments.push_back(text(word));
  for (const Json& variable : field(plugin, "env")) {
    command.environment[text(variable, "name")] = text(variable, "value");
  }
  Json request{{"apiVersion", text(plugin, "apiVersion")},
               {"kind", "ExecCredential"},
               {"spec", {{"interactive", false}}}};
  if (text(plugin, "provideClusterInfo") == "true") {
    request["spec"]["cluster"] = {
        {"server", credentials.server},
        {"certificate-authority-data", encode_base64(credentials.tls.authority)}};
  }
  command.environment["KUBERNETES_EXEC_INFO"] = dump_json(request);
  return command;
}

std::string output_of(const Command& command) {
  const Stopwatch watch;
  Process process(command);
  std::string output;
  std::string complaint;
  while (watch.elapsed() < kTimeout && output.size() < kMaxOutput) {
    const std::optional<Process::Line> line = process.read_line(kTimeout - watch.elapsed());
    if (!line) break;
    if (line->stream == Process::Stream::Output) {
      output += line->text;
    } else if (!trim(line->text).empty()) {
      complaint = ": " + excerpt(line->text, 400);
    }
  }
  const std::optional<ExitStatus> status = process.wait_for(Seconds(5));
  if (status && status->succeeded()) return output;
  fail(ErrorKind::Unavailable, "the kubeconfig's exec plugin {} {}{}", command.program.string(),
       status ? status->describe() : "did not end", complaint);
}

}  // namespace

void run_exec_plugin(const Json& plugin, const Path& folder, Credentials& credentials) {
  const Command command = command_of(plugin, folder, credentials);
  // A parser's message would quote the output, which may hold a token.
  const Json answer = parse_if_json(output_of(command));
  const Json& status = field(answer, "status");
  credentials.token = text(status, "token");
  credentials.good_until = text(status, "expirationTimestamp");
  if (const std::string certificate = text(status, "clientCertificateData"); !certificate.empty()) {
    credentials.tls.certificate = certificate;
    credentials.tls.private_key = text(status, "clientKeyData");
  } else if (credentials.token.empty()) {
    fail(ErrorKind::Invalid, "the kubeconfig's exec plugin {} printed no ExecCredential",
         command.program.string());
  }
}

}  // namespace paddock::deploy::kube
