#include "storage/hub/connection.h"

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/net/url.h"
#include "base/strings.h"

namespace paddock::hub {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxRedirects = 10;
constexpr std::chrono::seconds kMaxWait = 15min;

bool is_redirect(const http::Response& response) {
  return response.status / 100 == 3 && response.header("Location");
}

// From `Retry-After: 55`, or from `RateLimit: "api";r=0;t=55`.
std::optional<std::chrono::seconds> wait_asked_for(const http::Response& response) {
  std::optional<int64_t> seconds = parse_integer(response.header("Retry-After").value_or(""));
  const std::string limit = response.header("RateLimit").value_or("");
  for (const std::string_view part : split(limit, ';')) {
    if (seconds || response.status != 429 || !trim(part).starts_with("t=")) continue;
    seconds = parse_integer(split(trim(part).substr(2), ',')[0]);
  }
  if (!seconds || *seconds < 0) return std::nullopt;
  return std::chrono::seconds(*seconds);
}

}  // namespace

bool Exchange::is_transient() const {
  const int status = response.status;
  // Storage refuses a signed address that has expired, and the hub will sign another.
  if (!from_the_hub && status >= 400 && status != 416) return true;
  return status == 0 || status == 408 || status == 429 || (status >= 500 && status != 501);
}

std::string Exchange::describe() const {
  if (response.status == 0) return breakage;
  return fmt::format("{} answered {}", parse_url(url).host, response.status);
}

Connection::Connection(ModelSource source, Settings settings, std::stop_token stop)
    : source_(std::move(source)), settings_(std::move(settings)), stop_(std::move(stop)) {
  while (settings_.endpoint.ends_with('/')) settings_.endpoint.pop_back();
  const std::optional<Reader>& reader = settings_.policy.reader;
  if (reader && (!reader->token.empty() || !reader->may_borrow_token(source_.repo))) {
    settings_.token = reader->token;
  }
}

std::string Connection::api_url(std::string_view rest) const {
  return fmt::format("{}/api/models/{}/{}", settings_.endpoint, source_.repo, rest);
}

std::string Connection::file_url(std::string_view revision, std::string_view name) const {
  return fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, source_.repo,
                     escape_url_part(revision), escape_url_path(name));
}

Exchange Connection::exchange(std::string_view method, std::string url,
                              const http::Headers& headers, const http::Receiver* receiver) const {
  const Url endpoint = parse_url(settings_.endpoint);
  Exchange answer;
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    answer.url = url;
    answer.from_the_hub = parse_url(url).same_origin(endpoint);
    http::Request request{.method = std::string(method),
                          .url = url,
                          .headers = headers,
                          .silence_timeout = settings_.silence_limit,
                          .stop = stop_};
    request.headers.emplace_back("Accept-Encoding", "identity");
    if (answer.from_the_hub && !settings_.token.empty()) {
      request.headers.emplace_back("Authorization", "Bearer " + settings_.token);
    }
    try {
      answer.response = receiver ? client_.stream(request, *receiver) : client_.send(request);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unavailable) throw;
      check_stop();
      answer.response = {};
      answer.breakage = error.what();
      return answer;
    }
    if (answer.from_the_hub) answer.hub_head.headers = answer.response.headers;
    if (!is_redirect(answer.response)) return answer;
    if (method == "HEAD" && answer.response.header("X-Linked-Size")) return answer;
    url = resolve_url(url, *answer.response.header("Location"));
  }
  fail(ErrorKind::Unavailable, "{} redirects without end; check HF_ENDPOINT", displayable_url(url));
}

Exchange Connection::request(std::string_view method, const std::string& url) const {
  for (int failures = 1;; ++failures) {
    Exchange answer = exchange(method, url);
    // A mirror may send every request on to another host, whose refusal is then final.
    answer.from_the_hub = true;
    if (!answer.is_transient()) return answer;
    wait_to_retry(answer, failures);
  }
}

void Connection::wait_to_retry(const Exchange& failed, int failures) const {
  const std::optional<std::chrono::seconds> asked = wait_asked_for(failed.response);
  if (asked > kMaxWait) {
    fail(ErrorKind::Unavailable,
         "the hub asks us to wait {} s before fetching {}; try again then, or set HF_TOKEN for a "
         "higher limit",
         asked->count(), source_.repo);
  }
  if (failures >= settings_.attempts) {
    fail(ErrorKind::Unavailable,
         "cannot fetch {} after {} tries ({}); check the network and HF_ENDPOINT, then try again: "
         "what has arrived is kept",
         source_.repo, failures, failed.describe());
  }
  const std::chrono::milliseconds wait = asked ? *asked : 250ms * (1 << std::min(failures, 7));
  log::warning("{}; trying again in {:.1f} s", failed.describe(), Seconds(wait).count());
  settings_.wait ? settings_.wait(wait) : pause(wait);
}

void Connection::pause(std::chrono::milliseconds time) const {
  sleep_for(time, stop_);
  check_stop();
}

void Connection::check_stop() const {
  if (stop_.stop_requested()) fail(ErrorKind::Unavailable, "fetching {} was stopped", source_.repo);
}

void Connection::refuse(const Exchange& answer, std::string_view file) const {
  const int status = answer.response.status;
  const std::string code = answer.response.header("X-Error-Code").value_or("");
  const std::string said = answer.response.header("X-Error-Message").value_or("");
  const std::string& repo = source_.repo;
  const bool is_shared = settings_.policy.reader.has_value();
  const std::string_view token = is_shared ? "hf_auth_token" : "HF_TOKEN (or hf_auth_token)";
  const std::string_view or_ask =
      is_shared ? ", or ask an admin to add it to the server's allowed_repos" : "";
  if (code == "GatedRepo") {
    fail(ErrorKind::Denied,
         "{} is gated: accept its licence at {}, and set {} to a token of that account{}", repo,
         displayable_url(settings_.endpoint + "/" + repo), token, or_ask);
  }
  if (code == "RevisionNotFound") {
    fail(ErrorKind::NotFound, "{} has no branch, tag or commit '{}'; check the revision", repo,
         source_.revision);
  }
  if (status == 401 && code.empty() && !settings_.token.empty() &&
      (said.contains("Invalid credentials") || said.contains("token"))) {
    fail(ErrorKind::Denied, "the hub does not accept the token; make a new one, or unset {}",
         token);
  }
  if (status == 404 && code != "RepoNotFound" && !file.empty()) {
    fail(ErrorKind::NotFound, "{} has no file {}", to_string(source_), file);
  }
  if (status == 401 || status == 404) {
    fail(ErrorKind::NotFound,
         "the hub has no model {}, or it is private; check the spelling, or set {} to a token that "
         "may read it{}",
         to_string(source_), token, or_ask);
  }
  if (status == 403) {
    fail(ErrorKind::Denied,
         "the hub refuses to serve {} (403){}; check the spelling, and that your token and your "
         "mirror allow this model",
         to_string(source_), said.empty() ? "" : ": " + excerpt(said, 200));
  }
  fail(ErrorKind::Unavailable, "cannot fetch {}: {}, which a hub should not; check HF_ENDPOINT",
       repo, answer.describe());
}

}  // namespace paddock::hub
