#include "server/web/routes/page_routes.h"

#include <nlohmann/json.hpp>

#include "base/encoding/utf8.h"
#include "base/json/field_reader.h"
#include "base/net/url.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "server/platform/platform.h"
#include "server/web/site_source.h"

namespace paddock::web {
namespace {

using access::Action;

// Nothing inline and nothing from elsewhere; no frame around us; no string becomes HTML.
constexpr const char* kSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types own-pages";

http::Reply browser_reply(std::string body, std::string_view content_type,
                          const char* caching = "no-store") {
  return {.content_type = std::string(content_type),
          .body = std::move(body),
          .headers = {{"Cache-Control", caching},
                      {"Content-Security-Policy", kSecurityPolicy},
                      {"Referrer-Policy", "same-origin"},
                      {"X-Content-Type-Options", "nosniff"}}};
}

http::Reply html_reply(std::string_view html, int status = 200) {
  http::Reply reply = browser_reply(to_valid_utf8(html), "text/html; charset=utf-8");
  reply.status = status;
  return reply;
}

http::Reply redirect(std::string_view path) {
  return {.status = 303,
          .headers = {{"Location", std::string(path)}, {"Cache-Control", "no-store"}}};
}

std::string sign_in_on_the_way_to(std::string_view target) {
  return target == "/" ? "/ui/sign-in" : "/ui/sign-in?next=" + escape_url_part(target);
}

// Any thread may call.
class Pages {
 public:
  Pages(platform::Platform& platform, SessionCookie cookie)
      : platform_(platform),
        cookie_(std::move(cookie)),
        sites_(environment_variable("PADDOCK_WEB_FOLDER")) {}

  http::Reply page(const Page& page, http::Call& call) const {
    return answer(call, page, [&](Visit& visit) {
      if (page.pattern.contains("{id}")) visit.id = call.parameter("id");
      return html_reply(sites_.current()->render(page, visit));
    });
  }

  http::Reply csv(http::Call& call) const {
    return answer(call, pages().front(), [](const Visit& visit) {
      // Without the byte order mark, Excel does not read a file as UTF-8.
      http::Reply reply =
          browser_reply("\uFEFF" + leaderboard_csv(visit), "text/csv; charset=utf-8");
      reply.headers.emplace_back("Content-Disposition", "attachment; filename=leaderboard.csv");
      return reply;
    });
  }

  http::Reply unknown_page(http::Call& call) const {
    return answer(call, Page(), [](const Visit&) -> http::Reply {
      fail(ErrorKind::NotFound, "there is no page at this address");
    });
  }

  // Another version's address gets this one's file, for a browser that meets two during an upgrade.
  http::Reply asset(http::Call& call) const {
    const auto site = sites_.current();
    const std::optional<Asset> asset = site->find_asset(call.parameter("path"));
    if (!asset) fail(ErrorKind::NotFound, "there is no such asset");
    const bool is_current = call.parameter("version") == site->version();
    return browser_reply(std::string(asset->content), asset->content_type,
                         is_current ? "max-age=31536000, immutable" : "no-store");
  }

  http::Reply sign_in(http::Call& call) const {
    require_own_page(call);
    const std::string secret = read_secret(call.json());
    http::Reply reply = browser_reply("", "application/json");
    std::optional<access::Caller> viewer = find_viewer(call);
    // Opening an invite makes no new voter of one who is here already.
    if (!viewer || !access::is_invite(*platform_.database, secret)) {
      const access::Token token =
          access::open_session(*platform_.database, secret, platform_.clock.now());
      cookie_.set(call, token, reply);
      viewer = platform_.guard.find_session(token.secret);
    }
    reply.body = dump_json({{"home", home_of({.viewer = viewer})}});
    return reply;
  }

  http::Reply sign_out(http::Call& call) const {
    require_own_page(call);
    access::close_session(*platform_.database, cookie_.read(call).value_or(""),
                          platform_.clock.now());
    http::Reply reply = browser_reply("{}", "application/json");
    cookie_.clear(call, reply);
    return reply;
  }

 private:
  static std::string read_secret(const Json& body) {
    Problems problems;
    FieldReader fields(body, problems);
    std::string secret;
    if (fields.require("secret", secret) && trim(secret).empty())
      fields.complain("secret", "is empty");
    problems.raise("sign in");
    // A whole link may have been pasted.
    const size_t link_end = secret.find(access::sign_in_path(""));
    return std::string(trim(
        link_end == std::string::npos ? secret : secret.substr(secret.find('#', link_end) + 1)));
  }

  std::optional<access::Caller> find_viewer(const http::Call& call) const {
    return platform_.guard.find_session(cookie_.read(call));
  }

  // Admits the viewer, and shows any error as a page.
  http::Reply answer(http::Call& call, const Page& page,
                     const std::function<http::Reply(Visit&)>& make) const {
    Visit visit{.platform = &platform_,
                .is_board_public = platform_.settings.arena.public_leaderboard,
                .query = [&](std::string_view name) { return call.query(name).value_or(""); }};
    try {
      visit.viewer = find_viewer(call);
      if (const std::optional<Action> action = action_for(page, visit)) {
        if (!visit.viewer) return redirect(sign_in_on_the_way_to(call.target()));
        if (call.path() == "/" && !visit.may(*action)) return redirect(home_of(visit));
        platform_.guard.admit_session(cookie_.read(call), *action);
      }
      if (visit.viewer) call.set_tenant(visit.viewer->tenant());
      call.reserve_for_listing();
      return make(visit);
    } catch (const std::exception& error) {
      const ErrorKind kind = kind_of(error);
      if (kind == ErrorKind::Internal) log::error("request {}: {}", call.id(), error.what());
      return html_reply(sites_.current()->render_failure(kind, error.what(), visit),
                        http_status(kind));
    }
  }

  platform::Platform& platform_;
  SessionCookie cookie_;
  SiteSource sites_;
};

}  // namespace

void add_page_routes(http::Routes& routes, platform::Platform& platform,
                     const SessionCookie& cookie) {
  const auto handler = std::make_shared<const Pages>(platform, cookie);
  for (const Page& page : pages()) {
    routes.add("GET", std::string(page.pattern), std::bind_front(&Pages::page, handler, page));
  }
  routes.add("GET", "/ui/leaderboard.csv", std::bind_front(&Pages::csv, handler));
  routes.add("GET", "/ui/assets/{version}/{path...}", std::bind_front(&Pages::asset, handler));
  routes.add("GET", "/ui/{rest...}", std::bind_front(&Pages::unknown_page, handler));
  routes.add("POST", "/ui/session", std::bind_front(&Pages::sign_in, handler));
  routes.add("DELETE", "/ui/session", std::bind_front(&Pages::sign_out, handler));
}

}  // namespace paddock::web
