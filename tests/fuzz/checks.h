#pragma once

#include <functional>
#include <initializer_list>
#include <source_location>
#include <string_view>

#include "base/error.h"
#include "base/os/files.h"

namespace paddock::fuzz {

// Throws what no target catches.
void expect(bool holds, std::source_location place = std::source_location::current());

// Runs `step`, which may refuse its input with an Error of one of these kinds. False if it did.
bool passes(const std::function<void()>& step,
            std::initializer_list<ErrorKind> refusals = {ErrorKind::Invalid});

// A file that lasts until the process ends, or until its name is used again.
Path scratch_file(std::string_view name, std::string_view content = "");

}  // namespace paddock::fuzz
