// What libFuzzer calls.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <random>
#include <string>
#include <string_view>

#include "base/log.h"

// One of fuzz/targets.h. CMakeLists.txt writes this function for each program.
void run_target(std::string_view bytes);

namespace {

// clang-format off
constexpr auto kAwkwardValues = std::to_array<std::string_view>({
    "0", "1", "2", "3", "-1", "0.5", "255", "1024", "65536", "262144", "2147483647", "2147483648",
    "-2147483648", "4294967296", "9223372036854775807", "-9223372036854775808",
    "18446744073709551615", "1e-320", "1e-50", "1e-40", "1e38", "1e39", "1e308", "-1e308", "nan",
    "inf", "null", "true", "false", "\"\"", "\"a\"", "\"\\u0000\"", "[]", "[0]", "[[]]", "[null]",
    "[\"a\",1]", "{}", "{\"a\":1}", ""});
// clang-format on

// Most changes of a byte only break a text's syntax. Changing one whole value reaches the code that
// uses it.
std::optional<std::string> with_awkward_value(std::string text, std::minstd_rand& random) {
  const size_t mark = text.find_first_of(":,[>", random() % (text.size() + 1));
  const size_t start = text.find_first_not_of(":,> ", mark);
  if (start == std::string::npos) return std::nullopt;
  const size_t bracket = std::string_view("[{").find(text[start]);
  const bool is_group = bracket != std::string_view::npos && random() % 2 == 0;
  const size_t end =
      is_group ? text.find("]}"[bracket], start) + 1 : text.find_first_of(",]}<\n", start);
  if (end < start) return std::nullopt;
  return text.replace(start, end - start, kAwkwardValues[random() % kAwkwardValues.size()]);
}

// The same for GGUF, where a key is followed by a type and a value: U32, I32 and F32 have 4 bytes.
std::optional<std::string> with_awkward_number(std::string file, std::minstd_rand& random) {
  constexpr auto kNumbers = std::to_array<uint32_t>(
      {0, 1, 2, 3, 64, 4096, 1U << 18U, 1U << 27U, 0x7FFFFFFF, 0xFFFFFFFF, 0x00800000, 0x3F800000,
       0xBF800000, 0x7F7FFFFF, 0x7F800000});  // these are f32
  for (size_t at = 1 + random() % file.size(); at + 8 <= file.size(); ++at) {
    const bool is_type =
        file[at] >= 4 && file[at] <= 6 && file.compare(at + 1, 3, "\0\0\0", 3) == 0;
    if (!is_type || file[at - 1] < 'a') continue;
    if (random() % 4 == 0) file[at] = static_cast<char>(4 + random() % 3);
    std::memcpy(&file[at + 4], &kNumbers[random() % kNumbers.size()], sizeof(uint32_t));
    return file;
  }
  return std::nullopt;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_bytes);

int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  paddock::log::configure(paddock::log::Level::Error, paddock::log::Format::Text);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_bytes, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 2 == 0) {
    const std::string input(reinterpret_cast<const char*>(data), size);
    const auto changed = input.starts_with("GGUF") ? with_awkward_number(input, random)
                                                   : with_awkward_value(input, random);
    if (changed && changed->size() <= max_bytes) {
      std::ranges::copy(*changed, data);
      return changed->size();
    }
  }
  return LLVMFuzzerMutate(data, size, max_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  run_target({reinterpret_cast<const char*>(data), size});
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
