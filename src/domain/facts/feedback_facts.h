#pragma once

#include "domain/facts/facts.h"

namespace paddock::facts {

// What an app's users did about the submission's replies. One of `measured_sections`.
Section feedback_section(const Json& card);

}  // namespace paddock::facts
