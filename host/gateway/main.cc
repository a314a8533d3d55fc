// stampede-gateway: what `stampede gateway` and `stampede import` hand over to. Those check the
// options and explain them, and pass each as NAME=VALUE.
#include <fcntl.h>
#include <sched.h>

#include <csignal>
#include <cstdio>
#include <map>

#include "host/gateway/gateway.h"
#include "host/gateway/grpc/framing.h"
#include "host/gateway/import.h"

namespace stampede {
namespace {

using Options = std::map<std::string, std::string>;

// While it lives, new sockets belong to the network namespace at `path`, if there is one. That is
// where a dev cluster's client must be, though etcd and its clients are outside.
class NetworkVisit {
 public:
  explicit NetworkVisit(const std::string& path) {
    if (path.empty()) return;
    const std::string what = "cannot enter the cluster's network";
    home_ = Descriptor(or_throw(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), what));
    const Descriptor there(or_throw(open(path.c_str(), O_RDONLY | O_CLOEXEC), what));
    or_throw(setns(there.get(), CLONE_NEWNET), what);
  }
  ~NetworkVisit() { STAMPEDE_CHECK(home_.get() < 0 || setns(home_.get(), CLONE_NEWNET) == 0); }

 private:
  Descriptor home_;
};

template <class AnyClient>
std::pair<std::unique_ptr<AnyClient>, GroupId> connect(Options& options, Driver driver) {
  const NetworkVisit visit(options["network"]);
  const ClientOptions loaded = ClientOptions::load(options["config"]);
  return {std::make_unique<AnyClient>(loaded, driver), loaded.core.group};
}

grpc::TlsFiles tls_files(Options& options) {
  return {options["cert"], options["key"], options["ca"]};
}

void serve(Options& options) {
  GatewaySettings settings{options["socket"],  options["listen"],    options.count("plain") != 0,
                           tls_files(options), options["advertise"], options["status_socket"]};
  if (options.count("progress_seconds") != 0) {
    settings.progress_seconds = static_cast<uint32_t>(std::stoul(options["progress_seconds"]));
  }
  if (options.count("buffer_mib") != 0) {
    settings.buffer_bytes = std::stoul(options["buffer_mib"]) << 20;
  }
  const auto [client, group] = connect<Client>(options, Driver::kCaller);
  run_gateway(settings, *client, group);
}

void import(Options& options) {
  const char* password = std::getenv("ETCD_PASSWORD");
  const ImportSettings settings{options["url"],    tls_files(options),
                                options["user"],   password != nullptr ? password : "",
                                options["prefix"], options.count("overwrite") != 0};
  import_keys(settings, *connect<KvClient>(options, Driver::kOwnThread).first);
}

void run(int argc, char** argv) {
  Options options;
  for (int i = 2; i < argc; ++i) {
    const std::string word = argv[i];
    const size_t equals = word.find('=');
    options[word.substr(0, equals)] = word.substr(equals + 1);
  }
  const std::string_view command = argc > 1 ? argv[1] : "";
  if (command == "serve") return serve(options);
  if (command == "import") return import(options);
  throw std::runtime_error("run `stampede gateway` or `stampede import` instead");
}

}  // namespace
}  // namespace stampede

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes to sockets without MSG_NOSIGNAL.
  try {
    stampede::run(argc, argv);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stampede: %s\n", error.what());
  } catch (const stampede::grpc::Status& status) {
    std::fprintf(stderr, "stampede: %s\n", status.message.c_str());
  }
  return 1;
}
