#include "cli/commands/arena/fresh_ratings.h"

#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/json/json_path.h"

namespace paddock::cli {

Json get_fresh_ratings(const ApiClient& api, std::string_view path) {
  constexpr int kMaxWaits = 4;
  constexpr std::chrono::milliseconds kWait(300);
  Json reply = api.get(path);
  for (int i = 0; i < kMaxWaits && json_at(reply, "fit.up_to_date") == false; ++i) {
    std::this_thread::sleep_for(kWait);
    reply = api.get(path);
  }
  return reply;
}

}  // namespace paddock::cli
