#pragma once

#include "domain/submission/spec.h"

namespace paddock::submission {

// The body that submits `spec` again, with `overrides` laid over it as a JSON merge patch. Naming
// another model also ends what was said about the old one. Throws Invalid for anything but an
// object.
Json with_overrides(const Spec& spec, const Json& overrides);

// Ends the pins of the base and the reward model in `body`, where `overrides` names one anew.
void unpin_overridden(Json& body, const Json& overrides);

}  // namespace paddock::submission
