// The `stampede` command. It runs put, get and del itself, since Python takes many times as long to
// start as they do to finish. For all else it becomes stampede-control, which lies beside it.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "host/client/cli/failure.h"
#include "host/command/client_site.h"
#include "host/command/key_commands.h"

namespace stampede {
namespace {

[[noreturn]] void become_control(Words words) {
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("stampede-control");
  words.insert(words.begin(), program);
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  execv(program.c_str(), argv.data());
  throw std::system_error(errno, std::generic_category(), "cannot run " + program);
}

// The control plane's code knows a directory, and can ask the replicas why they do not serve.
[[noreturn]] void explain(const std::string& directory, const Failure& failure) {
  std::fflush(stdout);
  try {
    become_control({"--dir=" + directory, "explain", "--", std::to_string(raw(failure.code())),
                    failure.what()});
  } catch (const std::system_error&) {
    throw failure;  // What became of a write matters more than why.
  }
}

void run(const Words& words) {
  const char* variable = std::getenv("STAMPEDE_DIR");
  std::string directory = variable != nullptr ? variable : "";
  constexpr std::string_view kJoined = "--dir=";
  auto word = words.begin();
  for (; word != words.end(); ++word) {
    if (*word == "--dir" && word + 1 != words.end()) {
      directory = *++word;
    } else if (word->rfind(kJoined, 0) == 0) {
      directory = word->substr(kJoined.size());
    } else {
      break;
    }
  }
  const std::optional<KeyArguments> arguments = parse_key_arguments({word, words.end()});
  if (!arguments) become_control(words);

  const std::optional<std::filesystem::path> config = enter_client_site(directory);
  if (!config) explain(directory, Failure(ExitCode::kAbsent, "this directory has no client"));
  try {
    run_key_command(ClientOptions::load(*config), *arguments);
  } catch (const Failure& failure) {
    if (failure.code() != ExitCode::kNoEffect && failure.code() != ExitCode::kUndecided) throw;
    explain(directory, failure);
  }
}

}  // namespace
}  // namespace stampede

int main(int argc, char** argv) {
  return stampede::exit_code_of([&] { stampede::run({argv + 1, argv + argc}); });
}
