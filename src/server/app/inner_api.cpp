#include "server/app/inner_api.h"

#include <nlohmann/json.hpp>

#include "base/net/url.h"
#include "base/strings.h"
#include "server/platform/platform.h"

namespace paddock::app {
namespace {

class InnerCall final : public http::Call {
 public:
  InnerCall(const http::Call& outer, const http::Routes& patterns, std::string_view target)
      : outer_(outer),
        target_(target),
        path_(target.substr(0, target.find('?'))),
        query_(target.substr(std::min(path_.size() + 1, target.size()))),
        match_(patterns.match(method_, path_)) {}

  const http::Route* route() const { return match_.route; }

  const std::string& method() const override { return method_; }
  const std::string& target() const override { return target_; }
  const std::string& path() const override { return path_; }
  const std::string& peer() const override { return outer_.peer(); }
  const std::string& id() const override { return outer_.id(); }
  std::optional<std::string> header(std::string_view) const override { return std::nullopt; }
  const std::string& body() override { return body_; }
  void receive(uint64_t, const http::BodySink&) override {}
  bool client_gone() const override { return outer_.client_gone(); }

  std::optional<std::string> query(std::string_view name) const override {
    const std::string start = fmt::format("{}=", name);
    for (const std::string_view pair : split(query_, '&')) {
      if (pair.starts_with(start)) return unescape_url_part(pair.substr(start.size()));
    }
    return std::nullopt;
  }

  const std::string& parameter(std::string_view name) const override {
    return match_.parameters.at(std::string(name));
  }

 private:
  const http::Call& outer_;
  std::string method_ = "GET";
  std::string body_;
  std::string target_;
  std::string path_;
  std::string query_;
  http::Routes::Match match_;
};

}  // namespace

InnerApi::InnerApi(platform::Platform& platform)
    : platform_(platform), routes_(api::all_routes(platform.settings)) {
  for (const api::Route& route : routes_) patterns_.add(route.method, route.pattern, {});
}

Json InnerApi::get(const http::Call& outer, const std::optional<access::Caller>& viewer,
                   std::string_view target) const {
  InnerCall call(outer, patterns_, target);
  if (call.route() == nullptr) fail(ErrorKind::NotFound, "there is no route {}", call.path());
  const api::Route& route = routes_.at(call.route() - patterns_.all().data());
  const access::Caller caller = viewer.value_or(access::Caller{.role = access::Role::Voter});
  if (route.action) require_role(caller, *route.action);
  return Json::parse(route.handle(platform_, call, caller).body);
}

}  // namespace paddock::app
