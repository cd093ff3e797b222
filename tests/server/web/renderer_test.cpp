#include "server/web/renderer.h"

#include <regex>

#include "server/web/site.h"
#include "support/errors.h"

namespace paddock::web {
namespace {

std::string render(std::string_view source, const Json& value) {
  const EmbeddedFile file{"templates/page.html", source};
  return Renderer({{&file, 1}}).render("page.html", {{"value", value}});
}

TEST(Renderer, EscapesAValueOfAnyType) {
  EXPECT_EQ(render("{{ value }}", "<a b='\"'>&"), "&lt;a b=&apos;&quot;&apos;&gt;&amp;");
  EXPECT_EQ(render("{{value}}", Json::array({"<b>"})), "[&quot;&lt;b&gt;&quot;]");
  EXPECT_EQ(render("{{ value }}", {{"<b>", 1}}), "{&quot;&lt;b&gt;&quot;:1}");
  EXPECT_EQ(render("{{ value }}", nullptr), "");
}

TEST(Renderer, NeverReadsAValueAsATemplate) {
  EXPECT_EQ(render("{{ value }}", "{{ 6 * 7 }}{% include x %}"), "{{ 6 * 7 }}{% include x %}");
}

TEST(Renderer, KeepsAValueInsideItsPartOfAnAddress) {
  EXPECT_EQ(render("/m/{{ url(value) }}", "../a?b#c"), "/m/..%2Fa%3Fb%23c");
}

TEST(Renderer, NamesThePageWhoseDataIsMissing) {
  EXPECT_THAT([] { render("{{ other }}", 1); }, fails_with(ErrorKind::Internal, "page.html"));
}

// Escaping protects a value only inside quotes, and the security policy refuses the rest.
TEST(Templates, HaveNoUnquotedValueAndNothingInline) {
  const std::regex forbidden(R"(\s[\w-]+=\{\{|<style|\sstyle=|\son[a-z]+=|<script>|src="http)");
  for (const EmbeddedFile& file : embedded_files().files) {
    if (!file.path.ends_with(".html")) continue;
    EXPECT_FALSE(std::regex_search(file.content.begin(), file.content.end(), forbidden))
        << file.path;
  }
}

TEST(Site, ServesAssetsButNoTemplates) {
  const Site site;
  EXPECT_EQ(site.find_asset("icon.svg").value().content_type, "image/svg+xml");
  EXPECT_FALSE(site.find_asset("templates/layout.html"));
  EXPECT_FALSE(site.find_asset("../site.cpp"));
}

}  // namespace
}  // namespace paddock::web
