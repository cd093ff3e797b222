#include "server/web/listing.h"

#include <algorithm>

#include "base/json/json_path.h"
#include "base/net/url.h"
#include "base/rounding.h"
#include "base/strings.h"

namespace paddock::web {
namespace {

std::string query_of(const std::map<std::string, std::string>& parameters) {
  std::string query;
  for (const auto& [name, value] : parameters) {
    if (value.empty()) continue;
    query += fmt::format("{}{}={}", query.empty() ? '?' : '&', name, escape_url_part(value));
  }
  return query;
}

bool is_less(const Json& left, const Json& right) {
  if (!left.is_string() || !right.is_string()) return left < right;
  return to_lower(text_at(left, "")) < to_lower(text_at(right, ""));
}

}  // namespace

Listing::Listing(const Visit& visit, Layout layout)
    : layout_(std::move(layout)),
      sorted_(layout_.columns.front()),
      descends_(sorted_.descends_first),
      page_(parse_integer(visit.query("page")).value_or(1)) {
  for (const auto& names : {layout_.filters, layout_.parameters, {"q", "sort"}}) {
    for (const std::string& name : names) given_[name] = visit.query(name);
  }
  const std::string& sort = given_["sort"];
  for (const Column& column : layout_.columns) {
    if (sort != column.name && sort != "-" + column.name) continue;
    sorted_ = column;
    descends_ = sort.starts_with('-');
  }
}

bool Listing::matches(const Json& row) const {
  for (const std::string& name : layout_.filters) {
    const std::string& wanted = given_.at(name);
    if (!wanted.empty() && text_at(row, name) != wanted) return false;
  }
  std::string text;
  for (const std::string& path : layout_.searched) text += to_lower(text_at(row, path)) + " ";
  const std::string words = to_lower(given_.at("q"));
  return std::ranges::all_of(split(words, ' '), [&](auto word) { return text.contains(word); });
}

std::vector<Json> Listing::select(Json rows) const {
  std::vector<Json> selected;
  for (Json& row : rows) {
    if (matches(row)) selected.push_back(std::move(row));
  }
  std::ranges::stable_sort(selected, [&](const Json& first, const Json& second) {
    const Json& left = json_at(first, sorted_.path);
    const Json& right = json_at(second, sorted_.path);
    if (left.is_null() || right.is_null()) return !left.is_null();
    return descends_ ? is_less(right, left) : is_less(left, right);
  });
  return selected;
}

size_t Listing::first_row(size_t selected) const {
  const auto pages = static_cast<int64_t>(std::max<size_t>(divide_up(selected, kRowsPerPage), 1));
  return (std::clamp<int64_t>(page_, 1, pages) - 1) * kRowsPerPage;
}

Json Listing::page_of(std::span<const Json> selected) const {
  const std::span<const Json> rest = selected.subspan(first_row(selected.size()));
  return Json::array_t(rest.begin(), rest.begin() + std::min(rest.size(), kRowsPerPage));
}

Json Listing::describe(size_t selected) const {
  const size_t first = first_row(selected);
  const size_t end = std::min(first + kRowsPerPage, selected);
  const size_t page = first / kRowsPerPage + 1;
  Json listing{{"given", given_},
               {"query", query_of(given_)},
               {"total", selected},
               {"first", first + 1},
               {"last", end},
               {"previous", page > 1 ? Json(link("page", std::to_string(page - 1))) : Json()},
               {"next", end < selected ? Json(link("page", std::to_string(page + 1))) : Json()}};
  for (const Column& column : layout_.columns) {
    const bool is_sorted = column.name == sorted_.name;
    const bool would_descend = is_sorted ? !descends_ : column.descends_first;
    const char* order = descends_ ? "descending" : "ascending";
    listing["columns"][column.name] = {
        {"order", is_sorted ? order : "none"},
        {"link", link("sort", (would_descend ? "-" : "") + column.name)}};
  }
  return listing;
}

std::string Listing::link(const std::string& name, std::string value) const {
  std::map<std::string, std::string> parameters = given_;
  parameters[name] = std::move(value);
  return layout_.path + query_of(parameters);
}

}  // namespace paddock::web
