#pragma once

#include <curl/curl.h>

#include <memory>

#include "base/net/http_client.h"
#include "base/net/url.h"

// The inside of http::Client: one exchange through libcurl.
namespace paddock::http {

// What libcurl needs to keep a connection open between exchanges. One thread at a time uses it.
struct Line {
  Line();

  // Whether the connection of its last exchange is still open.
  bool is_connected() const;

  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi;
  std::unique_ptr<CURL, void (*)(CURL*)> easy;
  curl_socket_t socket = CURL_SOCKET_BAD;  // which `multi` owns
};

// Behaves as Client::stream does. `url` is the request's, parsed.
Response transfer(Line& line, const Url& url, const Request& request, const Receiver& receiver);

}  // namespace paddock::http
