#include "server/web/site.h"

#include <array>
#include <utility>

#include "base/crypto/hash.h"
#include "base/version.h"

namespace paddock::web {
namespace {

using access::Action;

constexpr auto kContentTypes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
});

std::string version_of(const EmbeddedFolder& folder) {
  Hasher hasher;
  for (const EmbeddedFile& file : folder.files) {
    hasher.update(file.path);
    hasher.update(file.content);
  }
  return hasher.finish().substr(0, 12);
}

Json describe_viewer(const Visit& visit) {
  if (!visit.viewer) return nullptr;
  return {{"name", visit.viewer->voter_id.value_or(visit.viewer->owner)},
          {"role", to_string(visit.viewer->role)}};
}

Json navigation(std::string_view section, const Visit& visit) {
  Json links = Json::array();
  for (const Page& page : pages()) {
    const std::optional<Action> action = action_for(page, visit);
    if (!page.is_in_navigation || (action && !visit.may(*action))) continue;
    links.push_back(
        {{"label", page.section}, {"path", page.pattern}, {"is_current", page.section == section}});
  }
  return links;
}

}  // namespace

Site::Site(EmbeddedFolder files) : files_(files), version_(version_of(files)), renderer_(files) {}

std::string Site::render(const Page& page, const Visit& visit) const {
  return render(page.template_name, page.make(visit), page.section, visit);
}

std::string Site::render_failure(ErrorKind kind, std::string_view message,
                                 const Visit& visit) const {
  return render("failure.html", {{"kind", to_string(kind)}, {"message", message}}, "", visit);
}

std::string Site::render(std::string_view name, Json data, std::string_view section,
                         const Visit& visit) const {
  data["site"] = {{"assets", "/ui/assets/" + version_},
                  {"release", paddock::version()},
                  {"home", home_of(visit)},
                  {"navigation", navigation(section, visit)}};
  data["viewer"] = describe_viewer(visit);
  data["may"] = {{"submit", visit.may(Action::Submit)},
                 {"administer", visit.may(Action::Administer)}};
  return renderer_.render(name, data);
}

std::optional<Asset> Site::find_asset(std::string_view path) const {
  const std::optional<std::string_view> content = files_.find(path);
  for (const auto& [ending, type] : kContentTypes) {
    if (content && path.ends_with(ending)) return Asset{type, *content};
  }
  return std::nullopt;
}

}  // namespace paddock::web
