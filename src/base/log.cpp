#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <nlohmann/json.hpp>

#include <atomic>

#include "base/json/json.h"

namespace paddock::log {
namespace {

constexpr const char* kTextPattern = "%Y-%m-%d %H:%M:%S %^%l%$ %v";
constexpr const char* kJsonPattern =
    R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l","message":%v})";

struct Log {
  Log() { logger.set_pattern(kTextPattern); }

  spdlog::logger logger{"paddock", std::make_shared<spdlog::sinks::stderr_color_sink_mt>()};
  std::atomic<Format> format{Format::Text};
};

Log& process_log() {
  static Log log;
  return log;
}

spdlog::level::level_enum to_spdlog(Level level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
}

}  // namespace

void configure(Level min, Format format) {
  Log& log = process_log();
  log.logger.set_level(to_spdlog(min));
  log.logger.set_pattern(format == Format::Json ? kJsonPattern : kTextPattern);
  log.format = format;
}

void write(Level level, std::string_view message) {
  Log& log = process_log();
  if (!log.logger.should_log(to_spdlog(level))) return;
  const std::string line =
      log.format == Format::Json ? dump_json(Json(message)) : std::string(message);
  log.logger.log(to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace paddock::log
