#pragma once

#include "base/net/http_routes.h"
#include "server/web/routes/browser.h"

namespace paddock::platform {
struct Platform;
}

namespace paddock::web {

// The web pages, their assets, and signing in and out. None is part of the API that clients use.
void add_page_routes(http::Routes& routes, platform::Platform& platform,
                     const SessionCookie& cookie);

}  // namespace paddock::web
