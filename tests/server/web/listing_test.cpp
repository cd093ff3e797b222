#include "server/web/listing.h"

namespace paddock::web {
namespace {

using testing::ElementsAre;

Listing listing_for(std::map<std::string, std::string> query) {
  const Visit visit{.query = [&](std::string_view name) { return query[std::string(name)]; }};
  return {visit,
          {.path = "/models",
           .columns = {{"name", "name"}, {"score", "score", true}},
           .searched = {"name", "owner"},
           .filters = {"owner"}}};
}

std::vector<std::string> names_for(std::map<std::string, std::string> query) {
  const Json rows = Json::parse(R"([{"name": "beta", "owner": "ann", "score": null},
                                    {"name": "Gamma", "owner": "bo", "score": 10},
                                    {"name": "alpha", "owner": "ann", "score": 9.5}])");
  std::vector<std::string> names;
  for (const Json& row : listing_for(std::move(query)).select(rows)) names.push_back(row["name"]);
  return names;
}

TEST(Listing, SortsEitherWayWithMissingValuesLast) {
  EXPECT_THAT(names_for({}), ElementsAre("alpha", "beta", "Gamma"));
  EXPECT_THAT(names_for({{"sort", "score"}}), ElementsAre("alpha", "Gamma", "beta"));
  EXPECT_THAT(names_for({{"sort", "-score"}}), ElementsAre("Gamma", "alpha", "beta"));
  EXPECT_THAT(names_for({{"sort", "unknown"}}), ElementsAre("alpha", "beta", "Gamma"));
}

TEST(Listing, KeepsRowsThatHaveEveryWordAndPassEveryFilter) {
  EXPECT_THAT(names_for({{"q", " ANN  et"}}), ElementsAre("beta"));
  EXPECT_THAT(names_for({{"q", "m"}, {"owner", "bo"}}), ElementsAre("Gamma"));
  EXPECT_THAT(names_for({{"q", "m"}, {"owner", "ann"}}), ElementsAre());
}

TEST(Listing, ShowsTheNearestPageThatExists) {
  EXPECT_EQ(listing_for({{"page", "2"}}).first_row(26), 25);
  EXPECT_EQ(listing_for({{"page", "2"}}).first_row(25), 0);
  EXPECT_EQ(listing_for({{"page", "9223372036854775807"}}).first_row(51), 50);
  for (const char* page : {"0", "-3", "two"})
    EXPECT_EQ(listing_for({{"page", page}}).first_row(51), 0);
}

TEST(Listing, LinksKeepTheFilters) {
  const Json listing = listing_for({{"q", "a&b"}, {"sort", "-score"}, {"page", "2"}}).describe(51);
  EXPECT_EQ(listing["next"], "/models?page=3&q=a%26b&sort=-score");
  EXPECT_EQ(listing["columns"]["score"]["link"], "/models?q=a%26b&sort=score");
  EXPECT_EQ(listing["columns"]["score"]["order"], "descending");
}

}  // namespace
}  // namespace paddock::web
