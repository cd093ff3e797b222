#pragma once

#include <string_view>

namespace paddock {

std::string_view version();

}  // namespace paddock
