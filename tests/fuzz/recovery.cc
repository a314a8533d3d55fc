// Recovery from files that the input describes. It holds the key, so it reaches what lies behind
// the authentication too: headers that link to anything, and frames of any content.
// Links: stampede_sealed_log stampede_sim_disk
#include "enclave/sealed_log/format.h"
#include "tests/unit/sealed_log/rig.h"

namespace stampede::sealed {
namespace {

FileHeader read_header(Reader& input) {
  std::array<uint8_t, 7> choices{};
  input(choices);
  FileHeader header;
  header.id = FileId{choices[0] % 8U};
  header.envelope.salt[0] = choices[0] % 8U;
  header.kind = static_cast<FileKind>(choices[1] % 4);
  const auto link = [](uint8_t choice) {
    return FileLink{{}, FileId{choice % 8U}, {static_cast<uint8_t>(choice % 8U)}};
  };
  header.previous = link(choices[2]);
  header.previous_bytes = kHeaderBytes + choices[3];
  header.base = {{}, link(choices[4]), FileId{choices[5] % 8U}};
  if (choices[6] == 0xff) ++header.envelope.version;
  header.key = file_key(kKey, header.envelope);
  return header;
}

// Each step of the input starts a file, or adds a sealed frame or bare bytes to the last one.
sim::SimulatedDisk::Files read_files(Reader& input) {
  sim::SimulatedDisk::Files files;
  FileHeader header;
  for (uint8_t step = 0, size = 0; input(step, size);) {
    if (step % 4 == 0) {
      header = read_header(input);
      files[header.id].assign(kHeaderBytes, 0);
      FileCipher(header).seal_header(header, files[header.id].data());
      continue;
    }
    Bytes& file = files[header.id];
    const size_t offset = file.size();
    const bool framed = step % 4 != 1;
    const ByteView payload = input.raw(size % 32);
    if (framed) file.resize(offset + kFramePrefixBytes);
    append(file, payload);
    if (framed) {
      FileCipher(header).seal(offset, &file[offset], file.size() - offset, payload.size(),
                              step % 4 == 2);
    }
  }
  return files;
}

// Whatever it finds, the log goes on from there.
void check(ByteView bytes) {
  Reader input(bytes);
  Rig rig;
  rig.disk.set_files(read_files(input));
  Contents expected = rig.restart();
  if (rig.log->refusal() != nullptr) return;
  STAMPEDE_CHECK(!rig.log->recovering());
  rig.commit(expected.records.emplace_back("next"));
  STAMPEDE_CHECK(rig.restart() == expected);
}

}  // namespace
}  // namespace stampede::sealed

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  stampede::sealed::check({data, size});
  return 0;
}
