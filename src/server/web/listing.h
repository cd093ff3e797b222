#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/web/visit.h"

namespace paddock::web {

inline constexpr size_t kRowsPerPage = 25;

struct Column {
  std::string name;  // in the address
  std::string path;  // of its value in a row
  bool descends_first = false;
};

// A long table, as its page's address asks for it: ?q=words&sort=-name&page=2 and filters.
class Listing {
 public:
  struct Layout {
    std::string path;                     // the page's
    std::vector<Column> columns;          // that it can be sorted by; the first is the default
    std::vector<std::string> searched;    // paths in a row
    std::vector<std::string> filters;     // parameters that the fields of those names must equal
    std::vector<std::string> parameters;  // others that its links keep
  };

  Listing(const Visit& visit, Layout layout);

  // The rows that match, in order. Those without the sorted value come last.
  std::vector<Json> select(Json rows) const;

  // Both are of the page asked for, or else of the nearest.
  size_t first_row(size_t selected) const;
  Json page_of(std::span<const Json> selected) const;

  // For templates: the parameters, each column's link, and what parts/paging.html shows.
  Json describe(size_t selected) const;

  // This page's address with one parameter changed, back at the first page.
  std::string link(const std::string& name, std::string value) const;

 private:
  bool matches(const Json& row) const;

  Layout layout_;
  std::map<std::string, std::string> given_;
  Column sorted_;
  bool descends_;
  int64_t page_;
};

}  // namespace paddock::web
