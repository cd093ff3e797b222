#pragma once

#include <fmt/format.h>

#include <string_view>

// The process's own log, on stderr. Any thread may write to it.
namespace paddock::log {

enum class Level { Debug, Info, Warning, Error };
enum class Format { Text, Json };

void configure(Level min, Format format);
void write(Level level, std::string_view message);

template <typename... Args>
void debug(fmt::format_string<Args...> message, Args&&... args) {
  write(Level::Debug, fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
void info(fmt::format_string<Args...> message, Args&&... args) {
  write(Level::Info, fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
void warning(fmt::format_string<Args...> message, Args&&... args) {
  write(Level::Warning, fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
void error(fmt::format_string<Args...> message, Args&&... args) {
  write(Level::Error, fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace paddock::log
