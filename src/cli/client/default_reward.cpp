#include "cli/client/default_reward.h"

#include <nlohmann/json.hpp>

#include "cli/client/folder_upload.h"
#include "domain/protocol/head.h"
#include "storage/hub/model_source.h"

namespace paddock::cli {

Json make_default_reward(const ApiClient& api, const Path& folder, Console& console) {
  const hub::ModelSource source = hub::parse_model(folder.string());
  // The server checks both again, but a refusal should not cost an upload.
  const std::optional<protocol::Head> head = protocol::find_head(folder);
  if (!head || head->kind != protocol::HeadKind::Reward) {
    fail(ErrorKind::Invalid, "{} is not a reward head; fit one with `{}`", folder.string(),
         command_line("train reward -o DIR"));
  }
  protocol::require_beats_baselines(head->reward, source.repo);
  PendingUploads sent(api);
  const std::string upload = sent.upload_folder(folder, UploadScope::Everything, console.err);
  Json adopted = api.put(kRewardRoute, {{"reward_model", source.repo}, {"reward_upload", upload}});
  sent.keep();
  return adopted;
}

}  // namespace paddock::cli
