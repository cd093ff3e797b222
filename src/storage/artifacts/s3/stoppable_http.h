#pragma once

#include <memory>

namespace Aws::Http {
class HttpClientFactory;
}  // namespace Aws::Http

namespace paddock::artifacts {

// Makes the SDK's own libcurl clients, but these ask a request's continue handler once a second.
// The SDK asks only when bytes pass, so a store that is silent would hold up a stop.
std::shared_ptr<Aws::Http::HttpClientFactory> stoppable_http_factory();

}  // namespace paddock::artifacts
