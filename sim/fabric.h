// The simulated network, and all that it can do to a packet.
#pragma once

#include <map>

#include "sim/node.h"
#include "sim/wiretap.h"

namespace stampede::sim {

// Chances for each packet on each hop.
struct Weather {
  double loss = 0;
  double delay = 0;    // By up to several timeouts.
  double reorder = 0;  // By about a round trip.
  double duplicate = 0;
  double corrupt = 0;
  double replay = 0;  // An old packet comes again, perhaps to another node.
};

// One packet on its way from one node to the next. The sequencer is a node.
struct Hop {
  const Node& from;
  Node& to;
  ByteView packet;
};

class Fabric {
 public:
  using Match = std::function<bool(const Hop&)>;
  enum class Rule : uint32_t {};

  Fabric(Scheduler& scheduler, Wiretap& wiretap) : scheduler_(scheduler), wiretap_(wiretap) {}

  Places new_place();
  // Every live node at an address gets its packets: a clone hears all that the original does.
  void attach(Peer address, Node& node) { nodes_[address].push_back(&node); }

  void send(const Node& from, Peer to, ByteView packet);

  // Until the rule is lifted, matching packets are lost...
  Rule drop(Match match) { return add({std::move(match), false, {}}); }
  Rule cut(Places from, Places to);
  Rule isolate(Places side);  // ...both ways between `side` and all else...
  // ...or are kept, to arrive when it is lifted.
  Rule hold(Match match) { return add({std::move(match), true, {}}); }
  void lift(Rule rule);
  void lift_all();

  Weather weather;
  Micros latency_us = 50;  // Of one hop.

 private:
  struct Parcel {
    Node* to;
    Packet packet;
  };
  struct Filter {
    Match match;
    bool holds;
    std::vector<Parcel> held;
  };

  Rule add(Filter filter);
  bool filtered(const Hop& hop, const Parcel& parcel);
  void carry(Parcel parcel);
  void arrive(Micros delay, Parcel parcel);
  bool strikes(double chance, Event event);
  Packet corrupt(const Bytes& packet);
  void replay();

  Scheduler& scheduler_;
  Wiretap& wiretap_;
  unsigned places_ = 0;
  std::map<Peer, std::vector<Node*>> nodes_;
  std::map<Rule, Filter> filters_;
  uint32_t rules_ = 0;
  std::vector<std::pair<Peer, Packet>> recorded_;  // A sample of the past, to replay.
};

}  // namespace stampede::sim
