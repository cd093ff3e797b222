#pragma once

#include <gtest/gtest.h>

// It uses std::aligned_storage, which C++23 deprecates.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>
#pragma GCC diagnostic pop

#include <cstdlib>
#include <string>
#include <vector>

#include "base/os/machine.h"

// Property tests, with RapidCheck. They try the same cases in every run, unless asked for others:
//   RC_PARAMS="seed=7 max_success=10000" build/tests/text_test
namespace paddock {

// RapidCheck would draw a seed. Of two in its parameters, it takes the later.
inline const bool kPropertiesAreSeeded =
    ::setenv("RC_PARAMS", ("seed=1 " + environment_variable("RC_PARAMS").value_or("")).c_str(),
             1) == 0;

// Both ends included, and evenly from the first case on. It shrinks towards `min`.
template <typename Number>
rc::Gen<Number> number_between(Number min, Number max) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange<Number>(min, max + 1));
}

// Up to `max` items, whose number grows from case to case. It shrinks by dropping any of them.
template <typename Item>
rc::Gen<std::vector<Item>> list_of(rc::Gen<Item> item, int max) {
  return rc::gen::scale(
      static_cast<double>(max) / rc::kNominalSize,
      rc::gen::container<std::vector<Item>>(rc::gen::resize(rc::kNominalSize, std::move(item))));
}

inline rc::Gen<std::string> text_of(std::vector<std::string> parts, int max_parts) {
  return rc::gen::map(list_of(rc::gen::elementOf(std::move(parts)), max_parts),
                      [](const std::vector<std::string>& chosen) {
                        std::string text;
                        for (const std::string& part : chosen) text += part;
                        return text;
                      });
}

}  // namespace paddock
