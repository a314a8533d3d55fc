// Both ends of a ring, against a host that rewrites its memory between any two calls.
// Links: stampede_boundary
#include "enclave/boundary/ring.h"
#include "enclave/wire/codec.h"

using namespace stampede;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t kCapacity = 256;
  Bytes memory(RingMemory::bytes_for(kCapacity));
  RingWriter writer({memory.data(), kCapacity});
  RingReader reader({memory.data(), kCapacity});
  std::optional<RingRecord> record;

  Reader script({data, size});
  for (uint8_t action = 0, argument = 0; script(action, argument);) {
    switch (action % 8) {
      case 0:
        writer.push({RecordKind::kPacket}, Bytes(argument));
        break;
      case 1:
        writer.publish();
        break;
      case 2:
        writer.refresh();
        break;
      case 3:
        reader.refresh();
        break;
      case 4:
        record = reader.peek();
        break;
      case 5:
        if (!record) break;
        STAMPEDE_CHECK(record->data >= &memory[RingMemory::kRecordsOffset] &&
                       record->data + record->size <= memory.data() + memory.size());
        reader.pop(*record);
        record.reset();
        break;
      case 6:
        reader.publish();
        break;
      default:
        script(memory[(argument * 8 + action / 32) % memory.size()]);
    }
    STAMPEDE_CHECK(writer.room() <= kCapacity);
  }
  return 0;
}
