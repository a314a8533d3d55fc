#include "host/gateway/gateway.h"

#include <sys/resource.h>

#include "host/client/cli/stop_signal.h"
#include "host/gateway/etcd/services.h"
#include "host/gateway/etcd/watch_service.h"
#include "host/gateway/grpc/server.h"
#include "host/gateway/monitor.h"
#include "host/log/log.h"
#include "host/transport/control_socket.h"

namespace stampede {
namespace {

constexpr Micros kSecond = 1'000'000;
constexpr size_t kMaxMessageBytes = 2 << 20;  // etcd's: its 1.5 MiB, and room for gRPC.

std::string tcp_url(const GatewaySettings& settings) {
  return (settings.plain ? "http://" : "https://") + settings.listen;
}

etcd::Identity identify(const GatewaySettings& settings, GroupId group) {
  std::string url = settings.advertise;
  if (url.empty()) url = settings.listen.empty() ? "unix://" + settings.socket : tcp_url(settings);
  return {raw(group), static_cast<int64_t>(std::hash<std::string>{}(url) >> 1 | 1), url};
}

// TCP comes first, so that the Unix socket's being there means that all is ready.
void listen_on(grpc::Server& server, const GatewaySettings& settings) {
  std::string urls;
  if (!settings.listen.empty()) {
    grpc::TlsContext tls = settings.plain ? nullptr : grpc::server_tls(settings.tls);
    server.add_listener(grpc::listen_tcp(settings.listen, settings.plain), std::move(tls));
    urls += " " + tcp_url(settings);
  }
  if (!settings.socket.empty()) {
    server.add_listener(grpc::listen_unix(settings.socket), nullptr);
    urls += " unix://" + settings.socket;
  }
  log_line("serving etcd's API on" + urls);
}

void allow_many_connections() {
  rlimit descriptors{};
  if (getrlimit(RLIMIT_NOFILE, &descriptors) != 0) return;
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

// Calls that arrive in one turn reach the client together, and so share packets.
void serve(grpc::Server& server, Client& client, etcd::WatchService& watch_service,
           GatewayMonitor monitor, const std::string& status_socket) {
  constexpr Poller::Flags kCalls = 1;
  constexpr Poller::Flags kCluster = 2;
  constexpr Poller::Flags kStatus = 4;
  Poller poller;
  std::optional<ControlSocket> control;
  if (!status_socket.empty()) control.emplace(status_socket, poller, kStatus);
  poller.watch(server.fd(), kCalls);
  poller.watch(client.fd(), kCluster);
  const StopSignal stop;
  Micros next_second = 0;
  for (Micros rest = 0; !stop.raised();) {
    const Micros now = monotonic_us();
    if (now >= next_second) {
      next_second = now + kSecond;
      server.every_second();
      watch_service.every_second();
      monitor.every_second();
      rest = 0;
    }
    const Poller::Flags ready = poller.wait(now, now + std::min(rest, next_second - now));
    if ((ready & kCalls) != 0) server.receive();
    if ((ready & kStatus) != 0)
      control->serve([&](const std::string&) { return monitor.status(); });
    rest = client.poll();
    if (server.flush()) rest = 0;
  }
}

}  // namespace

void run_gateway(const GatewaySettings& settings, Client& client, GroupId group) {
  start_log("gateway");
  allow_many_connections();
  grpc::Commons commons;
  commons.max_message_bytes = kMaxMessageBytes;
  commons.max_buffered_bytes = settings.buffer_bytes;
  commons.overloaded = etcd::too_many_requests();

  etcd::Backend backend(client, commons, identify(settings, group));
  Watches watches(client);
  etcd::WatchService watch_service(backend, watches, settings.progress_seconds);
  etcd::serve_kv(backend);
  etcd::serve_leases(backend);
  etcd::serve_maintenance(backend);

  // However this ends, the calls end first, and then the operations that refer to all the above.
  const auto close = [&client](Watches* open) {
    client.close();
    open->close();
  };
  const std::unique_ptr<Watches, decltype(close)> closer(&watches, close);
  grpc::Server server(commons);
  listen_on(server, settings);
  serve(server, client, watch_service, {client, commons}, settings.status_socket);
  log_line("exiting on a signal");
}

}  // namespace stampede
