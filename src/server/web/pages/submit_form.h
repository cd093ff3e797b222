#pragma once

#include "base/json/json.h"

namespace paddock::web {

// What the submit form's templates need, whoever asks: `controls`, which holds lists for
// parts/field.html, and the `defaults` and `formatters` that its script fills them with.
Json submit_form();

}  // namespace paddock::web
