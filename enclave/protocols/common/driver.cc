#include "enclave/protocols/common/driver.h"

#include "enclave/protocols/common/listeners.h"

namespace stampede {

void Driver::on_client_messages(const Caller& caller, ByteView messages) {
  // One message a packet, so that a packet cannot buy more than one message's work.
  size_t count = 0;
  const bool parsed = MessagesToReplica::dispatch(messages, [&](const auto& message) {
    if (count++ == 0) on(caller, message);
  });
  if (!parsed || count != 1) core_.counters.add(Counter::rejected_malformed);
}

void Driver::on(const Caller& caller, const Locate& locate) {
  tell_view({caller, locate.reply_address}, committed_after(core_, locate.seen));
  if (locate.complaint) on_complaint();
}

void Driver::tell_view(const ReturnAddress& client, const std::optional<WriteMark>& committed) {
  ViewInfo info = core_.view_info(committed);
  if (!acts()) info.view = {};
  core_.shield.clients().to(client).add(info);
}

}  // namespace stampede
