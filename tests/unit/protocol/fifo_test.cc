#include "enclave/fifo.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace stampede {
namespace {

TEST(Fifo, AgreesWithADequeAndNeitherMovesNorKeepsAnItem) {
  std::mt19937 random(1);
  const auto token = std::make_shared<int>();
  Fifo<std::shared_ptr<int>> fifo;
  std::deque<const void*> places;
  for (int round = 0; round < 300; ++round) {
    const unsigned action = random() % 4;
    for (unsigned count = random() % 600; count > 0; --count) {
      if (action < 2 || places.empty()) {
        fifo.push_back(token);
        places.push_back(&fifo.back());
      } else if (action == 2) {
        fifo.pop_front();
        places.pop_front();
      } else {
        fifo.pop_back();
        places.pop_back();
      }
    }
    ASSERT_EQ(fifo.size(), places.size());
    ASSERT_EQ(token.use_count(), static_cast<long>(places.size()) + 1);
    for (size_t i = 0; i < places.size(); i += 7) ASSERT_EQ(&fifo[i], places[i]);
  }
}

}  // namespace
}  // namespace stampede
