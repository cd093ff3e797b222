#include "storage/hub/listing.h"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/json/json_values.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "storage/hub/names.h"

namespace paddock::hub {
namespace {

constexpr int kMaxPages = 1000;
constexpr std::string_view kIndex = "model.safetensors.index.json";

// The files that Paddock reads, and the weight formats for which it can suggest a conversion.
constexpr auto kUsualNames = std::to_array<std::string_view>({"adapter_config.json",
                                                              "adapter_model.safetensors",
                                                              "added_tokens.json",
                                                              "chat_template.jinja",
                                                              "chat_template.json",
                                                              "config.json",
                                                              "generation_config.json",
                                                              "head.json",
                                                              "head.safetensors",
                                                              "hf_quant_config.json",
                                                              "merges.txt",
                                                              "model.safetensors",
                                                              kIndex,
                                                              "preprocessor_config.json",
                                                              "processor_config.json",
                                                              "pytorch_model.bin",
                                                              "pytorch_model.bin.index.json",
                                                              "quant_config.json",
                                                              "quantize_config.json",
                                                              "special_tokens_map.json",
                                                              "tekken.json",
                                                              "tokenizer.json",
                                                              "tokenizer.model",
                                                              "tokenizer.model.v3",
                                                              "tokenizer.model.v7",
                                                              "tokenizer_config.json",
                                                              "video_preprocessor_config.json",
                                                              "vocab.json",
                                                              "vocab.txt"});

// A refusal that gives the hub's reason is final. Any other may only mean that the route is
// missing, and gives null.
Json read_reply(const Connection& hub, const Exchange& answer) {
  const http::Response& response = answer.response;
  if (response.status == 401 || response.header("X-Error-Code")) hub.refuse(answer);
  return response.ok() ? parse_if_json(response.body) : Json();
}

// From `Link: <url>; rel="next"`.
std::string next_page(const Exchange& answer) {
  const std::string links = answer.response.header("Link").value_or("");
  for (const std::string_view link : split(links, '<')) {
    const size_t end = link.find('>');
    if (end == std::string_view::npos || !link.substr(end).contains("next")) continue;
    return resolve_url(answer.url, link.substr(0, end));
  }
  return "";
}

void add_tree_entry(const Json& entry, Listing& listing) {
  if (text_member(entry, "type") != "file") return;
  const Json& size = member(entry, "size");
  Json& file = listing.files[text_member(entry, "path")];
  file = {{"size", size.is_number_unsigned() ? size : Json(0)},
          {"blob_id", text_member(entry, "oid")}};
  if (const Json& large = member(entry, "lfs"); large.is_object()) {
    file["lfs_sha256"] = text_member(large, "oid");
    file["lfs_size"] = file["size"];
    // A gated repository hides these hashes from a caller who may not have the files.
    if (!is_hash(text_member(large, "oid"))) listing.is_complete = false;
  }
  if (entry.contains("xetHash")) file["xet_hash"] = text_member(entry, "xetHash");
}

std::optional<Listing> read_tree(const Connection& hub, std::string_view commit) {
  Listing listing{.is_complete = true};
  std::string url = hub.api_url(fmt::format("tree/{}?recursive=true", commit));
  for (int page = 0; page < kMaxPages; ++page) {
    const Exchange answer = hub.request("GET", url);
    const Json entries = read_reply(hub, answer);
    if (!entries.is_array()) return std::nullopt;
    for (const Json& entry : entries) add_tree_entry(entry, listing);
    url = next_page(answer);
    if (url.empty()) return listing;
  }
  fail(ErrorKind::Invalid, "the repository's list of files has over {} pages", kMaxPages);
}

// Mirrors say 403 as well as 404 for a file that they do not have.
void add_if_present(const Connection& hub, std::string_view commit, std::string_view name,
                    Listing& listing) {
  if (!is_relative_name(name)) {
    listing.files[name] = Json::object();  // for files_of to refuse
    return;
  }
  const Exchange answer = hub.request("HEAD", hub.file_url(commit, name));
  const http::Response& head = answer.response;
  if (head.status == 404 || (head.status == 403 && !head.header("X-Error-Code"))) return;
  if (head.status >= 400) hub.refuse(answer, name);
  const std::string size =
      head.header("X-Linked-Size").value_or(head.header("Content-Length").value_or(""));
  const std::string hash = hash_in(answer.hub_head);
  listing.files[name] = {{"size", std::max<int64_t>(parse_integer(size).value_or(0), 0)},
                         {hash.size() == kSha256Digits ? "lfs_sha256" : "blob_id", hash}};
}

std::set<std::string> shard_names(const Connection& hub, std::string_view commit) {
  const Json index = read_reply(hub, hub.request("GET", hub.file_url(commit, kIndex)));
  std::set<std::string> names;
  for (const Json& name : member(index, "weight_map")) {
    if (name.is_string()) names.insert(name.get<std::string>());
  }
  return names;
}

}  // namespace

std::string hash_in(const http::Response& response) {
  const std::string tag =
      response.header("X-Linked-Etag").value_or(response.header("ETag").value_or(""));
  const std::string hash = replace_all(replace_all(tag, "W/", ""), "\"", "");
  return is_hash(hash) ? hash : "";
}

Revision resolve_revision(const Connection& hub, std::string_view revision) {
  const Exchange answer = hub.request("GET", hub.api_url("revision/" + escape_url_part(revision)));
  if (const Json info = read_reply(hub, answer); is_commit(text_member(info, "sha"))) {
    Revision found{.commit = text_member(info, "sha")};
    for (const Json& file : member(info, "siblings")) {
      found.names.push_back(text_member(file, "rfilename"));
    }
    return found;
  }
  Exchange head;
  for (const std::string_view name : {"adapter_config.json", "head.json", "config.json"}) {
    head = hub.request("HEAD", hub.file_url(revision, name));
    const std::string commit = head.hub_head.header("X-Repo-Commit").value_or("");
    if (is_commit(commit)) return {.commit = commit};
    if (head.response.ok() && is_commit(revision)) return {.commit = std::string(revision)};
  }
  hub.refuse(head);
}

// A gated repository shows anyone its listing, its README and its licence.
void require_download(const Connection& hub, std::string_view commit,
                      const std::vector<ModelFile>& files) {
  if (files.empty()) return;
  const ModelFile& guarded = *std::ranges::max_element(files, {}, [](const ModelFile& file) {
    return std::tuple(file.holds_weights(), file.name.ends_with(".json"), file.size);
  });
  const Exchange answer = hub.request("HEAD", hub.file_url(commit, guarded.name));
  if (answer.response.status >= 400) hub.refuse(answer);
}

Listing list_files(const Connection& hub, const Revision& revision) {
  if (auto tree = read_tree(hub, revision.commit)) return *std::move(tree);
  Listing listing;
  const auto look_for = [&](const auto& names) {
    for (const auto& name : names) add_if_present(hub, revision.commit, name, listing);
  };
  if (!revision.names.empty()) {
    look_for(revision.names);
    return listing;
  }
  look_for(kUsualNames);
  if (listing.files.contains(kIndex)) look_for(shard_names(hub, revision.commit));
  return listing;
}

}  // namespace paddock::hub
