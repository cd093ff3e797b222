#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/error.h"

namespace paddock {

// EXPECT_THAT([&] { parse(""); }, fails_with(ErrorKind::Invalid, "is empty"));
inline auto fails_with(ErrorKind kind, const std::string& words) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::kind, kind),
                     testing::Property(&Error::what, testing::HasSubstr(words))));
}

}  // namespace paddock
