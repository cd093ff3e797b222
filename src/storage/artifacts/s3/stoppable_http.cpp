#include "storage/artifacts/s3/stoppable_http.h"

#include <aws/core/http/HttpClientFactory.h>
#include <aws/core/http/URI.h>
#include <aws/core/http/curl/CurlHttpClient.h>
#include <aws/core/http/standard/StandardHttpRequest.h>
#include <curl/curl.h>

namespace paddock::artifacts {
namespace {

using Aws::Http::HttpRequest;
using Aws::Utils::RateLimits::RateLimiterInterface;

class StoppableHttpClient final : public Aws::Http::CurlHttpClient {
 public:
  using CurlHttpClient::CurlHttpClient;

  std::shared_ptr<Aws::Http::HttpResponse> MakeRequest(
      const std::shared_ptr<HttpRequest>& request, RateLimiterInterface* read_limiter,
      RateLimiterInterface* write_limiter) const override {
    current_request() = request.get();
    return CurlHttpClient::MakeRequest(request, read_limiter, write_limiter);
  }

 protected:
  void OverrideOptionsOnConnectionHandle(CURL* handle) const override {
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, &should_abort);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, current_request());
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  }

 private:
  // The SDK does not say which request a handle is for, but sets it up within MakeRequest.
  static const HttpRequest*& current_request() {
    thread_local const HttpRequest* request = nullptr;
    return request;
  }

  static int should_abort(void* data, curl_off_t /*to_receive*/, curl_off_t /*received*/,
                          curl_off_t /*to_send*/, curl_off_t /*sent*/) {
    const auto* request = static_cast<const HttpRequest*>(data);
    const auto& may_continue = request->GetContinueRequestHandler();
    return may_continue && !may_continue(request) ? 1 : 0;
  }
};

class StoppableHttpFactory final : public Aws::Http::HttpClientFactory {
 public:
  void InitStaticState() override { Aws::Http::CurlHttpClient::InitGlobalState(); }

  std::shared_ptr<Aws::Http::HttpClient> CreateHttpClient(
      const Aws::Client::ClientConfiguration& configuration) const override {
    return std::make_shared<StoppableHttpClient>(configuration);
  }

  std::shared_ptr<HttpRequest> CreateHttpRequest(
      const Aws::String& uri, Aws::Http::HttpMethod method,
      const Aws::IOStreamFactory& make_stream) const override {
    return CreateHttpRequest(Aws::Http::URI(uri), method, make_stream);
  }

  std::shared_ptr<HttpRequest> CreateHttpRequest(
      const Aws::Http::URI& uri, Aws::Http::HttpMethod method,
      const Aws::IOStreamFactory& make_stream) const override {
    auto request = std::make_shared<Aws::Http::Standard::StandardHttpRequest>(uri, method);
    request->SetResponseStreamFactory(make_stream);
    return request;
  }
};

}  // namespace

std::shared_ptr<Aws::Http::HttpClientFactory> stoppable_http_factory() {
  return std::make_shared<StoppableHttpFactory>();
}

}  // namespace paddock::artifacts
