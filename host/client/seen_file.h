// The newest commit that any process of a client has seen, so that a later one notices a rollback.
//
// The file is empty, or a version byte and an encoded WriteMark. It is read and written under
// flock(), in one piece that lies within a sector. It is not synced: a power loss on the client's
// machine may leave an older mark, which is still a true one.
#pragma once

#include "enclave/wire/ids.h"
#include "host/transport/descriptor.h"

namespace stampede {

// Every call throws std::runtime_error, with a line for the user, if the file is unusable.
class SeenFile {
 public:
  // Makes the file and its directory if they are missing.
  explicit SeenFile(std::string path);

  WriteMark read() const;
  // Does nothing unless `mark` is of a later slot than the file's.
  void raise(const WriteMark& mark);

 private:
  WriteMark read_locked() const;

  std::string path_;
  Descriptor file_;
};

}  // namespace stampede
