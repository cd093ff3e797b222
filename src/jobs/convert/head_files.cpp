#include "jobs/convert/head_files.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/embedded.h"
#include "base/error.h"
#include "domain/protocol/judge.h"
#include "jobs/convert/tokenizer/tokenizer_copies.h"
#include "jobs/convert/weight_files.h"

namespace paddock::convert {

EmbeddedFolder embedded_builtin_ranker();
EmbeddedFolder embedded_default_judge();

hub::ModelSource parse_judge(std::string_view text) {
  if (text == protocol::kDefaultJudge) return {.repo = std::string(text)};
  return hub::parse_model(text);
}

hub::ModelSource parse_reward_model(std::string_view text) {
  if (text != protocol::kBuiltinRanker && text != "default") return hub::parse_model(text);
  return {.repo = std::string(protocol::kBuiltinRanker)};
}

hub::Snapshot open_model(hub::ModelSource model, const hub::Settings& settings,
                         const std::stop_token& stop, std::optional<TemporaryFolder>& scratch) {
  const bool is_judge = model.repo == protocol::kDefaultJudge;
  if (!model.is_folder() && (is_judge || model.repo == protocol::kBuiltinRanker)) {
    model = {.repo = model.repo, .folder = scratch.emplace().path()};
    const EmbeddedFolder head = is_judge ? embedded_default_judge() : embedded_builtin_ranker();
    for (const EmbeddedFile& file : head.files) {
      write_file(model.folder / file.path, file.content);
    }
  }
  return {std::move(model), settings, stop};
}

std::optional<protocol::Head> read_head(hub::Snapshot& snapshot) {
  if (snapshot.find(protocol::kHeadFile) == nullptr) return std::nullopt;
  protocol::Head head =
      protocol::head_from_json(read_json_file(snapshot.fetch(protocol::kHeadFile)));
  if (snapshot.find(protocol::kHeadWeightsFile) == nullptr) {
    fail(ErrorKind::Invalid, "{} is a head without its {}; copy the whole folder",
         to_string(snapshot.source()), protocol::kHeadWeightsFile);
  }
  return head;
}

hub::ModelSource backbone_of(const protocol::Head& head, const hub::Snapshot& snapshot) {
  if (head.backbone.copied_files.empty()) {
    return hub::parse_repo(head.backbone.repo + "@" + head.backbone.revision);
  }
  hub::ModelSource own = snapshot.source();
  if (!own.is_folder()) own.revision = snapshot.revision();
  return own;
}

Product head_product() {
  return {"a trained head", [](const Path& folder) {
            const std::optional<protocol::Head> head = protocol::find_head(folder);
            if (!head) return std::vector<std::string>();
            std::vector<std::string> names = head->backbone.copied_files;
            names.emplace_back(protocol::kHeadFile);
            names.emplace_back(protocol::kHeadWeightsFile);
            return names;
          }};
}

std::vector<std::string> copy_backbone(const hub::ModelSource& backbone, const Path& folder) {
  hub::Snapshot snapshot(backbone, {});
  std::vector<std::string> names = find_weight_files(snapshot);
  const std::vector<std::string_view> tokenizer_files = tokenizer_files_of(snapshot);
  for (const hub::ModelFile& file : snapshot.files()) {
    if (file.name.ends_with(".safetensors.index.json") ||
        std::ranges::contains(tokenizer_files, file.name)) {
      names.push_back(file.name);
    }
  }
  for (const std::string& name : names) {
    std::error_code error;
    std::filesystem::copy_file(snapshot.fetch(name), folder / name, error);
    if (error) fail_on_file("write", folder / name, error.value());
  }
  return names;
}

}  // namespace paddock::convert
