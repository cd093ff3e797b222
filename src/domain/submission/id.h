#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"

namespace paddock::submission {

// The name in lower case, with a dash for all but letters and digits. Submissions that share a slug
// share one run of version numbers.
std::string slug_of(std::string_view repo);

// "slug_vN" if that fits 32 characters; else "slug_H_vN" with the slug cut to make it 32, where H
// comes from a hash of `repo`.
std::string make_id(std::string_view repo, int version);

// "blend_<five random letters>_<date>".
std::string make_blend_id(Time now);

// Whether a name has the form of either kind of id, so that no alias may take it.
bool looks_like_id(std::string_view name);

}  // namespace paddock::submission
