#pragma once

#include "server/access/guard.h"
#include "server/pipeline/pipeline.h"

namespace paddock::pipeline {

// Throws unless the caller may use all that a submission names: its folders, its endpoint, its
// uploads and its members. It comes before anything is read from those, even for a preview.
void check_intake(const Pipeline& pipeline, const access::Guard& guard,
                  const access::Caller& caller, const submission::Spec& spec);

}  // namespace paddock::pipeline
