#pragma once

#include <string>
#include <string_view>

// Texts that look the same and differ in their bytes. All take and give UTF-8.
namespace paddock {

// Unicode's form NFC: "e" and a combining accent, as a Mac may save them, become "é".
std::string composed(std::string_view text);

// A quick look. If false, `composed` would change nothing.
bool may_be_decomposed(std::string_view text);

// For comparing names: one spelling for every case, width and form of accent, in any script.
std::string case_folded(std::string_view text);

}  // namespace paddock
