#include "host/command/key_arguments.h"

#include "host/client/cli/number_option.h"

namespace stampede {
namespace {

using Verb = KeyArguments::Verb;

// False if there is no such command.
bool declare(CLI::App& app, const std::string& name, KeyArguments& arguments) {
  if (name == "put") {
    arguments.verb = Verb::kPut;
    app.description(
        "put KEY [VALUE]: stores VALUE under KEY.\nWithout VALUE it is read from standard input, "
        "where it may hold any bytes\nand other users of this machine cannot see it.");
  } else if (name == "get") {
    arguments.verb = Verb::kGet;
    app.description("get KEY: prints the value of KEY.");
    CLI::Option* prefix = app.add_flag("--prefix", arguments.prefix,
                                       "Print each key that starts with KEY, and its value");
    app.add_flag("--keys-only", arguments.keys_only, "Leave the values out")->needs(prefix);
  } else if (name == "del") {
    arguments.verb = Verb::kDel;
    app.description("del KEY: deletes KEY, if it exists.");
    app.add_flag("--prefix", arguments.prefix, "Delete every key that starts with KEY");
  } else {
    return false;
  }
  app.name("stampede " + name);
  app.set_help_flag("--help");  // With -h, CLI11 would take "-hot" for a call for help.
  app.add_option("--key-fd", arguments.key_fd, "Read KEY from this descriptor instead");
  app.add_flag("--hex", arguments.hex, "KEY and VALUE are hexadecimal digits");
  add_timeout(app, arguments.timeout_seconds);
  return true;
}

// A put takes "-5" or "-x" as it stands, and only a word such as "--tiemout" for a mistake.
bool looks_like_an_option(const std::string& word, Verb verb) {
  if (verb != Verb::kPut) return word.size() > 1 && word[0] == '-';
  return word.rfind("--", 0) == 0 && word[2] >= 'a' && word[2] <= 'z';
}

}  // namespace

std::optional<KeyArguments> parse_key_arguments(const Words& words) {
  KeyArguments arguments;
  CLI::App app;
  if (words.empty() || !declare(app, words[0], arguments)) return std::nullopt;

  // The operands are what CLI11 leaves over, so that it changes neither their text nor their order.
  const auto dashes = std::find(words.begin(), words.end(), "--");
  Words reversed(std::make_reverse_iterator(dashes), words.rend() - 1);
  if (reversed == Words{"-h"}) reversed = {"--help"};
  try {
    app.allow_extras()->parse(reversed);
  } catch (const CLI::Success& help) {
    std::exit(app.exit(help));
  }
  arguments.operands = app.remaining();
  for (const std::string& word : arguments.operands) {
    if (looks_like_an_option(word, arguments.verb)) {
      throw std::invalid_argument("no such option: " + word);
    }
  }
  if (dashes != words.end())
    arguments.operands.insert(arguments.operands.end(), dashes + 1, words.end());
  return arguments;
}

}  // namespace stampede
