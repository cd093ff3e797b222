#include "cli/commands/models/status_commands.h"

#include <memory>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "cli/client/follow.h"
#include "cli/commands.h"
#include "cli/views/card_view.h"

namespace paddock::cli {
namespace {

void print_status(Console& console, const Json& changed) {
  if (console.json) return console.print_json(changed);
  const std::string status = text_at(changed, "status");
  console.out.write(text_at(changed, "submission_id") + " is ").line(status, status_style(status));
}

// The command has the name of its route.
Command status_command(const std::string& name, std::string summary) {
  auto typed = std::make_shared<std::string>();
  return {
      .name = name,
      .summary = std::move(summary),
      .examples = {name + " ID"},
      .arguments = {id_argument(*typed)},
      .run = [typed, name](Console& console) { change_status(console, *typed, name); },
  };
}

struct RerunOptions {
  std::string id;
  Waiting waiting;
};

void redeploy(Console& console, const RerunOptions& options) {
  ApiClient api;
  const std::string id = api.find_id(options.id);
  options.waiting.require_possible(api);
  const Json changed = api.post(model_path(id, "redeploy"));
  if (text_at(changed, "status") != "pending") return print_status(console, changed);
  api.connection().resume(id);
  options.waiting.conclude(api, console, id);
}

void evaluate(Console& console, const RerunOptions& options) {
  ApiClient api;
  const std::string id = api.find_id(options.id);
  options.waiting.require_possible(api);
  api.post(model_path(id, "evaluate"));
  options.waiting.conclude(api, console, id);
}

}  // namespace

void change_status(Console& console, std::string_view name, std::string_view action) {
  const ApiClient api;
  const std::string id = api.find_id(name);
  print_status(console, api.post(model_path(id, action)));
}

Command deactivate_command() {
  return status_command("deactivate", "Stop serving a submission, and keep its artifact");
}

Command teardown_command() {
  return status_command("teardown", "Stop serving a submission, and let go of its artifact");
}

Command cancel_command() {
  return status_command("cancel", "Stop a pending submission, or an evaluation");
}

Command protect_command() {
  return status_command("protect", "Mark a submission as one never to retire");
}

Command evaluate_command() {
  auto options = std::make_shared<RerunOptions>();
  return {
      .name = "evaluate",
      .summary = "Run the stress check, the safety score and the profile again, while serving",
      .examples = {"evaluate ID"},
      .arguments = {id_argument(options->id), options->waiting.argument()},
      .run = [options](Console& console) { evaluate(console, *options); },
  };
}

Command redeploy_command() {
  auto options = std::make_shared<RerunOptions>();
  return {
      .name = "redeploy",
      .summary = "Serve an inactive, failed or torn-down submission again",
      .examples = {"redeploy ID"},
      .arguments = {id_argument(options->id), options->waiting.argument()},
      .run = [options](Console& console) { redeploy(console, *options); },
  };
}

}  // namespace paddock::cli
