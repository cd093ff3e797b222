#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "base/net/http_routes.h"
#include "server/arena/ratings/snapshot.h"

// The parameters in a URL. An empty one, as a form sends it, counts as absent. Each throws Invalid.
namespace paddock::api {

std::optional<std::string> query_text(const http::Call& call, std::string_view name);

std::optional<std::string> query_choice(const http::Call& call, std::string_view name,
                                        std::initializer_list<std::string_view> choices);

std::optional<bool> query_flag(const http::Call& call, std::string_view name);

// `board`, which is the people's if it is absent.
arena::Board query_board(const http::Call& call);

// From 0 to `max`.
std::optional<int> query_count(const http::Call& call, std::string_view name,
                               int max = 1'000'000'000);

}  // namespace paddock::api
