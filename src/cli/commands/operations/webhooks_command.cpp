#include <fmt/ranges.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "base/strings.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "cli/views/table.h"

namespace paddock::cli {
namespace {

struct WebhooksFlags {
  std::string url;
  std::vector<std::string> statuses;
  std::string id;
};

void list_webhooks(Console& console) {
  const Json webhooks = ApiClient().get("/webhooks");
  if (console.json) return console.print_json(webhooks);
  Table table({"ID", "URL", "STATUSES", "WAITING", "GIVEN UP", "LAST ANSWER"});
  for (const Json& webhook : webhooks) {
    const auto wanted = json_at(webhook, "statuses").get<std::vector<std::string>>();
    const std::string statuses = wanted.empty() ? "all" : fmt::to_string(fmt::join(wanted, ","));
    table.add({{text_at(webhook, "webhook_id")},
               {text_at(webhook, "url")},
               {json_at(webhook, "enabled") == true ? statuses : "disabled"},
               {text_at(webhook, "waiting")},
               {text_at(webhook, "given_up")},
               {text_at(webhook, "last_answer")}});
  }
  table.print(console.out);
}

void add(Console& console, const WebhooksFlags& options) {
  Json statuses = Json::array();
  for (const std::string& given : options.statuses) {
    for (const std::string_view name : split(given, ',')) statuses.push_back(trim(name));
  }
  const Json webhook =
      ApiClient().post("/webhooks", {{"url", options.url}, {"statuses", statuses}});
  if (console.json) return console.print_json(webhook);
  console.err.line(fmt::format("Added {}. Its signing secret is not shown again:",
                               text_at(webhook, "webhook_id")));
  console.out.line(text_at(webhook, "secret"));
}

// A subcommand that acts on one webhook, and then says `outcome` of it.
Command action(const std::shared_ptr<WebhooksFlags>& options, const std::string& name,
               std::string summary, const std::string& outcome) {
  return {.name = name,
          .summary = std::move(summary),
          .examples = {fmt::format("webhooks {} WEBHOOK_ID", name)},
          .arguments = {{"WEBHOOK_ID", &options->id, "As `webhooks list` shows it", "", true}},
          .run = [options, name, outcome](Console& console) {
            const std::string path = "/webhooks/" + path_segment(options->id);
            const ApiClient api;
            const Json webhook = name == "remove" ? api.remove(path) : api.post(path + "/" + name);
            if (console.json) return console.print_json(webhook);
            console.out.line(fmt::format("{} {}", options->id, outcome));
          }};
}

}  // namespace

Command webhooks_command() {
  const auto options = std::make_shared<WebhooksFlags>();
  const Command add_command{
      .name = "add",
      .summary = "Add a webhook and print its signing secret",
      .examples = {"webhooks add https://ci.example.com/paddock --status deployed,failed"},
      .arguments = {{"URL", &options->url, "Where messages are posted", "", true},
                    {"--status", &options->statuses, "Only changes to these statuses",
                     "STATUS,..."}},
      .run = [options](Console& console) { add(console, *options); }};
  const std::string on_its_way = "; `webhooks list` shows the answer";
  return {
      .name = "webhooks",
      .summary = "Tell other systems when a submission's status changes",
      .examples = {"webhooks add https://ci.example.com/paddock", "webhooks test WEBHOOK_ID"},
      .run = list_webhooks,
      .subcommands = {{.name = "list",
                       .summary = "List the webhooks",
                       .examples = {"webhooks list --json"},
                       .run = list_webhooks},
                      add_command,
                      action(options, "test", "Send a test message",
                             "is being sent a test message" + on_its_way),
                      action(options, "retry", "Enable one, and send now all that it has not taken",
                             "is being sent its messages again" + on_its_way),
                      action(options, "remove", "Remove one and its messages", "is removed")},
  };
}

}  // namespace paddock::cli
