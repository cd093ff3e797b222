#pragma once

#include <string>

#include "base/json/json.h"

namespace paddock::text {

// A JSON Schema as llguidance is to read it.
// - A Json sorts its keys, but a model writes properties in the schema's order, and reasons better
//   if that is their author's. The list `required` still has it, so properties follow that.
// - A `format` that the library does not know is only a remark, as the standard has it.
// - A `oneOf` with a `discriminator`, as pydantic writes a tagged union, becomes `anyOf`.
std::string schema_text(const Json& schema);

}  // namespace paddock::text
