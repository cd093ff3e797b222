#include "server/web/routes/browser.h"

#include "base/strings.h"
#include "server/store/operations/keys.h"

namespace paddock::web {

SessionCookie::SessionCookie(store::Sql& sql, bool has_tls)
    : name_(replace_all(store::list_keys(sql).at(0).id, "key_", "paddock_")), has_tls_(has_tls) {}

std::optional<std::string> SessionCookie::read(const http::Call& call) const {
  const std::string cookies = call.header("Cookie").value_or("");
  const std::string start = name_ + "=";
  for (const std::string_view piece : split(cookies, ';')) {
    const std::string_view cookie = trim(piece);
    if (cookie.starts_with(start)) return std::string(cookie.substr(start.size()));
  }
  return std::nullopt;
}

void SessionCookie::set(const http::Call& call, const access::Token& token,
                        http::Reply& reply) const {
  write(call, token.secret, access::kSessionLife, reply);
}

void SessionCookie::clear(const http::Call& call, http::Reply& reply) const {
  write(call, "", {}, reply);
}

void SessionCookie::write(const http::Call& call, std::string_view value, std::chrono::seconds life,
                          http::Reply& reply) const {
  const std::optional<std::string> origin = call.header("Origin");
  const bool is_secure = origin ? origin->starts_with("https://") : has_tls_;
  // Lax, so that a link to a card works from a chat message.
  reply.headers.emplace_back(
      "Set-Cookie", fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}", name_, value,
                                life.count(), is_secure ? "; Secure" : ""));
}

// A form cannot send this header, and another site's script may only after a preflight request,
// which this server never approves.
void require_own_page(const http::Call& call) {
  const bool is_own = call.header("X-Paddock-Page").has_value() &&
                      call.header("Sec-Fetch-Site").value_or("same-origin") == "same-origin";
  if (is_own) return;
  fail(ErrorKind::Denied,
       "only Paddock's own pages may use a session; any other client sends a key");
}

// Chaiverse's client sends it in a header of its own for a leaderboard.
std::optional<std::string> key_of(const http::Call& call) {
  return call.bearer_key().or_else([&] { return call.header("developer_key"); });
}

access::Caller admit(access::Guard& guard, const SessionCookie& cookie, const http::Call& call,
                     access::Action action) {
  const std::optional<std::string> key = key_of(call);
  if (key || call.method() == "GET" || call.method() == "HEAD") return guard.admit(key, action);
  const std::optional<std::string> token = cookie.read(call);
  if (!token && !call.header("X-Paddock-Page")) return guard.admit(key, action);
  require_own_page(call);
  return guard.admit_session(token, action);
}

}  // namespace paddock::web
