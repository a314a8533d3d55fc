#include "host/transport/control_socket.h"

#include <gtest/gtest.h>

#include <filesystem>

namespace stampede {
namespace {

namespace fs = std::filesystem;

class ControlSocketTest : public testing::Test {
 protected:
  ControlSocketTest() { fs::create_directories(fs::path(path).parent_path()); }
  ~ControlSocketTest() override { fs::remove_all(root); }

  LineStream connect_and_write(std::string_view text) {
    LineStream stream(start_connecting(path), 4096);
    stream.write_some(text);
    return stream;
  }

  void serve(ControlSocket& socket) {
    while (poller.wait(0, 0) != 0) socket.serve([](const auto& line) { return "<" + line + ">"; });
  }

  const fs::path root = testing::TempDir() + "stampede-control-" + std::to_string(getpid());
  // Longer than a socket's address can be.
  const std::string path = root / std::string(150, 'd') / "control.sock";
  Poller poller;
};

TEST_F(ControlSocketTest, AnswersOneCallerWhileOthersStallOrBabble) {
  ControlSocket socket(path, poller, 1);
  LineStream slow = connect_and_write("sta");
  LineStream endless = connect_and_write(std::string(130 << 10, 'x'));
  connect_and_write("gone\n");
  LineStream prompt = connect_and_write("status\r\n");
  serve(socket);
  EXPECT_EQ(prompt.read_line(), "<status>");
  EXPECT_THROW(endless.read_line(), std::system_error);
  EXPECT_EQ(slow.read_line(), std::nullopt);

  std::string_view rest = "tus\n";
  slow.write_some(rest);
  serve(socket);
  EXPECT_EQ(slow.read_line(), "<status>");
}

TEST_F(ControlSocketTest, IsPrivateAndReplacesAStaleSocket) {
  listen_privately(path);
  {
    const ControlSocket socket(path, poller, 1);
    EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }
  EXPECT_FALSE(fs::exists(path));
}

}  // namespace
}  // namespace stampede
