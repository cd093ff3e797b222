#include <nlohmann/json.hpp>

#include <memory>

#include "base/embedded.h"
#include "cli/commands.h"

namespace paddock::cli {

EmbeddedFolder embedded_shells();

namespace {

void print_shell_script(Console& console, const std::string& shell) {
  const std::string_view script = embedded_shells().at("paddock." + shell);
  if (console.json) return console.print_json({{"shell", shell}, {"script", script}});
  console.out.write(script);
}

}  // namespace

Command completions_command() {
  auto shell = std::make_shared<std::string>();
  return {
      .name = "completions",
      .summary = "Print the script that makes a shell complete commands, flags and ids",
      .examples = {"completions bash > ~/.local/share/bash-completion/completions/paddock",
                   "completions fish > ~/.config/fish/completions/paddock.fish"},
      .arguments = {{.names = "SHELL",
                     .target = shell.get(),
                     .help = "The shell that will read it",
                     .required = true,
                     .choices = {"bash", "zsh", "fish"}}},
      .run = [shell](Console& console) { print_shell_script(console, *shell); },
  };
}

}  // namespace paddock::cli
