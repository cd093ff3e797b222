#pragma once

#include <string_view>

#include "base/net/http_routes.h"
#include "worker/service.h"

// Each is defined in the file of its name. The service must outlive the routes.
namespace paddock::worker {

// /reply, /score, /judge, /tokenize, /info, /metrics and the probes.
void add_own_routes(http::Routes& routes, Service& service);
void add_openai_routes(http::Routes& routes, Service& service);
void add_kserve_routes(http::Routes& routes, Service& service);

// Whether a failure there has KServe's shape, in which `error` is a string.
bool is_kserve_path(std::string_view path);

// For /reply and KServe: a submission's, but one candidate.
inline protocol::ReplyRequest reply_defaults() { return {.params = {.best_of = 1}}; }

}  // namespace paddock::worker
