#include "model/vllm/log_reader.h"

#include <gmock/gmock.h>

#include <csignal>

namespace paddock::vllm {
namespace {

using testing::HasSubstr;

constexpr std::string_view kEcho =
    "(APIServer pid=7) RuntimeError: Engine core initialization failed. See root cause above.";

LogReader after(std::initializer_list<std::string_view> lines) {
  LogReader reader;
  for (const std::string_view line : lines) reader.read(line);
  return reader;
}

std::string from_core(std::string_view text, std::string_view level = "ERROR") {
  return fmt::format("(EngineCore pid=9) {} 05-01 12:00:00 [core.py:1] {}", level, text);
}

TEST(LogReader, TheCauseIsTheEnginesExceptionAndNotItsEcho) {
  const Error error =
      after({from_core("ImportError: no flash_attn", "WARNING"),
             from_core("Traceback (most recent call last):"), from_core("    raise KeyError(name)"),
             from_core("KeyError: 'layers.0.mlp.gate'\r"), kEcho})
          .explain({.code = 1}, true);
  EXPECT_EQ(error.kind(), ErrorKind::Invalid);
  EXPECT_STREQ(error.what(), "vLLM failed while loading: KeyError: 'layers.0.mlp.gate'");
}

TEST(LogReader, AValidationErrorIsExplainedByItsNextLine) {
  const Error error =
      after({"(APIServer pid=7) pydantic_core._pydantic_core.ValidationError: 1 validation error",
             "(APIServer pid=7)   Value error, no such architecture [type=value_error, input=x]",
             "(APIServer pid=7)     For further information visit the docs"})
          .explain({.code = 1}, true);
  EXPECT_STREQ(error.what(), "vLLM failed while loading: Value error, no such architecture");
}

TEST(LogReader, LackOfMemoryMayPassAndSoIsNotTheModelsFault) {
  const Error error = after({from_core("torch.OutOfMemoryError: CUDA out of memory."), kEcho})
                          .explain({.code = 1}, true);
  EXPECT_EQ(error.kind(), ErrorKind::Unavailable);
  EXPECT_THAT(error.what(), HasSubstr("CUDA out of memory"));
}

TEST(LogReader, AKillIsNotBlamedOnAnEarlierException) {
  const LogReader reader = after({from_core("ValueError: a bad request")});
  EXPECT_THAT(reader.explain({.signal = SIGKILL}, false).what(), HasSubstr("killed by signal 9"));
}

TEST(LogReader, AnEngineThatDiesWithoutAWordWasProbablyKilled) {
  const Error error = after({kEcho}).explain({.code = 1}, true);
  EXPECT_EQ(error.kind(), ErrorKind::Unavailable);
  EXPECT_THAT(error.what(), HasSubstr("engine process died while loading"));
}

TEST(LogReader, AnErrorThatItLivedThroughIsForgotten) {
  LogReader reader = after({from_core("dtype=bf16, device_config=cuda, seed=0", "INFO"),
                            from_core("ValueError: a bad request")});
  reader.forget_errors();
  EXPECT_STREQ(reader.explain({.code = 3}, false).what(), "vLLM exited with status 3");
  EXPECT_EQ(reader.device(), "cuda");
}

TEST(LogReader, AHugeLineIsCut) {
  const Error error = after({std::string(1'000'000, 'a') + "Error: b"}).explain({.code = 1}, true);
  EXPECT_LT(std::string_view(error.what()).size(), 1000);
}

}  // namespace
}  // namespace paddock::vllm
