#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/crypto/hash.h"
#include "base/net/http_server.h"

namespace paddock::hub {

inline const std::string kCommit(40, 'c');

inline http::Reply bare(int status, std::vector<std::pair<std::string, std::string>> headers = {}) {
  return {.status = status, .headers = std::move(headers)};
}

// Serves the repository org/model as the hub does: small files itself, weights through a redirect
// to storage on another port. `fault` may answer any request in its place.
class FakeHub {
 public:
  struct Seen {
    std::string method, path, range, token;
  };

  std::map<std::string, std::string> files = {{"config.json", "{}"},
                                              {"model.safetensors", weights()}};
  std::string commit = kCommit;
  std::function<std::optional<http::Reply>(http::Call&)> fault;

  static std::string weights() {
    std::string bytes;
    for (int i = 0; i < 20'000; ++i) bytes += std::to_string(i);
    return bytes;
  }

  std::string url() const { return hub_.url(); }

  std::vector<Seen> seen(std::string_view part_of_path = "") const {
    const std::scoped_lock lock(mutex_);
    std::vector<Seen> matching = seen_;
    std::erase_if(matching, [&](const Seen& each) { return !each.path.contains(part_of_path); });
    return matching;
  }

  Json tree() const {
    Json entries = Json::array({{{"type", "directory"}, {"path", "original"}}});
    for (const auto& [name, bytes] : files) {
      Json entry = {
          {"type", "file"}, {"path", name}, {"size", bytes.size()}, {"oid", blob_id(bytes)}};
      if (is_large(name)) entry["lfs"] = {{"oid", sha256(bytes)}};
      entries.push_back(entry);
    }
    return entries;
  }

  static http::Reply content(const http::Call& call, const std::string& bytes) {
    const std::string range = call.header("Range").value_or("");
    if (range.empty()) return {.body = bytes};
    const size_t start = std::stoul(range.substr(range.find('=') + 1));
    if (start >= bytes.size()) return bare(416);
    return {.status = 206,
            .body = bytes.substr(start),
            .headers = {{"Content-Range",
                         fmt::format("bytes {}-{}/{}", start, bytes.size() - 1, bytes.size())}}};
  }

 private:
  static bool is_large(std::string_view name) { return name.ends_with(".safetensors"); }

  static std::string blob_id(const std::string& bytes) {
    Hasher hasher(Hasher::Algorithm::Sha1);
    hasher.update(fmt::format("blob {}{}{}", bytes.size(), '\0', bytes));
    return hasher.finish();
  }

  http::Reply resolve(http::Call& call) const {
    const std::string& name = call.parameter("name");
    if (!files.contains(name)) return bare(404, {{"X-Error-Code", "EntryNotFound"}});
    const std::string& bytes = files.at(name);
    http::Reply reply = content(call, bytes);
    reply.headers.emplace_back("ETag", fmt::format("\"{}\"", blob_id(bytes)));
    if (is_large(name)) {
      reply = bare(302, {{"Location", storage_.url() + "/storage/" + name + "?signature=secret"},
                         {"X-Linked-Etag", fmt::format("\"{}\"", sha256(bytes))},
                         {"X-Linked-Size", std::to_string(bytes.size())}});
    }
    reply.headers.emplace_back("X-Repo-Commit", commit);
    return reply;
  }

  http::Routes routes() {
    http::Routes routes;
    const auto add = [&](std::string pattern, const http::Handler& usual) {
      routes.add("GET", std::move(pattern), [this, usual](http::Call& call) {
        const std::scoped_lock lock(mutex_);
        seen_.push_back({call.method(), call.path(), call.header("Range").value_or(""),
                         call.bearer_key().value_or("")});
        const std::optional<http::Reply> reply = fault ? fault(call) : std::nullopt;
        return reply ? *reply : usual(call);
      });
    };
    add("/api/models/org/model/revision/{revision}", [this](http::Call&) {
      Json info = {{"sha", commit}};
      for (const auto& [name, bytes] : files) info["siblings"].push_back({{"rfilename", name}});
      return http::json_reply(info);
    });
    add("/api/models/org/model/tree/{commit}",
        [this](http::Call&) { return http::json_reply(tree()); });
    add("/org/model/resolve/{revision}/{name...}",
        [this](http::Call& call) { return resolve(call); });
    add("/storage/{name...}",
        [this](http::Call& call) { return content(call, files.at(call.parameter("name"))); });
    add("/{other...}", [](http::Call&) { return bare(401); });
    return routes;
  }

  mutable std::recursive_mutex mutex_;
  std::vector<Seen> seen_;
  http::Server storage_{routes()};
  http::Server hub_{routes()};
};

}  // namespace paddock::hub
