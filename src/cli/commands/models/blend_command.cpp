#include <memory>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "cli/client/follow.h"
#include "cli/commands.h"
#include "cli/flags/weights_flag.h"

namespace paddock::cli {
namespace {

struct BlendFlags {
  std::vector<std::string> members;
  std::optional<std::string> weights;
  std::optional<std::string> model_name;
  Waiting waiting;
};

void blend(Console& console, const BlendFlags& options) {
  Json body;
  if (options.weights) body["weights"] = read_weights(*options.weights);
  if (options.model_name) body["model_name"] = *options.model_name;
  ApiClient api;
  options.waiting.require_possible(api);
  for (const std::string& member : options.members) {
    body["submissions"].push_back(api.find_id(member));
  }
  const Json accepted = api.post("/models/submit_blend", body);
  for (const Json& warning : json_at(accepted, "warnings")) console.warn(text_at(warning, ""));
  options.waiting.conclude(api, console, text_at(accepted, "submission_id"));
}

}  // namespace

Command blend_command() {
  auto options = std::make_shared<BlendFlags>();
  return {
      .name = "blend",
      .summary = "Make a submission that draws one of several for each reply",
      .examples = {"blend ID1 ID2 --weights 3,1"},
      .arguments = {{.names = "ID",
                     .target = &options->members,
                     .help = "Deployed submissions",
                     .required = true,
                     .suggest = submission_ids},
                    {"--weights", &options->weights, "Their shares; equal by default", "W,W,..."},
                    {"--model-name", &options->model_name, "The name to display", "NAME"},
                    options->waiting.argument()},
      .run = [options](Console& console) { blend(console, *options); },
  };
}

}  // namespace paddock::cli
