#include "server/pipeline/stages/model_task.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/net/url.h"
#include "server/store/models/default_rewards.h"
#include "server/store/models/submissions.h"
#include "storage/hub/fetch_policy.h"

namespace paddock::pipeline {
namespace {

// A repository goes as a URL, since the child would take "org/name" for a folder if there were one.
std::string unambiguous(const hub::ModelSource& source) {
  return source.is_folder() ? source.folder.string() : "https://huggingface.co/" + source.repo;
}

// A token is erased with its job, so earlier records are what shows that an owner once had access.
// Only the commits in question are listed, which keeps a cluster's Job the same from attempt to
// attempt.
std::set<std::string> commits_read_before(const Pipeline& pipeline,
                                          const submission::Record& record,
                                          const ModelChoice& model, const hub::Pins& pins) {
  std::set<std::string> read = record.outcome.access.commits;
  for (auto& earlier : store::list_submissions_of(pipeline.database, record.owner.name)) {
    read.merge(earlier.outcome.access.commits);
  }
  auto wanted = pins | std::views::values | std::ranges::to<std::set>();
  wanted.insert(model.commit.empty() ? model.source.revision : model.commit);
  std::erase_if(wanted, [&](const std::string& commit) { return !read.contains(commit); });
  return wanted;
}

void bind_to(const hub::FetchPolicy& policy, deploy::TaskSpec& task) {
  if (policy != hub::FetchPolicy()) task.secrets[hub::FetchPolicy::kVariable] = policy.encode();
}

}  // namespace

std::string tokenizer_argument(const hub::ModelSource& tokenizer) {
  const std::string page =
      tokenizer.revision.empty() ? "" : "/tree/" + escape_url_part(tokenizer.revision);
  return "--tokenizer=" + unambiguous(tokenizer) + page;
}

deploy::TaskSpec operator_task(const Pipeline& pipeline, std::vector<std::string> arguments,
                               const ModelChoice& model) {
  const std::string& revision = model.commit.empty() ? model.source.revision : model.commit;
  if (model.upload.empty() && !model.source.is_folder() && !revision.empty()) {
    arguments.push_back("--revision=" + revision);
  }
  arguments.emplace_back("--");
  arguments.push_back(model.upload.empty() ? unambiguous(model.source)
                                           : pipeline.uploads.folder_of(model.upload).string());
  return {.arguments = std::move(arguments), .stall_timeout = pipeline.options.stall_timeout};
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
  bind_to(policy, task);
  return task;
}

deploy::TaskSpec borrower_task(const Pipeline& pipeline, const submission::Record& record,
                               std::vector<std::string> arguments, const ModelChoice& model) {
  deploy::TaskSpec task = operator_task(pipeline, std::move(arguments), model);
  hub::Pins pins = record.pins();
  // Pins of repositories are dropped, since they would let a submitter choose what the server's
  // token reads. A folder's pin stays, as it can only cause a refusal.
  std::erase_if(pins, [](const auto& pin) { return !pin.first.starts_with('/'); });
  bind_to({.pins = pins}, task);
  return task;
}

bool borrows_reward(const Pipeline& pipeline, const submission::Record& record) {
  const submission::Reward& reward = record.spec.reward;
  if (record.owner.is_admin) return false;
  const auto was_default = [&](const submission::Record& any) {
    const submission::Reward& named = any.spec.reward;
    return any.outcome.access.borrowed_reward || named == pipeline.options.reward_model ||
           store::has_been_default_reward(pipeline.database,
                                          named.upload.empty() ? to_string(named) : named.upload);
  };
  // A resubmission names the commit that its original was pinned to.
  const auto is_original = [&](const submission::Record& earlier) {
    return earlier.pinned_spec().reward == reward && was_default(earlier);
  };
  return was_default(record) ||
         std::ranges::any_of(store::list_submissions_of(pipeline.database, record.owner.name),
                             is_original);
}

}  // namespace paddock::pipeline
