#include <nlohmann/json.hpp>

#include <memory>

#include "base/json/json_path.h"
#include "cli/client/default_reward.h"
#include "cli/commands.h"
#include "cli/views/head_view.h"
#include "storage/hub/model_source.h"

namespace paddock::cli {
namespace {

void print_default(Console& console, const Json& reward) {
  if (console.json) return console.print_json(reward);
  console.out.write("The default reward model is ")
      .write(text_at(reward, "reward_model"), Style::Bold);
  const Json& head = json_at(reward, "head");
  if (head.is_null()) {
    console.out.line(", by the server's setting");
    if (text_at(reward, "reward_model") != protocol::kBuiltinRanker) return;
    console.out.line("A submission that cannot get its backbone is ranked by logprob, and says so",
                     Style::Dim);
    return;
  }
  console.out.line(
      fmt::format(", set by {} at {}", text_at(reward, "set_by"), text_at(reward, "set_at")));
  print_figures(console.out, protocol::head_from_json(head));
}

void show_default(Console& console) { print_default(console, ApiClient().get(kRewardRoute)); }
void reset(Console& console) { print_default(console, ApiClient().remove(kRewardRoute)); }

void set_default(Console& console, const std::string& head) {
  const hub::ModelSource source =
      head == protocol::kBuiltinRanker ? hub::ModelSource() : hub::parse_model(head);
  const ApiClient api;
  print_default(console, source.is_folder() ? make_default_reward(api, source.folder, console)
                                            : api.put(kRewardRoute, {{"reward_model", head}}));
}

}  // namespace

Command reward_command() {
  const auto head = std::make_shared<std::string>();
  return {.name = "reward",
          .summary = "Show or change the reward model that new submissions get by default",
          .examples = {"reward", "reward set ./my-reward", "reward reset"},
          .run = show_default,
          .subcommands = {
              {.name = "set",
               .summary = "Make a head the default, if it beats chance and every trivial rule",
               .examples = {"reward set ./my-reward"},
               .arguments = {{"HEAD", head.get(),
                              "What `train reward` wrote: a folder, or org/name", "", true}},
               .run = [head](Console& console) { set_default(console, *head); }},
              {.name = "reset",
               .summary = "Go back to the server's reward_model setting",
               .examples = {"reward reset"},
               .run = reset}}};
}

}  // namespace paddock::cli
