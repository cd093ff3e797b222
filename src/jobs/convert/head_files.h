#pragma once

#include <optional>
#include <stop_token>

#include "domain/protocol/head.h"
#include "jobs/convert/staging_folder.h"
#include "storage/hub/snapshot.h"

namespace paddock::convert {

// As hub::parse_model, but protocol::kDefaultJudge is that judge even beside a folder of its name.
hub::ModelSource parse_judge(std::string_view text);

// The same for protocol::kBuiltinRanker, which is also what "default" means here.
hub::ModelSource parse_reward_model(std::string_view text);

// A model's files. Those of a built-in head come out of the program, into `scratch`.
hub::Snapshot open_model(hub::ModelSource model, const hub::Settings& settings,
                         const std::stop_token& stop, std::optional<TemporaryFolder>& scratch);

// Nothing if these are not a trained head's files. Throws Invalid for a head that is not whole.
std::optional<protocol::Head> read_head(hub::Snapshot& snapshot);

// Where the backbone of a head is. It is never another folder than the head's own.
hub::ModelSource backbone_of(const protocol::Head& head, const hub::Snapshot& snapshot);

Product head_product();

// Copies what it takes to convert the model in a folder, and returns the files' names.
std::vector<std::string> copy_backbone(const hub::ModelSource& backbone, const Path& folder);

}  // namespace paddock::convert
