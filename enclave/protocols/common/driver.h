// What a replica runs: the ordered protocol, or the runtime around any other.
#pragma once

#include "enclave/protocols/common/view_change.h"

namespace stampede {

class Driver : public ShieldSink {
 public:
  explicit Driver(Core& core) : core_(core) {}

  // Once the disk has been read.
  virtual void start() = 0;
  virtual void step() = 0;

  virtual const ViewChange& views() const = 0;
  // Sets `serving`, its role within a view, and a problem that only the protocol knows of.
  virtual void describe(ReplicaStatus& status) const = 0;

  // A requested snapshot must hold all that was acknowledged before. One of the log's does anyway.
  virtual void gather() {}
  virtual bool gathered() const { return true; }

  void on_client_messages(const Caller& caller, ByteView messages) final;

 protected:
  virtual void on_complaint() = 0;
  virtual void on_fetch(const Caller& caller, const Fetch& fetch) = 0;
  virtual void on_await(const Caller& caller, const AwaitWrite& await) = 0;
  // Whether clients should believe its view.
  virtual bool acts() const = 0;

  void tell_view(const ReturnAddress& client, const std::optional<WriteMark>& committed = {});

  Core& core_;

 private:
  void on(const Caller& caller, const Locate& locate);
  void on(const Caller& caller, const Fetch& fetch) { on_fetch(caller, fetch); }
  void on(const Caller& caller, const AwaitWrite& await) { on_await(caller, await); }
};

}  // namespace stampede
