#include "server/deploy/kube/api.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/json/json_values.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "server/deploy/kube/fields.h"

namespace paddock::deploy::kube {
namespace {

constexpr std::string_view kWriting = "?fieldManager=paddock&fieldValidation=Strict";
constexpr Seconds kMarginOfExpiry{10};
constexpr int kNotFound = 404;
constexpr int kConflict = 409;

std::string message_of(const http::Response& response) {
  const std::string message = text(parse_if_json(response.body), "message");
  return excerpt(message.empty() ? trim(response.body) : message, 2000);
}

void require_success(const http::Response& response, const Resource& resource) {
  if (response.ok()) return;
  const std::string message = message_of(response);
  // Server-side apply reports an object that does not fit the schema as 500.
  // A webhook's refusal is 403, as a missing right is.
  if (response.status == 400 || response.status == 422 || message.contains("typed patch object") ||
      message.contains("denied the request")) {
    fail(ErrorKind::Invalid, "Kubernetes refused the {}: {}", resource.kind, message);
  }
  if (response.status == 401) {
    fail(ErrorKind::Unavailable, "Kubernetes does not accept the server's credentials; renew them");
  }
  if (response.status == 403 && !message.contains("exceeded quota")) {
    fail(ErrorKind::Denied, "Kubernetes: {}; the Helm chart's Role has the rights that are needed",
         message);
  }
  if (response.status == kNotFound) {
    fail(ErrorKind::Invalid, "Kubernetes: {}; check the namespace, and that KServe is installed",
         message);
  }
  fail(ErrorKind::Unavailable, "Kubernetes answered {} for {}: {}", response.status,
       resource.plural, message);
}

Json object_in(const http::Response& response, const Resource& resource) {
  require_success(response, resource);
  return parse_json(response.body, "the answer of Kubernetes");
}

}  // namespace

Api::Api(CredentialSource source, const std::string& name_space)
    : source_(std::move(source)), credentials_(read_credentials(source_)) {
  source_.context = credentials_.context;  // `kubectl config use-context` must not move us
  name_space_ = name_space.empty() ? credentials_.name_space : name_space;
}

std::optional<Json> Api::find(const Resource& resource, std::string_view name) const {
  const http::Response response = call("GET", path_of(resource, name));
  if (response.status == kNotFound) return std::nullopt;
  return object_in(response, resource);
}

std::vector<Json> Api::list(const Resource& resource, std::string_view label_selector,
                            std::string_view field_selector) const {
  const std::string path =
      fmt::format("{}?labelSelector={}&fieldSelector={}", path_of(resource),
                  escape_url_part(label_selector), escape_url_part(field_selector));
  const Json listing = object_in(call("GET", path), resource);
  const Json& items = field(listing, "items");
  return items.is_array() ? items.get<std::vector<Json>>() : std::vector<Json>();
}

std::optional<Json> Api::create(const Resource& resource, const Json& object) const {
  const http::Response response =
      call("POST", path_of(resource).append(kWriting), dump_json(object));
  if (response.status == kConflict) return std::nullopt;
  return object_in(response, resource);
}

Json Api::apply(const Resource& resource, const Json& object) const {
  const std::string path = path_of(resource, name_of(object)).append(kWriting) + "&force=true";
  return object_in(call("PATCH", path, dump_json(object)), resource);
}

void Api::dry_run(const Resource& resource, const Json& object) const {
  const std::string path = path_of(resource).append(kWriting) + "&dryRun=All";
  require_success(call("POST", path, dump_json(object)), resource);
}

void Api::remove(const Resource& resource, const Json& object) const {
  // A Secret is deleted at once: it has no pods to wait for, and its name may be needed again.
  Json options{{"propagationPolicy", resource.kind == kSecrets.kind ? "Background" : "Foreground"}};
  if (!uid_of(object).empty()) options["preconditions"] = {{"uid", uid_of(object)}};
  const http::Response response =
      call("DELETE", path_of(resource, name_of(object)), dump_json(options));
  if (response.status != kNotFound && response.status != kConflict) {
    require_success(response, resource);
  }
}

std::string Api::read_log(std::string_view pod, std::string_view container,
                          std::string_view since) const {
  std::string path =
      fmt::format("{}/log?container={}&timestamps=true", path_of(kPods, pod), container);
  if (!since.empty()) path += "&sinceTime=" + escape_url_part(since);
  http::Response response = call("GET", path);
  if (response.status == 400 || response.status == kNotFound) {
    fail(ErrorKind::Unavailable, "the log of {} cannot be read: {}", pod, message_of(response));
  }
  require_success(response, kPods);
  return std::move(response.body);
}

std::string Api::path_of(const Resource& resource, std::string_view name) const {
  return fmt::format("/{}/{}/namespaces/{}/{}{}{}", resource.version.contains('/') ? "apis" : "api",
                     resource.version, escape_url_part(name_space_), resource.plural,
                     name.empty() ? "" : "/", escape_url_part(name));
}

Credentials Api::credentials(bool were_refused) const {
  const std::scoped_lock lock(mutex_);
  const std::string& expiry = credentials_.good_until;
  const std::string shortly = format_timestamp(after(system_clock().now(), kMarginOfExpiry));
  if (were_refused || (!expiry.empty() && expiry <= shortly)) {
    credentials_ = read_credentials(source_);
  }
  return credentials_;
}

http::Response Api::call(std::string method, const std::string& path, std::string body) const {
  const char* const type = method == "PATCH" ? "application/apply-patch+yaml" : "application/json";
  http::Request request{.method = std::move(method),
                        .body = std::move(body),
                        .silence_timeout = std::chrono::seconds(30)};
  const auto send = [&](const Credentials& given) {
    request.url = given.server + path;
    request.tls = given.tls;
    request.headers = {{"Content-Type", type}};
    if (!given.token.empty()) {
      request.headers.emplace_back("Authorization", "Bearer " + given.token);
    }
    return http_.send(request);
  };
  const http::Response response = send(credentials(false));
  return response.status == 401 ? send(credentials(true)) : response;
}

}  // namespace paddock::deploy::kube
