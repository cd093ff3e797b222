#pragma once

#include <stop_token>

#include "domain/protocol/job_event.h"
#include "storage/hub/model_source.h"
#include "storage/hub/settings.h"

namespace paddock::convert {

// The revision and the key that plan_job would give a trained head. A head pins its backbone, so
// that is not opened, and a stored artifact can be found without the hub. Throws Invalid for any
// other model.
protocol::JobPlan plan_head(const hub::ModelSource& model, const hub::Settings& settings,
                            const std::stop_token& stop);

}  // namespace paddock::convert
