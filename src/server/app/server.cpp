#include "server/app/server.h"

#include <nlohmann/json.hpp>

#include <thread>

#include "base/os/machine.h"
#include "base/strings.h"
#include "domain/protocol/errors.h"
#include "server/access/keys.h"
#include "server/api/routes.h"
#include "server/platform/platform.h"
#include "server/store/models/submissions.h"
#include "server/web/routes/browser.h"
#include "server/web/routes/page_routes.h"

namespace paddock::app {
namespace {

constexpr Metrics::Name kRequests{"paddock_http_requests_total", "Requests answered"};
constexpr Metrics::Name kRequestSeconds{"paddock_http_request_seconds", "Time to answer a request"};

std::chrono::milliseconds in_milliseconds(Seconds wait) {
  return std::chrono::ceil<std::chrono::milliseconds>(wait);
}

access::Caller identify(platform::Platform& platform, const web::SessionCookie& cookie,
                        const http::Call& call, const api::Route& route) {
  if (route.action) return web::admit(platform.guard, cookie, call, *route.action);
  if (!route.shows_leaderboard) return {};
  // A public board needs no key, but shows more to one that may read.
  try {
    return platform.guard.identify(web::key_of(call));
  } catch (const Error&) {
    return {};
  }
}

http::Routes guarded_routes(platform::Platform& platform) {
  http::Routes routes;
  const web::SessionCookie cookie(*platform.database, !platform.settings.tls_certificate.empty());
  for (const api::Route& route : api::all_routes(platform.settings)) {
    routes.add(route.method, route.pattern, [&platform, cookie, route](http::Call& call) {
      try {
        const access::Caller caller = identify(platform, cookie, call, route);
        if (!caller.key_id.empty()) call.set_tenant(caller.tenant());
        const bool is_probe = route.pattern == "/healthz" || route.pattern == "/readyz";
        if (route.method == "GET" && !is_probe) call.reserve_for_listing();
        return route.handle(platform, call, caller);
      } catch (const access::RateLimited& error) {
        http::Reply reply = http::json_reply(protocol::error_body(error.kind(), error.what()),
                                             http_status(error.kind()));
        reply.headers.emplace_back("Retry-After", std::to_string(error.wait().count()));
        return reply;
      }
    });
  }
  web::add_page_routes(routes, platform, cookie);
  return routes;
}

void account_for(Metrics& metrics, const http::Served& served) {
  const std::string route(served.pattern.empty() ? "none" : served.pattern);
  metrics.count(kRequests, 1, {{"route", route}, {"status", std::to_string(served.status)}});
  metrics.observe_seconds(kRequestSeconds, served.took.count(), {{"route", route}});
  log::write(served.status >= 500 ? log::Level::Warning : log::Level::Debug,
             fmt::format("request {}: {} {} from {} got {} in {:.1f} ms", served.call.id(),
                         served.call.method(), route, served.call.peer(), served.status,
                         served.took.count() * 1000));
}

http::ServerOptions http_options(platform::Platform& platform) {
  const platform::Settings& settings = platform.settings;
  return {
      .host = settings.host,
      .port = settings.port,
      .max_body_size = settings.max_body_size,
      .request_memory = settings.request_memory,
      .request_timeout = in_milliseconds(settings.request_timeout),
      .certificate = settings.tls_certificate,
      .private_key = settings.tls_key,
      .failure_reply =
          [](std::string_view, const http::Failure& failure) {
            return http::json_reply(protocol::error_body(failure.kind, failure.message));
          },
      .on_served =
          [&platform](const http::Served& served) { account_for(platform.metrics, served); },
  };
}

http::ServerOptions on_plain_loopback(http::ServerOptions options) {
  options.host = "127.0.0.1";
  options.port = 0;
  options.certificate.clear();
  options.private_key.clear();
  return options;
}

std::unique_ptr<platform::Platform> open_platform(const Path& folder, platform::Settings settings,
                                                  Server::Life life) {
  auto platform = std::make_unique<platform::Platform>(
      std::filesystem::absolute(folder), std::move(settings), life == Server::Life::Lasting);
  platform->guard.ensure_admin_key(environment_variable("PADDOCK_KEY"),
                                   Server::admin_key_file(folder));
  return platform;
}

}  // namespace

Server::Server(const Path& data_folder, platform::Settings settings, Life life)
    : platform_(open_platform(data_folder, std::move(settings), life)),
      http_(guarded_routes(*platform_), http_options(*platform_)) {
  if (platform_->settings.tls_certificate.empty()) return;
  loopback_.emplace(guarded_routes(*platform_), on_plain_loopback(http_options(*platform_)));
}

Server::~Server() = default;

const std::string& Server::local_key() const { return platform_->guard.local_key(); }

std::string Server::new_sign_in_url() const {
  const access::Caller admin = platform_->guard.admit(local_key(), access::Action::Administer);
  const access::Token link =
      access::issue_sign_in_link(*platform_->database, admin, platform_->clock.now());
  // A browser cannot open the address that stands for all of a machine's.
  const std::string origin =
      replace_all(replace_all(url(), "//0.0.0.0:", "//localhost:"), "//[::]:", "//localhost:");
  return origin + access::sign_in_path(link.secret);
}

void Server::resume(const std::string& submission_id) { platform_->notice_change(submission_id); }

std::string Server::ensure_submitted(const hub::ModelSource& model) {
  using submission::Status;
  for (const submission::Record& record : store::list_submissions(*platform_->database)) {
    const bool is_gone = record.status == Status::Failed || record.status == Status::TornDown;
    if (!is_gone && (record.spec.model == model || record.pinned_spec().model == model)) {
      return record.id;
    }
  }
  // Through the reader, so that it meets the same checks as any other.
  const auto [spec, note] =
      platform_->with_defaults(submission::read_spec({{"model_repo", hub::to_string(model)}}));
  std::string id =
      platform_->submissions.submit(spec, {std::string(access::kFirstAdmin), true}, {}, note);
  platform_->notice_change(id);
  return id;
}

void Server::drain() {
  const auto grace = in_milliseconds(platform_->settings.drain_timeout);
  std::jthread meanwhile;
  if (loopback_) meanwhile = std::jthread([&] { loopback_->stop(grace); });
  http_.stop(grace);
}

}  // namespace paddock::app
