#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/os/files.h"
#include "cli/console.h"

namespace paddock::cli {

// One thing that a user may put on a command line.
struct Argument {
  // Where its value goes. A bool is a flag, a vector may be given many times, and what a target
  // holds beforehand is the default that --help shows.
  using Target =
      std::variant<bool*, int*, double*, std::string*, Path*, std::optional<bool>*,
                   std::optional<int>*, std::optional<double>*, std::optional<std::string>*,
                   std::optional<Path>*, std::vector<std::string>*>;

  std::string names;  // "MODEL" is positional; "-o,--output" is an option
  Target target;
  std::string help;
  std::string value_name;  // such as "DIR"; by default it follows the target's type
  bool required = false;
  std::vector<std::string> choices;
  std::string heading;       // under which --help lists it, if not "Options"
  bool may_be_bare = false;  // without a value it reads as an empty one

  // Values for a shell to offer, where `choices` cannot list them.
  std::function<std::vector<std::string>()> suggest;

  template <typename Value>
  bool holds() const {
    return std::holds_alternative<Value*>(target) ||
           std::holds_alternative<std::optional<Value>*>(target);
  }
  bool repeats() const { return std::holds_alternative<std::vector<std::string>*>(target); }
};

// A command as data. Every command also takes --json, which `run` sees in its Console.
struct Command {
  std::string name;
  std::string summary;                // one line, with no full stop
  std::vector<std::string> examples;  // without the program's name: "show ID --json"
  std::vector<Argument> arguments;

  // Owns the targets of `arguments`. It fails by throwing an Error, whose kind is the exit status.
  std::function<void(Console&)> run;

  // With these, `run` is what the bare command does, and may be empty.
  std::vector<Command> subcommands;
};

// Commands that --help lists under one heading.
struct CommandGroup {
  std::string heading;
  std::vector<Command> commands;
};

// Parses the words after the program's name, runs the command and returns the exit status.
// Never throws: a failure is one message on stderr and, with --json, an object on stdout.
int run_command_line(const std::vector<CommandGroup>& groups, std::vector<std::string> words);

}  // namespace paddock::cli
