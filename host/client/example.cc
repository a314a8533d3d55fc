#include <cstdio>

#include "host/client/kv_client.h"

using namespace stampede;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  KvClient store(ClientOptions::load(argv[1]));  // D/client.json

  // Operations that are open together share packets.
  KvClient::Future apple = store.put("fruit/apple", "red");
  KvClient::Future lime = store.put("fruit/lime", "green");
  for (const Result<KvReply>& put : {apple.get(), lime.get()}) {
    if (put) continue;
    std::fprintf(stderr, "%s\n", put.error().message.c_str());
    return put.error().effect == Effect::kNone ? 3 : 4;
  }

  // Compare and swap.
  const ByteView key("fruit/apple");
  const kv::Compare is_red{key, kv::CompareTarget::kValue, kv::Relation::kEqual, 0,
                           ByteView("red")};
  Result<KvReply> swap = store.txn({{is_red}, {kv::Put{key, ByteView("golden")}}}).get();
  if (!swap || !swap->succeeded) return 1;

  // A callback in place of a future. It runs on the client's thread.
  std::promise<bool> listed;
  store.range("fruit/", "fruit0", [&](Result<KvReply> fruit) {
    if (!fruit) return listed.set_value(false);
    for (const KvEntry& entry : fruit->entries) {
      std::printf("%s is %s\n", entry.key.c_str(), entry.value.c_str());
    }
    listed.set_value(true);
  });
  return listed.get_future().get() ? 0 : 1;
}
