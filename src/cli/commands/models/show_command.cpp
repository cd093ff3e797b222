#include <memory>
#include <nlohmann/json.hpp>

#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "cli/views/card_view.h"

namespace paddock::cli {

Command show_command() {
  auto id = std::make_shared<std::string>();
  return {
      .name = "show",
      .summary = "Print a submission's card",
      .examples = {"show ID --json"},
      .arguments = {id_argument(*id)},
      .run =
          [id](Console& console) {
            const Json card = ApiClient().find_card(*id);
            console.json ? console.print_json(card) : print_card(console.out, card);
          },
  };
}

}  // namespace paddock::cli
