#include "pipeline/model_task.h"

#include <ranges>
#include <set>

#include "hub/fetch_policy.h"
#include "store/default_rewards.h"
#include "store/submissions.h"

namespace paddock::pipeline {
namespace {

// A repository goes as a URL, since the child would take "org/name" for a folder if there were one.
std::string unambiguous(const hub::ModelSource& source) {
  return source.is_folder() ? source.folder.string() : "https://huggingface.co/" + source.repo;
}

// A token is erased with its job, so the pins are what shows that an owner once had access. Only
// the commits in question are listed, which keeps a cluster's Job the same from attempt to attempt.
std::set<std::string> commits_read_before(const Pipeline& pipeline,
                                          const submission::Record& record,
                                          const ModelChoice& model, const hub::Pins& pins) {
  std::set<std::string> read = record.revisions_read();
  for (const auto& earlier : store::list_submissions_of(pipeline.database, record.owner.name)) {
    read.merge(earlier.revisions_read());
  }
  auto wanted = pins | std::views::values | std::ranges::to<std::set>();
  wanted.insert(model.commit.empty() ? model.source.revision : model.commit);
  std::erase_if(wanted, [&](const std::string& commit) { return !read.contains(commit); });
  return wanted;
}

}  // namespace

deploy::TaskSpec operator_task(const Pipeline& pipeline, std::vector<std::string> arguments,
                               const ModelChoice& model) {
  const std::string& revision = model.commit.empty() ? model.source.revision : model.commit;
  if (model.upload.empty() && !model.source.is_folder() && !revision.empty()) {
    arguments.push_back("--revision=" + revision);
  }
  arguments.emplace_back("--");
  arguments.push_back(model.upload.empty() ? unambiguous(model.source)
                                           : pipeline.uploads.folder_of(model.upload).string());
  return {.arguments = std::move(arguments), .most_silence = pipeline.options.most_silence};
}

deploy::TaskSpec owner_task(const Pipeline& pipeline, const submission::Record& record,
                            std::vector<std::string> arguments, const ModelChoice& model) {
  deploy::TaskSpec task = operator_task(pipeline, std::move(arguments), model);
  const std::string& token = record.spec.hub_token;
  hub::FetchPolicy policy{.pins = record.pins()};
  if (!record.owner.is_admin) {
    policy.reader = {token, pipeline.options.allowed_repos,
                     commits_read_before(pipeline, record, model, policy.pins)};
  } else if (!token.empty()) {
    task.secrets["HF_TOKEN"] = token;
  }
  if (policy != hub::FetchPolicy()) task.secrets[hub::FetchPolicy::kVariable] = policy.encode();
  return task;
}

bool borrows_reward(const Pipeline& pipeline, const submission::Record& record) {
  const submission::Reward& reward = record.spec.reward;
  if (record.owner.is_admin) return false;
  if (!reward.upload.empty()) {
    return store::has_been_default_reward(pipeline.database, reward.upload);
  }
  // Any commit of it, since a resubmission names the one that it was pinned to.
  const hub::ModelSource& setting = pipeline.options.reward_model.model;
  return (setting.repo == reward.model.repo && setting.folder == reward.model.folder) ||
         store::has_been_default_reward(pipeline.database, to_string(reward));
}

}  // namespace paddock::pipeline
