#pragma once

#include <optional>
#include <string>

#include "base/net/http_routes.h"
#include "server/access/guard.h"
#include "server/access/sessions.h"

// What tells a browser's requests from any other client's.
namespace paddock::web {

class SessionCookie {
 public:
  // `has_tls` is for a server that speaks it itself; a proxy's shows in the request.
  SessionCookie(store::Sql& sql, bool has_tls);

  std::optional<std::string> read(const http::Call& call) const;
  void set(const http::Call& call, const access::Token& token, http::Reply& reply) const;
  void clear(const http::Call& call, http::Reply& reply) const;

 private:
  void write(const http::Call& call, std::string_view value, std::chrono::seconds life,
             http::Reply& reply) const;

  // It differs between installations, as a browser shares cookies among a host's ports.
  std::string name_;
  bool has_tls_;
};

// Throws Denied unless a script of one of our own pages sent the request.
void require_own_page(const http::Call& call);

std::optional<std::string> key_of(const http::Call& call);

// The caller of an API route: by their key, or else by their session. A session opens no GET route,
// since some of those change things, and a link on any site can make a browser send a GET.
access::Caller admit(access::Guard& guard, const SessionCookie& cookie, const http::Call& call,
                     access::Action action);

}  // namespace paddock::web
